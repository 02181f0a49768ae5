"""What the trainer and the service share."""
