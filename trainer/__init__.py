"""The offline job."""
