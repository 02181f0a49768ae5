"""A history summed up by item, which is the form that models read.

A *positive interaction* is a rating of any value, or an event whose weight and value are above 0.
"""

import numpy as np

from foldin.core.data.event_types import RATING, EventTypes
from foldin.core.data.records import HOUR
from foldin.core.numeric.arrays import Array, Codes, Floats, Longs, Mask, frozen
from foldin.core.numeric.duplicates import first_occurrences
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.rows import Rows

INTEREST = np.dtype(
    [
        ("item", "<i4"),
        ("rating", "<f4"),  # NaN where there is none
        ("strength", "<f4"),  # Σ weight × value of its events; below 0 after a rejection
        ("positives", "<u2"),  # 1 for a rating, plus the positive events not taken back
        ("ignored", "<u1"),  # impressions since the user last acted on it
        ("seen", "?"),
        ("first_time", "<i8"),  # of its first positive interaction
        ("last_time", "<i8"),  # of its last record other than an impression
    ]
)

_TALLY = np.dtype(
    [
        ("rating", "<f8"),
        ("strength", "<f8"),
        ("events", "<i4"),
        ("ignored", "<i4"),
        ("first", "<i4"),  # the rows of `first_time` and `last_time`
        ("last", "<i4"),
        ("seen", "?"),
    ],
    align=True,
)

_RECENT_HALF_LIFE, _LATEST_HALF_LIFE = 8.0, 1.0  # in items
SESSION_GAP = HOUR
_EARLIER_SESSIONS = 0.3
_NEGLIGIBLE = 0.04


def interests_of(histories: Rows, types: EventTypes) -> Rows:
    """Sum each user's records up into one `INTEREST` for each item, the latest last."""
    entries = np.empty(len(histories.entries), INTEREST)
    records = frozen(histories.entries)
    offsets = _summarise_each(
        histories.offsets, records, types.kinds, types.weights, types.seen, entries
    )
    return Rows(offsets, entries[: offsets[-1]])


@kernel
def _summarise_each(
    offsets: Longs, records: Array, kinds: Array, weights: Floats, seen: Mask, out: Array
) -> Longs:
    ends = np.zeros_like(offsets)
    for user in range(len(offsets) - 1):
        history = records[offsets[user] : offsets[user + 1]]
        ends[user + 1] = ends[user] + summarise(history, kinds, weights, seen, out[ends[user] :])
    return ends


@kernel
def summarise(history: Array, kinds: Array, weights: Floats, seen: Mask, out: Array) -> int:
    """Write one user's interests to the start of `out`, and return how many there are."""
    items = history["item"].astype(np.int64)
    firsts = first_occurrences(items, np.zeros_like(items))
    tallies, count = _tally(history, firsts, kinds, weights, seen), 0
    for row, first in enumerate(firsts):
        tally = tallies[first]
        if row == tally.last:
            interest = out[count]
            interest["item"], interest["seen"] = items[row], tally.seen
            interest["rating"], interest["strength"] = tally.rating, tally.strength
            interest["positives"] = min(tally.events + (not np.isnan(tally.rating)), 65_535)
            interest["ignored"] = min(tally.ignored, 255)
            interest["first_time"] = history[max(tally.first, 0)].time
            interest["last_time"] = history[row].time
            count += 1
    return count


@kernel
def _tally(history: Array, firsts: Longs, kinds: Array, weights: Floats, seen: Mask) -> Array:
    """Add up each item's records, in the row of the item's first record."""
    tallies = np.zeros(len(history), _TALLY)
    for row, record in enumerate(history):
        tally, weight = tallies[firsts[row]], 1.0
        if row == firsts[row]:
            tally.rating, tally.first, tally.last = np.nan, -1, row
        if record.kind == RATING:
            tally.rating, tally.seen = record.value, True
            tally.strength = max(tally.strength, 0.0)  # a later rating overrules a rejection
        else:
            known = np.searchsorted(kinds, record.kind)
            if known == len(kinds) or kinds[known] != record.kind:
                continue  # its type has been taken out of the settings
            weight = weights[known]
            tally.seen |= seen[known]
            if weight == 0:
                tally.ignored += 1
                continue
            value = 1.0 if np.isnan(record.value) else record.value
            # A rejection cancels earlier events; a negative value, such as a return, subtracts.
            netted = max(max(tally.strength, 0.0) + weight * value, 0.0)
            tally.strength = weight if weight < 0 else netted
            tally.events = tally.events + (value > 0) if tally.strength > 0 else 0
        tally.ignored, tally.last = 0, row
        if tally.first < 0 and weight > 0:
            tally.first = row
    return tallies


@kernel
def affinities(interests: Array, mean: float, deviation: float) -> Floats:
    """How much the user likes each item: 1 for a click, and below 0 for a rejection.

    A rating z deviations from the mean gives 1 + z/4 above the mean, up to 1.5, and 1 + 0.8 z below
    it, down to −1. Events of total strength s give s up to 1, and then 1 + ln(s)/4, up to 2.5. With
    both, half of the events' is added to the rating's, unless that is negative.
    """
    out = np.empty(len(interests), np.float32)
    for row, interest in enumerate(interests):
        strength = interest.strength
        affinity = min(1 + 0.25 * np.log(strength), 2.5) if strength > 1 else max(strength, -2.0)
        if strength >= 0 and not np.isnan(interest.rating):
            z = (interest.rating - mean) / deviation
            rated = min(1 + 0.25 * z, 1.5) if z > 0 else max(1 + 0.8 * z, -1.0)
            affinity = rated if rated < 0 else rated + 0.5 * affinity
        out[row] = affinity
    return out


@kernel
def recency_weighted(offsets: Longs, interests: Array, affinity: Floats) -> Floats:
    """The affinities weighted by recency, in two rows: *recent* and *latest*.

    A recent weight halves with every 8 later items, and is cut to 0.3 before the user's last
    session. A latest weight halves with each later item.
    """
    out = np.zeros((2, len(affinity)), np.float32)
    for user in range(len(offsets) - 1):
        later, session_start = 0, 0
        for row in range(offsets[user + 1] - 1, offsets[user] - 1, -1):
            if affinity[row] == 0:
                continue
            if later == 0:
                session_start = interests[row].last_time - SESSION_GAP
            weight = 0.5 ** (later / _RECENT_HALF_LIFE)
            weight *= _EARLIER_SESSIONS if interests[row].last_time < session_start else 1
            if weight < _NEGLIGIBLE:
                break
            out[0, row] = weight * affinity[row]
            out[1, row] = 0.5 ** (later / _LATEST_HALF_LIFE) * affinity[row]
            later += 1
    return out


def touched_items(interests: Rows) -> Rows:
    """For each user, the items that they interacted with positively or rejected."""
    return Rows(*_touched(interests.offsets, interests.entries))


@kernel
def _touched(offsets: Longs, interests: Array) -> tuple[Longs, Codes]:
    ends, items, count = np.zeros_like(offsets), np.empty(len(interests), np.int32), 0
    for user in range(len(offsets) - 1):
        for interest in interests[offsets[user] : offsets[user + 1]]:
            items[count] = interest.item
            count += interest.positives > 0 or interest.strength < 0
        ends[user + 1] = count
    return ends, items[:count]
