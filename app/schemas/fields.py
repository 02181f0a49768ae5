"""The fields that requests are built from, and the limits on their size."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    PlainValidator,
    Tag,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from foldin.core.data.attributes import check_attributes
from foldin.core.data.record_rules import MAX_MAGNITUDE, check_rating
from foldin.core.data.records import TIME_FORMS, parse_id, parse_record_time, parse_time
from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings

MAX_BATCH = 1_000
MAX_K = 1_000
MAX_ITEM_IDS = 10_000
"""The most ids in `exclude` or `candidates`."""

_MAX_FIELDS = 30
_ONE, _MANY = "<one>", "<many>"
_TIME_SCHEMA = WithJsonSchema({"type": ["string", "number"], "description": f"{TIME_FORMS}."})

Entry = TypeVar("Entry")  # FastAPI does not look through the aliases of a `type` statement


class Closed(BaseModel):
    """A request body that refuses unknown fields, so that a misspelt one is never ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _few_fields(cls, given: object) -> object:
        """Refuse a body with very many fields at once: each unknown one would cost an error."""
        if isinstance(given, dict) and len(given) > _MAX_FIELDS:
            raise InvalidInput(f"has {len(given):,} fields, most of them unknown")
        return given


def example(*values: Any) -> ConfigDict:
    """A model configuration that shows these examples in the OpenAPI document."""
    return ConfigDict(json_schema_extra={"examples": list(values)})


def _known_type(name: str, info: ValidationInfo) -> str:
    assert isinstance(info.context, Settings)
    return info.context.types.check(name)


def _on_the_scale(rating: float, info: ValidationInfo) -> float:
    assert isinstance(info.context, Settings)
    return check_rating(rating, info.context.rating_scale)


Id = Annotated[str, PlainValidator(parse_id), WithJsonSchema({"type": ["string", "integer"]})]
Time = Annotated[int, PlainValidator(parse_time), _TIME_SCHEMA]
RecordTime = Annotated[int, PlainValidator(parse_record_time), _TIME_SCHEMA]
Number = Annotated[float, Field(gt=-MAX_MAGNITUDE, lt=MAX_MAGNITUDE)]
RatingValue = Annotated[Number, AfterValidator(_on_the_scale)]
TypeName = Annotated[str, AfterValidator(_known_type)]
AttributeChanges = Annotated[dict[str, Any], AfterValidator(check_attributes)]

Entries = Annotated[list[Entry], Field(fail_fast=True)]
"""A list whose validation stops at the first error. A million errors would take gigabytes."""
Batch = Annotated[Entries[Entry], Field(max_length=MAX_BATCH)]
OneOrMany = Annotated[
    Annotated[Entry, Tag(_ONE)] | Annotated[Batch[Entry], Tag(_MANY)],
    Discriminator(lambda body: _MANY if isinstance(body, list) else _ONE),
]


def listed[Entry](body: Entry | list[Entry]) -> list[Entry]:
    """A `OneOrMany` body as a list."""
    return body if isinstance(body, list) else [body]


class InvalidFields(InvalidInput):
    """Invalid input, as (field, message) pairs."""

    def __init__(self, faults: list[tuple[str, str]]) -> None:
        super().__init__("; ".join(f"{field}: {message}" for field, message in faults))
        self.faults = faults


def validated[Entry](
    validate: Callable[..., Entry], value: object, whole: str, **how: Any
) -> Entry:
    """Run a pydantic validator. Its errors name their fields, or else the `whole` value."""
    try:
        return validate(value, **how)
    except ValidationError as error:
        faults = [
            (_field_name(fault["loc"]) or whole, fault["msg"].removeprefix("Value error, "))
            for fault in error.errors(include_url=False)
        ]
        raise InvalidFields(faults) from None


def _field_name(location: tuple[int | str, ...]) -> str:
    """Format a pydantic error's location, as in `[2].rating`."""
    steps = (step for step in location if step not in (_ONE, _MANY))
    name = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:60]}" for step in steps)
    return name.removeprefix(".")
