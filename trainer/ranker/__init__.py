"""Learns how to blend the signals, from records that the heads were not shown."""
