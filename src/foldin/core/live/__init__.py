"""What changes between trainings, as a worker learns it from the feed of writes. No I/O."""
