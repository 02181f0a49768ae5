"""The pipeline behind every list. No I/O."""
