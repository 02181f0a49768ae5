"""What the user can say about a file where foldin cannot tell by itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Each is a flag of `foldin import`, and docs/importing.md describes it."""

    columns: str | None = None
    type: str | None = None
    separator: str | None = None
    no_quotes: bool = False
    encoding: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    skip_bad_rows: bool = False
