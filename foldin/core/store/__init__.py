"""Keeping records and models: the interface, its two stores, and their readers and writers."""
