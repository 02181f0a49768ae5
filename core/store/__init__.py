"""Keeping records and models: the interface, its two stores, and what reads and writes through it."""
