"""What changes between trainings. No I/O."""
