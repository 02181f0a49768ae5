"""Measuring models on held-out records."""
