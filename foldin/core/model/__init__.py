"""A published model, and fold-in. No I/O."""
