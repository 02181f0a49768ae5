"""Counts, in words."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_counts(records: int, users: int, items: int) -> str:
    return f"{counted(records, 'record')} of {counted(users, 'user')} and {counted(items, 'item')}"
