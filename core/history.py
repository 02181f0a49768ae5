"""One user's ratings and events, and the only place that decides which of them count."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from core.arrays import Array, Longs, Mask
from core.errors import InvalidInput
from core.event_types import RATING, kind_of

RECORD = np.dtype([("item", "<i4"), ("kind", "<u4"), ("value", "<f8"), ("time", "<i8")])
"""`value` is the rating, or the event's value: NaN where it has none."""

MAX_RECORDS = 100_000
"""Keeps one user's stored history to a few megabytes."""


class Record(NamedTuple):
    item: int
    type: str | None
    """None for a rating."""
    value: float | None
    time: int
    event_id: str | None = None


@dataclass(frozen=True, eq=False)
class History:
    """A stored history is in time order, with ties in order of arrival."""

    records: Array
    types: frozenset[str] = frozenset()
    """The names of its event types, so that it can be read back whatever the settings become."""
    event_ids: list[str | None] | None = None
    """One for each record, or None where no record has one."""

    @classmethod
    def of(cls, records: Iterable[Record]) -> Self:
        given = list(records)
        rows = [
            (
                record.item,
                RATING if record.type is None else kind_of(record.type),
                np.nan if record.value is None else record.value,
                record.time,
            )
            for record in given
        ]
        types = frozenset(record.type for record in given if record.type is not None)
        event_ids = [record.event_id for record in given]
        return cls(np.array(rows, RECORD), types, event_ids if any(event_ids) else None)

    def __len__(self) -> int:
        return len(self.records)

    def __iter__(self) -> Iterator[Record]:
        names = {kind_of(name): name for name in self.types}
        rows = zip(self.records.tolist(), self._ids(), strict=True)
        for (item, kind, value, time), event_id in rows:
            yield Record(item, names.get(kind), None if np.isnan(value) else value, time, event_id)

    def keeping(self, keep: Mask) -> "History":
        return self if keep.all() else self._take(np.flatnonzero(keep))

    def merged(self, new: "History", *, add_up: bool = False) -> "History":
        """This history with `new` in it, or this very object where that changes nothing.

        Of an item's ratings the newest wins. An event counts once for its `event_id`, or else
        for its item, type, time and sign. With `add_up`, as for a file's lines, equal events within
        `new` all count, and still count only once if the same file comes again.
        """
        both = History(
            np.frombuffer(self.records.tobytes() + new.records.tobytes(), RECORD),
            self.types | new.types,
            self._ids() + new._ids() if self.event_ids or new.event_ids else None,
        )
        is_rating = both.records["kind"] == RATING
        kept = _newest_ratings(both.records, np.flatnonzero(is_rating), len(self))
        if not is_rating.all():
            events = _distinct_events(both, np.flatnonzero(~is_rating), len(self), add_up)
            kept = np.concatenate([kept, events])
        kept.sort()
        if not len(kept) or kept[-1] < len(self):
            return self
        if len(kept) > MAX_RECORDS:
            raise InvalidInput(f"one user cannot have more than {MAX_RECORDS:,} records")
        return both._take(kept[np.argsort(both.records["time"][kept], kind="stable")])

    def _ids(self) -> list[str | None]:
        return self.event_ids or [None] * len(self)

    def _take(self, rows: Longs) -> "History":
        event_ids = self.event_ids and [self.event_ids[row] for row in rows.tolist()]
        return History(self.records.take(rows), self.types, event_ids or None)


NO_HISTORY = History.of([])


def _newest_ratings(records: Array, rows: Longs, stored: int) -> Longs:
    """Each item's newest rating. One that only repeats a stored rating leaves it in its place."""
    if not len(rows):
        return rows
    item, time, value = records["item"], records["time"], records["value"]
    rows = rows[np.lexsort((time[rows], item[rows]))]
    newest = rows[np.append(item[rows[1:]] != item[rows[:-1]], True)]
    if stored:
        old = rows[rows < stored]
        rival = np.searchsorted(item[newest], item[old])
        same = (time[old] == time[newest[rival]]) & (value[old] == value[newest[rival]])
        newest[rival[same]] = old[same]
    return np.asarray(newest)


def _distinct_events(history: History, rows: Longs, stored: int, add_up: bool) -> Longs:
    """The stored events, and those of the new ones that are not stored yet."""
    with_id: dict[str, int] = {}
    if history.event_ids:
        for row in rows.tolist():
            if event_id := history.event_ids[row]:
                with_id.setdefault(event_id, row)
        rows = rows[[not history.event_ids[row] for row in rows.tolist()]]

    # Sorted into runs of equal events, each with its stored ones first.
    item, kind, time = (history.records[field][rows] for field in ("item", "kind", "time"))
    kind = kind + (history.records["value"][rows] < 0) * 2**32  # a return is another event
    order = np.lexsort((kind, item, time))
    rows, item, kind, time = rows[order], item[order], kind[order], time[order]
    starts = np.ones(len(rows), np.bool_)
    starts[1:] = (item[1:] != item[:-1]) | (kind[1:] != kind[:-1]) | (time[1:] != time[:-1])
    keep = starts
    if add_up:
        run = np.cumsum(starts) - 1
        place = np.arange(len(rows)) - np.flatnonzero(starts)[run]
        # Of a run's new events, as many as are stored already are repeats of those.
        keep = place >= 2 * np.bincount(run, rows < stored)[run]
    return np.append(rows[keep | (rows < stored)], np.fromiter(with_id.values(), np.int64))
