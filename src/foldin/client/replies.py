"""The types of the replies, for both the clients and the service. At run time they are dicts.

A class's docstring here is its description in the OpenAPI document.
"""

from typing import Any, Literal, NotRequired, TypedDict

Document = dict[str, Any]
"""An item's or a user's id, beside its attributes."""
Strategy = Literal[
    "personalized", "rating", "popular", "trending", "newest", "taste", "together", "content"
]
"""The method that produced a list."""


class Reason(TypedDict):
    reason: str
    items: list[str]


class ListedItem(TypedDict):
    item_id: str
    score: float
    predicted_rating: float | None
    explored: NotRequired[bool]
    because: NotRequired[Reason]
    attributes: NotRequired[dict[str, Any]]


class ItemList(TypedDict):
    """`degraded` is there only when the store did not answer, and the list may be out of date."""

    request_id: str
    model: str | None
    strategy: Strategy
    items: list[ListedItem]
    next_cursor: str | None
    degraded: NotRequired[bool]


class Prediction(TypedDict):
    user_id: str
    item_id: str
    rating: float | None


class Predictions(TypedDict):
    predictions: list[Prediction]
    degraded: NotRequired[bool]


class Neighbour(TypedDict):
    user_id: str
    score: float


class UserList(TypedDict):
    model: str | None
    users: list[Neighbour]


class StoredRating(TypedDict):
    item_id: str
    rating: float | None
    timestamp: str | None


class StoredEvent(TypedDict):
    item_id: str
    type: str
    value: float | None
    timestamp: str | None
    event_id: str | None


class UserHistory(TypedDict):
    """Oldest first."""

    ratings: list[StoredRating]
    events: list[StoredEvent]


class FoundItems(TypedDict):
    items: list[Document]


class Accepted(TypedDict):
    """All the records are stored, durably. A repeat of a stored one counts as accepted."""

    accepted: int


class Token(TypedDict):
    token: str
    expires_at: str


class ClickThrough(TypedDict):
    """`rate` is picks per list, and `low` and `high` bound it with 95% confidence."""

    lists: int
    picks: int
    rate: float | None
    low: float | None
    high: float | None


class ModelVersion(TypedDict):
    """`share` is the part of the users that it serves now."""

    version: str
    created_at: str | None
    share: float
    held_back: str | None
    info: dict[str, Any]
    click_through: ClickThrough
    anonymous_click_through: ClickThrough


class Models(TypedDict):
    """Newest first. While `pinned`, a newly trained version does not replace the active one."""

    active: str | None
    canary: str | None
    pinned: bool
    versions: list[ModelVersion]


class Health(TypedDict):
    status: Literal["alive"]


class Readiness(TypedDict):
    status: Literal["ready"]
    model: str | None
