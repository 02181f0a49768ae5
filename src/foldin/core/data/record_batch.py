"""Many users' records, ready to be stored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from foldin.core.data.event_types import kind_of
from foldin.core.data.history import History
from foldin.core.numeric.arrays import Array, Codes, Longs, Mask

_USERS_PER_GATHER = 200


@dataclass(frozen=True, eq=False)
class RecordBatch:
    """Records in the order of their file. A record's `item` is an index into `item_ids`."""

    user_ids: list[str]
    item_ids: list[str]
    users: Codes
    """For each record, its user's index in `user_ids`."""
    records: Array
    types: list[str]
    event_ids: Array | None = None

    def items_by_first_time(self) -> Longs:
        """The items that have records, oldest first, so that older items can get lower codes."""
        never = np.iinfo(np.int64).max
        first = np.full(len(self.item_ids), never)
        np.minimum.at(first, self.records["item"], self.records["time"])
        return np.argsort(first, kind="stable")[: np.count_nonzero(first != never)]

    def histories(self, item_codes: Codes) -> Iterator[tuple[str, History]]:
        """Yield each user's records, with each item's index mapped through `item_codes`."""
        order = _stable_order(self.users)
        offsets = np.append(0, np.bincount(self.users, minlength=len(self.user_ids)).cumsum())
        for first in range(0, len(self.user_ids), _USERS_PER_GATHER):
            ends = offsets[first : first + _USERS_PER_GATHER + 1]
            rows = order[ends[0] : ends[-1]]
            records = self.records.take(rows)
            records["item"] = item_codes[records["item"]]
            for user, (start, end) in enumerate(pairwise((ends - ends[0]).tolist()), first):
                if start < end:
                    yield self.user_ids[user], self.history(rows[start:end], records[start:end])

    def history(self, rows: Longs, records: Array) -> History:
        """Build a history from some rows' `records`, adding their type names and event ids."""
        types = frozenset(name for name in self.types if kind_of(name) in records["kind"])
        event_ids = [] if self.event_ids is None else self.event_ids[rows].tolist()
        return History(records, types, event_ids if any(event_ids) else None)

    def keeping(self, keep: Mask) -> RecordBatch:
        """The rows where `keep` is true: this same object if that is all of them."""
        if keep.all():
            return self
        event_ids = None if self.event_ids is None else self.event_ids[keep]
        records = self.records.compress(keep)
        return replace(self, users=self.users[keep], records=records, event_ids=event_ids)


def _stable_order(users: Codes) -> Longs:
    """A stable argsort of `users`. Sorting (user, row) as one number is several times quicker."""
    keys = users.astype(np.int64) << 32
    keys |= np.arange(len(users), dtype=np.uint32)
    keys.sort()
    keys &= 2**32 - 1
    return keys
