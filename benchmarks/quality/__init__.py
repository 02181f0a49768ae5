"""Foldin beside its peers, on public data sets."""
