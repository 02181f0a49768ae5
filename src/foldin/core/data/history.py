"""One user's ratings and events, and the rules that deduplicate them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple, Self

import numpy as np

from foldin.core.data.event_types import RATING, kind_of
from foldin.core.errors import InvalidInput
from foldin.core.numeric.arrays import Array, Longs, Mask
from foldin.core.numeric.duplicates import first_occurrences
from foldin.core.numeric.kernel import kernel, kernel_with_gil

RECORD = np.dtype([("item", "<i4"), ("kind", "<u4"), ("value", "<f8"), ("time", "<i8")])
"""The stored form of a record. `value` is the rating, or the event's value: NaN if it has none."""

MAX_RECORDS = 100_000
"""The most records of one user, which keeps a stored history to a few megabytes."""
_EXPENDABLE = [kind_of("impression"), kind_of("view")]
"""The kinds of record that make room in a full history."""


class Record(NamedTuple):
    """One rating or event, as Python values."""

    item: int
    type: str | None
    """The event's type, or None for a rating."""
    value: float | None
    time: int
    event_id: str | None = None


@dataclass(frozen=True, eq=False)
class History:
    """One user's records. A stored history is in time order, with ties in order of arrival."""

    records: Array
    types: frozenset[str] = frozenset()
    """The names of its event types, so that it can be read back whatever the settings become."""
    event_ids: list[str | None] | None = None
    """Each record's event id, or None in place of the list if no record has one."""

    @classmethod
    def of(cls, records: Iterable[Record]) -> Self:
        rows, types, event_ids = [], set(), []
        for item, name, value, time, event_id in records:
            kind = RATING if name is None else kind_of(name)
            rows.append((item, kind, math.nan if value is None else value, time))
            event_ids.append(event_id)
            if name is not None:
                types.add(name)
        return cls(np.array(rows, RECORD), frozenset(types), event_ids if any(event_ids) else None)

    def __len__(self) -> int:
        return len(self.records)

    def __iter__(self) -> Iterator[Record]:
        names = {kind_of(name): name for name in self.types}
        rows = zip(self.records.tolist(), self._ids(), strict=True)
        for (item, kind, value, time), event_id in rows:
            given = None if math.isnan(value) else value
            yield Record(item, names.get(kind), given, time, event_id)

    def keeping(self, keep: Mask) -> History:
        """The records where `keep` is true: this same object if that is all of them."""
        return self if keep.all() else self._take(np.flatnonzero(keep))

    def merged(self, new: History, *, add_up: bool = False) -> History:
        """This history with `new` added, or this same object if that changes nothing.

        Of an item's ratings the newest wins. An event counts once for its item, type, sign and
        `event_id`, or its time if it has no id. With `add_up`, as for a file's lines or a merge,
        events with no id must also have the same value to be equal. Equal ones within `new` all
        count, and still count only once if the same file comes again.

        Past `MAX_RECORDS` the oldest impressions and views go. It raises if they are too few.
        """
        both = self._joined(new)
        kept, in_order = _deduplicate(both.records, self._id_numbers(new), len(self), add_up)
        if len(kept) > MAX_RECORDS:
            kept = _making_room(both.records, kept)
        if not len(kept) or kept[-1] < len(self):
            return self
        if not in_order:
            kept = kept[both.records["time"][kept].argsort(kind="stable")]
        return both if in_order and len(kept) == len(both) else both._take(kept)

    def lacks(self, new: History) -> Mask:
        """Which of `new`'s records are neither repeats nor outdated ratings."""
        records = self._joined(new).records
        kept, _ = _deduplicate(records, self._id_numbers(new), len(self), False)
        return np.isin(np.arange(len(self), len(records)), kept)

    def _joined(self, new: History) -> History:
        return History(
            np.frombuffer(self.records.tobytes() + new.records.tobytes(), RECORD),
            self.types | new.types,
            self._ids() + new._ids() if self.event_ids or new.event_ids else None,
        )

    def _id_numbers(self, new: History) -> Longs:
        """Number the event ids of these records, and then of `new`'s.

        Equal ids get equal numbers. A record with none gets 0, and an id that `new` lacks -1.
        """
        count = len(self) + len(new)
        if not (self.event_ids or new.event_ids):
            return np.zeros(count, np.int64)
        numbers = {each: number for number, each in enumerate(new._ids(), 1)} | {None: 0, "": 0}
        ids = self._ids() + new._ids()
        return np.fromiter(map(numbers.get, ids, repeat(-1, count), strict=True), np.int64, count)

    def _ids(self) -> list[str | None]:
        return self.event_ids or [None] * len(self)

    def _take(self, rows: Longs) -> History:
        event_ids = self.event_ids and [self.event_ids[row] for row in rows.tolist()]
        return History(self.records.take(rows), self.types, event_ids or None)


NO_HISTORY = History.of([])


def _making_room(records: Array, rows: Longs) -> Longs:
    """`MAX_RECORDS` of the rows: all but the oldest impressions and views.

    Of equally old ones the later rows go, so that adding the same records again changes nothing.
    """
    excess = len(rows) - MAX_RECORDS
    places = np.flatnonzero(np.isin(records["kind"][rows], _EXPENDABLE))[::-1]
    if len(places) < excess:
        raise InvalidInput(
            f"one user cannot have more than {MAX_RECORDS:,} records besides impressions and views"
        )
    oldest_first = records["time"][rows[places]].argsort(kind="stable")
    return np.delete(rows, places[oldest_first[:excess]])


@kernel_with_gil
def _deduplicate(
    records: Array, id_numbers: Longs, stored: int, add_up: bool
) -> tuple[Longs, bool]:
    """The rows to keep, by the rules of `History.merged`, and whether all are in time order.

    The first `stored` records are the history, and the others are new. After most writes they are
    in order already, which saves a sort.
    """
    firsts = first_occurrences(*_duplicate_keys(records, id_numbers))
    equals = first_occurrences(firsts, _value_bits(records)) if add_up else firsts
    counts = np.zeros(len(records), np.bool_)
    newest = firsts.copy()
    unmatched = np.zeros(len(records), np.int64)
    for row, first in enumerate(firsts):
        record = records[row]
        if record.kind == RATING:
            if record.time >= records[newest[first]].time:
                # One that only repeats the stored rating leaves that in its place.
                same = record.time == records[first].time and record.value == records[first].value
                counts[newest[first]] = False
                newest[first] = first if same and first < stored else row
                counts[newest[first]] = True
        elif row < stored:
            counts[row] = True
            unmatched[equals[row]] += 1
        elif add_up and not id_numbers[row]:
            # Of equal new events, as many as are stored already are repeats of those.
            counts[row] = unmatched[equals[row]] <= 0
            unmatched[equals[row]] -= 1
        else:
            counts[row] = row == first
    in_order = True
    for row in range(1, len(records)):
        in_order &= records[row - 1].time <= records[row].time
    return np.flatnonzero(counts), in_order


@kernel
def _value_bits(records: Array) -> Longs:
    """Each record's value as a key. All NaNs give the same one."""
    values = records["value"]
    return np.where(np.isnan(values), np.inf, values).view(np.int64)


@kernel
def _duplicate_keys(records: Array, id_numbers: Longs) -> tuple[Longs, Longs]:
    """A two-part key for each record, equal to that of the records it replaces or repeats."""
    what, when = np.empty(len(records), np.int64), np.empty(len(records), np.int64)
    for row, record in enumerate(records):
        if record.kind == RATING:
            what[row], when[row] = record.item << 33, 0
        else:  # a return is another event than its purchase
            event = record.item << 33 | np.int64(record.kind) << 1 | (record.value < 0)
            if id_numbers[row]:
                what[row], when[row] = ~event, id_numbers[row]
            else:
                what[row], when[row] = event, record.time
    return what, when
