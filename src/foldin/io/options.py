"""The options that say how to read a file, where foldin cannot detect it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """The flags of `foldin import` that affect reading. docs/importing.md describes them."""

    columns: str | None = None
    type: str | None = None
    separator: str | None = None
    no_quotes: bool = False
    encoding: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    unrated: str | None = None
    lists: str | None = None
    repeats: str | None = None
    skip_bad_rows: bool = False
