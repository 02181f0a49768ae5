"""What callers send and get back. OpenAPI is generated from these."""
