"""Validation: fit without some records, then replay those to learn from them and to measure."""
