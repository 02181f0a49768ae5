"""The attributes of items and users."""

Value = str | bool | int | float | list[str] | list[float]
"""Only `embedding` is a list of numbers."""
Attributes = dict[str, Value]
