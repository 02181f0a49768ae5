"""A published model, its components, and fold-in. No I/O."""
