"""The replies. At run time they are plain dicts, which cost nothing to validate or convert."""

from typing import Any, Literal, NotRequired

from pydantic import with_config
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from app.schemas.fields import example
from core.attributes import Attributes
from core.click_through import ClickThrough
from core.ranking.query import Strategy


class Reason(TypedDict):
    reason: str
    items: list[str]


class ListedItem(TypedDict):
    item_id: str
    score: float
    predicted_rating: float | None
    explored: NotRequired[bool]
    because: NotRequired[Reason]
    attributes: NotRequired[Attributes]


@with_config(
    example(
        {
            "request_id": "v7.6418f0c2a51b3.9c1de2a07b44f1e86d30a5c7",
            "model": "v7",
            "strategy": "personalized",
            "items": [{"item_id": "318", "score": 0.93, "predicted_rating": 4.4}],
            "next_cursor": "kc0BFQ",
        }
    )
)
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


Document = dict[str, Any]
"""An item's or a user's id, beside its attributes."""


class FoundItems(TypedDict):
    items: list[Document]


class Accepted(TypedDict):
    """All the records are stored, durably. A repeat of a stored one counts as accepted."""

    accepted: int


class Token(TypedDict):
    token: str
    expires_at: str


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


class Fault(TypedDict):
    field: str
    message: str


class Problem(TypedDict):
    """RFC 9457."""

    type: str
    title: str
    status: int
    detail: str
    errors: NotRequired[list[Fault]]
