"""The service's reply types: those of `foldin.client.replies`, with OpenAPI examples attached.

Replies are plain dicts at run time, so they cost nothing to validate or convert.
"""

from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import Field, TypeAdapter, with_config

from foldin.app.schemas.fields import example
from foldin.client.replies import (
    Accepted,
    Document,
    FoundItems,
    Health,
    ItemList,
    ListedItem,
    Models,
    ModelVersion,
    Neighbour,
    Prediction,
    Predictions,
    Readiness,
    Token,
    UserHistory,
    UserList,
)
from foldin.core.data.attributes import Attributes

__all__ = [
    "Accepted",
    "Document",
    "FoundItems",
    "Health",
    "ItemDocument",
    "ItemList",
    "ListedItem",
    "ModelVersion",
    "Models",
    "Neighbour",
    "Prediction",
    "Predictions",
    "Problem",
    "Readiness",
    "Token",
    "UserDocument",
    "UserHistory",
    "UserList",
]

_NOON = "2026-01-01T12:00:00Z"
_ITEM = {"item_id": "up", "title": "Up", "genres": ["Animation", "Comedy"]}
_CLICK_THROUGH = {"lists": 1000, "picks": 80, "rate": 0.08, "low": 0.064, "high": 0.1}

_EXAMPLES: dict[type, dict[str, Any]] = {
    ItemList: {
        "request_id": "v7.6418f0c2a51b3.9c1de2a07b44f1e86d30a5c7",
        "model": "v7",
        "strategy": "personalized",
        "items": [{"item_id": "318", "score": 0.93, "predicted_rating": 4.4}],
        "next_cursor": "kc0BFQ",
    },
    Predictions: {"predictions": [{"user_id": "ada", "item_id": "318", "rating": 4.4}]},
    UserList: {"model": "v7", "users": [{"user_id": "grace", "score": 0.82}]},
    UserHistory: {"ratings": [{"item_id": "318", "rating": 5, "timestamp": _NOON}], "events": []},
    FoundItems: {"items": [_ITEM]},
    Accepted: {"accepted": 1},
    Token: {"token": "user.616461.1767269700.5f1c…", "expires_at": _NOON},
    Models: {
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
    },
    Health: {"status": "alive"},
    Readiness: {"status": "ready", "model": "v7"},
}


def _describe_attribute_values(schema: dict[str, Any]) -> None:
    """Lists the possible value types, which the client types as `Any` to spare callers a cast."""
    schema["properties"]["attributes"] |= TypeAdapter(Attributes).json_schema()


# The client cannot import pydantic, so its types get their schema settings here.
for _reply_type, _example in _EXAMPLES.items():
    with_config(example(_example))(_reply_type)
with_config(json_schema_extra=_describe_attribute_values)(ListedItem)

ItemDocument = Annotated[Document, Field(examples=[_ITEM])]
UserDocument = Annotated[Document, Field(examples=[{"user_id": "ada", "region": "north"}])]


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
