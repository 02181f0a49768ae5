"""What a worker holds and does between HTTP and the ranking pipeline."""
