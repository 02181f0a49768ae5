"""Formats counts with their nouns, as in "1 user" and "1,200 items"."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_counts(records: int, users: int, items: int) -> str:
    return f"{counted(records, 'record')} of {counted(users, 'user')} and {counted(items, 'item')}"
