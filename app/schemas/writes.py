"""The request bodies of the routes that write."""

from functools import cached_property
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from foldin.app.schemas.fields import (
    Closed,
    Id,
    InvalidFields,
    Number,
    RatingValue,
    RecordTime,
    TypeName,
    example,
)
from foldin.core.data.attributes import Changes, check_attributes
from foldin.core.data.event_types import DEFAULT_TYPE
from foldin.core.data.history import Record

MAX_TOKEN_SECONDS = 24 * 3600


class _RecordFields(Closed):
    """The fields that ratings and events share."""

    user_id: Id
    item_id: Id
    timestamp: RecordTime | None = Field(default=None, description="Now, by default.")
    request_id: str | None = Field(
        default=None, max_length=256, description="Of the list that led to this."
    )


class Rating(_RecordFields):
    model_config = example({"user_id": "ada", "item_id": "318", "rating": 5})

    rating: RatingValue

    def record(self, item: int, time: int) -> Record:
        return Record(item, None, self.rating, time)


class Event(_RecordFields):
    model_config = example({"user_id": "ada", "item_id": "318", "type": "purchase"})

    type: TypeName = DEFAULT_TYPE
    value: Number | None = Field(default=None, description="A quantity. Below 0, a return.")
    event_id: Id | None = Field(default=None, description="The same id counts once.")

    def record(self, item: int, time: int) -> Record:
        return Record(item, self.type, self.value, time, self.event_id)


class _WithAttributes(BaseModel):
    """A body whose undeclared fields are attributes. Null removes one."""

    model_config = ConfigDict(extra="allow")

    @cached_property
    def changes(self) -> Changes:
        return check_attributes(self.model_extra or {})

    @model_validator(mode="after")
    def _check_now(self) -> Self:
        _ = self.changes
        return self


def _check_same(field: str, in_body: str | None, in_path: str) -> None:
    if in_body not in (None, in_path):
        raise InvalidFields([(field, "differs from the id in the path")])


class ItemAttributes(_WithAttributes):
    """Any attributes. `title`, `available`, `created_at`, `expires_at` and `embedding` have a
    meaning of their own. Null removes an attribute."""

    model_config = example({"title": "Up", "genres": ["Animation", "Comedy"], "year": 2009})

    item_id: Id | None = Field(default=None, description="If given, the same as in the path.")

    def changes_for(self, item_id: str) -> Changes:
        _check_same("item_id", self.item_id, item_id)
        return self.changes


class NamedItem(ItemAttributes):
    model_config = example({"item_id": "up", "title": "Up", "genres": ["Animation", "Comedy"]})

    item_id: Id


class UserAttributes(_WithAttributes):
    """Any attributes. Null removes one."""

    model_config = example({"age": 36, "region": "north"})

    user_id: Id | None = Field(default=None, description="If given, the same as in the path.")

    def changes_for(self, user_id: str) -> Changes:
        _check_same("user_id", self.user_id, user_id)
        return self.changes


class NamedUser(UserAttributes):
    model_config = example({"user_id": "ada", "age": 36, "region": "north"})

    user_id: Id


class Merge(Closed):
    model_config = example({"from_user_id": "visitor-81f3"})

    from_user_id: Id


class TokenRequest(Closed):
    model_config = example({"user_id": "ada"})

    user_id: Id
    expires_in: int = Field(default=900, ge=1, le=MAX_TOKEN_SECONDS, description="In seconds.")


class Activation(Closed):
    model_config = example({"share": 0.1})

    share: float = Field(default=1.0, gt=0, le=1, description="Of the users.")
