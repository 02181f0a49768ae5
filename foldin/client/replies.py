"""The types of the replies. At run time they are plain dicts.

The service has its own copy, which a client cannot import: a caller's project may well have a
package named `app` too. A test holds the two copies equal.
"""

from typing import Any, Literal, NotRequired, TypedDict

Document = dict[str, Any]
"""An item's or a user's id, beside its attributes."""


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
    request_id: str
    model: str | None
    strategy: str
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
    ratings: list[StoredRating]
    events: list[StoredEvent]


class FoundItems(TypedDict):
    items: list[Document]


class Accepted(TypedDict):
    accepted: int


class Token(TypedDict):
    token: str
    expires_at: str


class ClickThrough(TypedDict):
    lists: int
    picks: int
    rate: float | None
    low: float | None
    high: float | None


class ModelVersion(TypedDict):
    version: str
    created_at: str | None
    share: float
    held_back: str | None
    info: dict[str, Any]
    click_through: ClickThrough
    anonymous_click_through: ClickThrough


class Models(TypedDict):
    active: str | None
    canary: str | None
    pinned: bool
    versions: list[ModelVersion]


class Health(TypedDict):
    status: Literal["alive"]


class Readiness(TypedDict):
    status: Literal["ready"]
    model: str | None
