"""The replies. At run time they are plain dicts, which cost nothing to validate or convert."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from pydantic import Field, with_config

from foldin.app.schemas.fields import example
from foldin.core.data.attributes import Attributes
from foldin.core.ranking.query import Strategy
from foldin.core.registry.click_through import ClickThrough

_NOON = "2026-01-01T12:00:00Z"
_ITEM = {"item_id": "up", "title": "Up", "genres": ["Animation", "Comedy"]}
_CLICK_THROUGH = {"lists": 1000, "picks": 80, "rate": 0.08, "low": 0.064, "high": 0.1}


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


@with_config(example({"predictions": [{"user_id": "ada", "item_id": "318", "rating": 4.4}]}))
class Predictions(TypedDict):
    predictions: list[Prediction]
    degraded: NotRequired[bool]


class Neighbour(TypedDict):
    user_id: str
    score: float


@with_config(example({"model": "v7", "users": [{"user_id": "grace", "score": 0.82}]}))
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


@with_config(
    example({"ratings": [{"item_id": "318", "rating": 5, "timestamp": _NOON}], "events": []})
)
class UserHistory(TypedDict):
    """Oldest first."""

    ratings: list[StoredRating]
    events: list[StoredEvent]


Document = dict[str, Any]
"""An item's or a user's id, beside its attributes."""
ItemDocument = Annotated[Document, Field(examples=[_ITEM])]
UserDocument = Annotated[Document, Field(examples=[{"user_id": "ada", "region": "north"}])]


@with_config(example({"items": [_ITEM]}))
class FoundItems(TypedDict):
    items: list[Document]


@with_config(example({"accepted": 1}))
class Accepted(TypedDict):
    """All the records are stored, durably. A repeat of a stored one counts as accepted."""

    accepted: int


@with_config(example({"token": "user.616461.1767269700.5f1c…", "expires_at": _NOON}))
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


@with_config(
    example(
        {
            "active": "v7",
            "canary": None,
            "pinned": False,
            "versions": [
                {
                    "version": "v7",
                    "created_at": _NOON,
                    "share": 1,
                    "held_back": None,
                    "info": {"metrics": {"rmse": 0.85, "baseline_rmse": 0.87}},
                    "click_through": _CLICK_THROUGH,
                    "anonymous_click_through": _CLICK_THROUGH,
                }
            ],
        }
    )
)
class Models(TypedDict):
    """Newest first. While `pinned`, a newly trained version does not replace the active one."""

    active: str | None
    canary: str | None
    pinned: bool
    versions: list[ModelVersion]


@with_config(example({"status": "alive"}))
class Health(TypedDict):
    status: Literal["alive"]


@with_config(example({"status": "ready", "model": "v7"}))
class Readiness(TypedDict):
    status: Literal["ready"]
    model: str | None


class Fault(TypedDict):
    field: str
    message: str


@with_config(
    example(
        {
            "type": "about:blank",
            "title": "Unprocessable Entity",
            "status": 422,
            "detail": "rating: Field required",
            "errors": [{"field": "rating", "message": "Field required"}],
        }
    )
)
class Problem(TypedDict):
    """RFC 9457."""

    type: str
    title: str
    status: int
    detail: str
    errors: NotRequired[list[Fault]]
