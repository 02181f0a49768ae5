"""The one pipeline behind every list. No I/O."""
