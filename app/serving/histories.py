"""Adding, reading and deleting users' ratings and events."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from foldin.app.schemas.fields import InvalidFields
from foldin.app.schemas.replies import Accepted, UserHistory
from foldin.app.schemas.writes import Event, Rating
from foldin.app.serving.attribution import Attribution, ServedList
from foldin.app.serving.token_gate import TokenGate
from foldin.app.serving.tokens import Claim
from foldin.app.serving.waiting import on_a_thread
from foldin.core.catalogue.catalogue import UNKNOWN, Catalogue
from foldin.core.data.event_types import RATING, EventTypes, kind_of
from foldin.core.data.history import NO_HISTORY, History, Record
from foldin.core.data.record_rules import check_event_ids, without_overtaken_ratings
from foldin.core.data.records import NO_TIME, format_time, now, stamp
from foldin.core.data.user import User
from foldin.core.numeric.arrays import Mask
from foldin.core.store.replica import Replica

type Feedback = Rating | Event


@dataclass
class _Addition:
    """The edit that adds one request's records to one user."""

    catalogue: Catalogue
    types: EventTypes
    given: list[tuple[Feedback, int, ServedList | None]] = field(default_factory=list)
    """Each rating or event, with its time and the list that led to it."""
    credited: list[ServedList] = field(default_factory=list)
    """The lists that earned a click in the edit's last run, which is the one that was written."""

    def __call__(self, user: User) -> User | None:
        codes = self.catalogue.codes
        records = [each.record(codes[each.item_id], time) for each, time, _ in self.given]
        check_event_ids(user.history, records)
        new = History.of(records)
        before = without_overtaken_ratings(user.history, records, now())
        if any(served for _, _, served in self.given):
            self._credit(user.history, records, before.lacks(new))
        merged = before.merged(new)
        return user if merged is user.history else User(merged, user.attributes)

    def _credit(self, before: History, records: list[Record], is_new: Mask) -> None:
        """Credit a list once for each item that gets its first positive interaction since it.

        A retry earns nothing, whether it repeats the record exactly or gets a later default time.
        """
        clicks = {
            (record.item, served)
            for record, (_, _, served), new in zip(records, self.given, is_new, strict=True)
            if served and new and self._is_positive(record)
        }
        latest = self._latest_positives(before, [item for item, _ in clicks])
        self.credited = [
            served for item, served in clicks if latest.get(item, NO_TIME) < served.served_at
        ]

    def _latest_positives(self, history: History, items: list[int]) -> dict[int, int]:
        """The time of the latest record that `_is_positive`, for each of the items that has one."""
        records = history.records[np.isin(history.records["item"], items)]
        is_positive = np.isin(records["kind"], self.types.kinds[self.types.weights > 0])
        is_positive &= ~(records["value"] <= 0)
        positives = records[is_positive | (records["kind"] == RATING)]
        return dict(zip(positives["item"].tolist(), positives["time"].tolist(), strict=True))

    def _is_positive(self, record: Record) -> bool:
        """Whether a record counts towards click-through: any rating, or a positive event."""
        if record.type is None:
            return True
        return self.types.is_positive_event(kind_of(record.type), record.value)


class HistoryService:
    """The service's operations on histories."""

    def __init__(
        self, replica: Replica, gate: TokenGate, attribution: Attribution, types: EventTypes
    ) -> None:
        self._replica = replica
        self._catalogue = replica.live.catalogue
        self._gate = gate
        self._attribution = attribution
        self._types = types

    async def add(self, feedback: Sequence[Feedback], token: Claim | None) -> Accepted:
        item_ids = [each.item_id for each in feedback]
        if token:
            await self._refuse_new_items(item_ids)
        additions: dict[str, _Addition] = defaultdict(
            lambda: _Addition(self._catalogue, self._types)
        )
        for each in feedback:
            time = stamp() if each.timestamp is None else each.timestamp
            served = None
            if each.request_id:
                served = self._attribution.served_list(each.request_id, each.user_id)
            additions[each.user_id].given.append((each, time, served))
        await self._gate.write(token, additions, item_ids)
        for addition in additions.values():
            for served in addition.credited:
                self._attribution.count_click(served)
        return {"accepted": len(feedback)}

    async def read(self, user_id: str, item_id: str | None, token: Claim | None) -> UserHistory:
        async with self._gate.turn(token):
            return await on_a_thread(lambda: self._read(user_id, item_id))

    async def delete(self, user_id: str, item_id: str | None, token: Claim | None) -> None:
        """Delete a user's records of one item, or all. A user with nothing left is deleted."""

        def edit(user: User) -> User | None:
            kept = NO_HISTORY
            if item_id is not None:
                self._replica.sync_catalogue()
                kept = user.history.keeping(user.history.records["item"] != self._code(item_id))
            if len(kept) == len(user.history):
                return user
            return replace(user, history=kept) if len(kept) or user.attributes else None

        await self._gate.write(token, {user_id: edit})

    def _read(self, user_id: str, item_id: str | None) -> UserHistory:
        (stored,) = self._replica.store.read_users([user_id])
        self._replica.sync_catalogue()
        history = User.unpack(stored.document).history
        if item_id is not None:
            history = history.keeping(history.records["item"] == self._code(item_id))
        reply = UserHistory(ratings=[], events=[])
        item_ids = self._catalogue.decode(history.records["item"])
        for item, (_, kind, value, time, event_id) in zip(item_ids, history, strict=True):
            timestamp = format_time(time)
            if kind is None:
                reply["ratings"].append({"item_id": item, "rating": value, "timestamp": timestamp})
            else:
                reply["events"].append(
                    {
                        "item_id": item,
                        "type": kind,
                        "value": value,
                        "timestamp": timestamp,
                        "event_id": event_id,
                    }
                )
        return reply

    async def _refuse_new_items(self, item_ids: list[str]) -> None:
        """Refuse unknown items. A token cannot add one, as it would appear in everybody's lists."""
        if UNKNOWN in self._catalogue.encode(item_ids):
            await on_a_thread(self._replica.sync_catalogue)
        for item_id in item_ids:
            if self._code(item_id) == UNKNOWN:
                message = f"there is no item {item_id!r}, and a token cannot add one"
                raise InvalidFields([("item_id", message)])

    def _code(self, item_id: str) -> int:
        return self._catalogue.codes.get(item_id, UNKNOWN)
