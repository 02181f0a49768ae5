"""The report of what an import read, in which a user can spot a misreading."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from foldin.core.data.history import MAX_RECORDS
from foldin.core.plurals import counted
from foldin.io.table import Table


@dataclass
class FileReport:
    """How one file was understood, and what it held."""

    file: str
    form: str
    columns: dict[str, str] = field(default_factory=dict)
    """For each role or attribute, the column that gave it."""
    ignored_columns: list[str] = field(default_factory=list)
    users: int = 0
    items: int = 0
    ratings: int = 0
    rating_range: tuple[float, float] | None = None
    events: dict[str, int] = field(default_factory=dict)
    """The number of events of each type."""
    negative_events: int = 0
    time_span: tuple[str, str] | None = None
    rows_without_time: int = 0
    rows_without_user: int = 0
    unrated_rows: int = 0
    attributes: dict[str, str] = field(default_factory=dict)
    """The kind of value that each attribute holds."""
    bad_rows: int = 0
    bad_row_examples: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, path: Path, table: Table, columns: Mapping[str, int]) -> Self:
        unused = [column for column in range(table.width) if column not in columns.values()]
        return cls(
            str(path),
            table.form,
            columns={role: table.label(column) for role, column in columns.items()},
            ignored_columns=list(map(table.label, unused)),
            bad_rows=table.bad_count,
            bad_row_examples=table.describe_bad_rows(),
        )

    def lines(self) -> Iterator[str]:
        yield f"{self.file}: {self.form}"
        yield from (f"  {name:<11}{fact}" for name, fact in self._facts() if fact)

    def _facts(self) -> Iterator[tuple[str, str]]:
        used = (r if r == name else f"{r} = {name}" for r, name in self.columns.items())
        yield "columns", ", ".join(used)
        yield "ignored", ", ".join(self.ignored_columns)
        yield "attributes", ", ".join(f"{name} ({kind})" for name, kind in self.attributes.items())
        yield "users", _count(self.users)
        yield "items", _count(self.items)
        if self.rating_range:
            yield "ratings", "{:,}, from {:g} to {:g}".format(self.ratings, *self.rating_range)
        yield "events", ", ".join(f"{count:,} {name}" for name, count in self.events.items())
        yield "returns", _count(self.negative_events, " of the events have a negative value")
        yield "time", " to ".join(self.time_span or ())
        if self.rows_without_time:
            yield "no time", f"{counted(self.rows_without_time, 'row')}, taken as the oldest"
        if self.rows_without_user:
            yield "left out", f"{counted(self.rows_without_user, 'event')} with no user"
        if self.unrated_rows:
            yield "left out", counted(self.unrated_rows, "unrated row")
        if self.bad_rows:
            yield "skipped", f"{counted(self.bad_rows, 'bad row')}, such as"
        yield from (("", example) for example in self.bad_row_examples)


@dataclass
class ImportReport:
    files: list[FileReport]
    dry_run: bool = False
    changed: bool = False
    full_users: list[str] = field(default_factory=list)
    """The users whose rows were left out, as their histories would pass `MAX_RECORDS`."""
    deleted_users: int = 0
    """How many users had rows left out that are not known to be later than their deletion."""
    already_stored: int = 0
    """How many of the records the store had before."""

    def __str__(self) -> str:
        outcome = "Imported." if self.changed else "Nothing changed."
        lines = [line for file in self.files for line in file.lines()]
        if self.already_stored:
            lines.append(
                f"The store already had {counted(self.already_stored, 'record')} of these."
            )
        lines += [
            f"Left out user {user_id!r}, who would have more than {MAX_RECORDS:,} records."
            for user_id in self.full_users
        ]
        if self.deleted_users:
            users = counted(self.deleted_users, "deleted user")
            lines.append(f"Left out the rows of {users} that have no time after the deletion.")
        return "\n".join([*lines, "Dry run: nothing was stored." if self.dry_run else outcome])


def _count(count: int, what: str = "") -> str:
    return f"{count:,}{what}" if count else ""
