"""The rules for a record's number, kind and event id. `records` has those for ids and times.

A request is checked one value at a time and a file one column at a time, so a rule may have a form
for each.
"""

from collections.abc import Sequence

import numpy as np

from foldin.core.data.event_types import RATING
from foldin.core.data.history import History, Record
from foldin.core.data.records import MAX_CLOCK_SKEW
from foldin.core.errors import InvalidInput
from foldin.core.numeric.arrays import Array, Codes, Doubles, Mask

MAX_MAGNITUDE = 1e9
"""Ratings and event values lie strictly within this distance of zero."""

EVENT_WITH_RATING = "an event cannot have a rating"
MISSING_RATING = "the rating is missing"
SHARED_EVENT_ID = "this event id is on another item too"


def check_number(number: float) -> float:
    """Return a rating or an event value, or raise if it is too large."""
    if not abs(number) < MAX_MAGNITUDE:
        raise InvalidInput(f"a number must lie within ±{MAX_MAGNITUDE:,.0f}")
    return number


def check_numbers(numbers: Doubles) -> None:
    """Raise if any of a column's ratings or event values is NaN or too large."""
    if not (np.abs(numbers) < MAX_MAGNITUDE).all():
        raise InvalidInput("it is no number, or over a billion")


def check_rating(rating: float, scale: tuple[float, float] | None) -> float:
    """Return a rating, or raise if it is off the declared scale. Both ends are on the scale."""
    if scale and not scale[0] <= rating <= scale[1]:
        raise InvalidInput(f"must lie on the scale from {scale[0]:g} to {scale[1]:g}")
    return rating


def off_scale(ratings: Doubles, scale: tuple[float, float]) -> Mask:
    """Which of a column's ratings are off the scale. NaN, an empty cell, is not."""
    return (ratings < scale[0]) | (ratings > scale[1])


def describe_off_scale(rating: float, scale: tuple[float, float]) -> str:
    return f"the rating {rating:g} is off FOLDIN_RATING_SCALE, {scale[0]:g} to {scale[1]:g}"


def row_kinds(given: Sequence[int | None], places: Codes, rated: Mask, default: int) -> Array:
    """Each row's kind: that of its type, or else `RATING` if it is `rated`, or else `default`.

    A row's type is `given[places[row]]`, as a kind, or None if it names none.
    """
    kinds = np.array([default if kind is None else kind for kind in given], np.uint32)[places]
    kinds[rated & np.array([kind is None for kind in given], np.bool_)[places]] = RATING
    return kinds


def check_event_ids(stored: History, new: Sequence[Record]) -> None:
    """Raise if a new record's event id is only on other items among one user's records.

    A merge or an import can leave one id on several items, and a retry of any of those passes.
    """
    items: dict[str | None, set[int]] = {each.event_id: set() for each in new if each.event_id}
    if not items:
        return
    for event_id, item in zip(
        stored.event_ids or (), stored.records["item"].tolist(), strict=False
    ):
        if event_id in items:
            items[event_id].add(item)
    for record in new:
        if record.event_id:
            known = items[record.event_id]
            if known and record.item not in known:
                raise InvalidInput(
                    f"event_id {record.event_id!r} belongs to an event of another item: "
                    "give each event, such as each line of an order, its own"
                )
            known.add(record.item)


def without_overtaken_ratings(stored: History, new: Sequence[Record], moment: int) -> History:
    """Drop the stored ratings that lie after `moment`, where `new` has a current one of the item.

    A clock that ran ahead stamped them, so they are older than their time says.
    """
    records = stored.records
    if not len(records) or records["time"][-1] <= moment:
        return stored
    current = {
        each.item: each.time
        for each in new
        if each.type is None and each.time >= moment - MAX_CLOCK_SKEW
    }
    keep = (records["kind"] != RATING) | (records["time"] <= moment)
    keep |= ~np.isin(records["item"], list(current))
    for row in np.flatnonzero(~keep):
        keep[row] = records["time"][row] <= current[records["item"][row]]
    return stored.keeping(keep)


def shared_event_ids(users: Codes, event_ids: Codes, items: Codes, among: Mask) -> Mask:
    """Which rows `among` a file's have an event id that their user first gave another item."""
    rows = np.flatnonzero(among)
    keys = users[rows].astype(np.int64) << 32 | event_ids[rows]
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    shared = np.zeros(len(items), np.bool_)
    shared[rows] = items[rows] != items[rows[first[group]]]
    return shared
