"""Tells a file's new records from those that the store already has.

An event with no time and no id is *untimed*: only its item, type and value set it apart, so an
equal one in a later file may be the same event or another.
"""

from itertools import batched

import numpy as np

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.data.event_types import RATING
from foldin.core.data.history import RECORD, History
from foldin.core.data.record_batch import RecordBatch
from foldin.core.data.records import NO_TIME
from foldin.core.data.user import User
from foldin.core.errors import InvalidInput
from foldin.core.live.live import Live
from foldin.core.numeric.arrays import Mask
from foldin.core.numeric.duplicates import first_occurrences
from foldin.core.store.base import Store
from foldin.core.store.replica import Replica

_USERS_PER_READ = 1_000


def to_merge(stored: History, new: History, *, all_new: bool) -> tuple[History, int]:
    """What to merge into `stored` to add a file's records, and how many of them it already has.

    With `all_new`, no untimed event is taken for a repeat.
    """
    if not len(stored):
        return new, 0
    repeated, untimed = _found_in(stored, new), _untimed(new)
    if all_new:
        repeated &= ~untimed
        # A merge passes over as many equal events as are stored, so give it those first.
        new = _joined(stored.keeping(_untimed(stored)), new)
    return new, int(np.count_nonzero(repeated))


def refuse_unclear_repeats(store: Store, batch: RecordBatch) -> None:
    """Raise if a file shares untimed events with the store, yet is no old or grown file."""
    candidates = (batch.records["time"] == NO_TIME) & (batch.records["kind"] != RATING)
    if not candidates.any():
        return
    replica = Replica(store, Live(Catalogue(lazy=True)))
    replica.sync_catalogue()
    codes = replica.live.catalogue.codes
    item_codes = np.array([codes.get(item_id, -1) for item_id in batch.item_ids], np.int32)
    if item_codes.max() < 0:
        return
    for page in batched(
        batch.keeping(candidates).histories(item_codes), _USERS_PER_READ, strict=False
    ):
        users = store.read_users([user_id for user_id, _ in page], vectors=False)
        for (user_id, new), user in zip(page, users, strict=True):
            if user.document and _overlap_is_unclear(User.unpack(user.document).history, new):
                raise InvalidInput(
                    f"the file has events with no time, and some of user {user_id!r}'s equal "
                    "stored ones. Nothing was stored. Give --repeats add if they happened again, "
                    "or --repeats skip if they are the same events"
                )


def _overlap_is_unclear(stored: History, new: History) -> bool:
    """Whether a file has new events beside stored ones that are not the latest stored.

    A file that comes again has no new events, and one that has grown has the latest.
    """
    new = new.keeping(_untimed(new))
    stored = stored.keeping(_untimed(stored))
    shared = np.count_nonzero(_found_in(stored, new))
    if shared in (0, len(new), len(stored)):
        return False
    stored = stored.keeping(np.isin(stored.records["kind"], new.records["kind"]))
    return not _found_in(new, History(stored.records[-shared:])).all()


def _untimed(history: History) -> Mask:
    """Which records are untimed events."""
    mask: Mask = (history.records["time"] == NO_TIME) & (history.records["kind"] != RATING)
    if history.event_ids:
        mask &= [not each for each in history.event_ids]
    return mask


def _found_in(stored: History, new: History) -> Mask:
    """Which of `new` are equal to a stored record. Each stored record matches only one."""
    both = _joined(stored, new)
    what, value, time = both.records.view(np.int64).reshape(-1, 3).T.copy()
    firsts = first_occurrences(first_occurrences(what, time), value)
    if both.event_ids:
        firsts = first_occurrences(firsts, np.array(list(map(hash, both.event_ids))))
    copies = np.bincount(firsts[: len(stored)], minlength=len(both))
    firsts = firsts[len(stored) :]
    order = firsts.argsort(kind="stable")
    ordered, found = firsts[order], np.empty(len(new), np.bool_)
    found[order] = np.arange(len(new)) - ordered.searchsorted(ordered) < copies[ordered]
    return found


def _joined(first: History, second: History) -> History:
    ids = None
    if first.event_ids or second.event_ids:
        ids = [each for part in (first, second) for each in part.event_ids or [None] * len(part)]
    records = np.frombuffer(first.records.tobytes() + second.records.tobytes(), RECORD)
    return History(records, first.types | second.types, ids)
