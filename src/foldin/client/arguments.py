"""The types of the clients' arguments. All are plain dicts."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Required, TypedDict
from uuid import UUID

Id = str | int | UUID
Time = datetime | str | float
"""Text is ISO 8601. A number is Unix seconds or milliseconds."""
Attributes = Mapping[str, Any]
Where = Mapping[str, Any]
Seen = Literal["exclude", "include", "only"]


class FeedbackOptionsDict(TypedDict, total=False):
    timestamp: Time | None
    request_id: str | None
    """The `request_id` of the list that led to this feedback."""


class EventOptionsDict(FeedbackOptionsDict, total=False):
    value: float | None
    event_id: Id | None


class RatingDict(FeedbackOptionsDict):
    user_id: Id
    item_id: Id
    rating: float


class EventDict(EventOptionsDict, total=False):
    user_id: Required[Id]
    item_id: Required[Id]
    type: str


class PairDict(TypedDict, total=False):
    user_id: Required[Id]
    item_id: Required[Id]
    timestamp: Time | None


class HistoryEntryDict(TypedDict, total=False):
    item_id: Required[Id]
    rating: float
    type: str


class BoostRuleDict(TypedDict):
    where: Where
    by: float


class ListOptionsDict(TypedDict, total=False):
    k: int
    cursor: str | None
    seen: Seen | None
    exclude: Collection[Id] | None
    where: Where | None
    boost: Sequence[BoostRuleDict] | None
    diversity: float
    explore: float
    explain: bool
    fields: Collection[str] | None


class GeneralOptionsDict(ListOptionsDict, total=False):
    user_id: Id | None
    """Leave out what this user has seen."""


class SimilarOptionsDict(GeneralOptionsDict, total=False):
    by: Literal["taste", "together", "content"]


class RecommendOptionsDict(ListOptionsDict, total=False):
    rank_by: Literal["blend", "rating"]
    history: Sequence[HistoryEntryDict] | None
    context_items: Collection[Id] | None
    tags: Attributes | None
    candidates: Collection[Id] | None


class ListRequestDict(RecommendOptionsDict, total=False):
    user_id: Id | None
