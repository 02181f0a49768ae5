"""The options of lists and other reads, from a query string, a body or the command line."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import from_json

from foldin.app.schemas.cursor import read_cursor
from foldin.app.schemas.fields import (
    MAX_BATCH,
    MAX_ITEM_IDS,
    MAX_K,
    AttributeChanges,
    Closed,
    Entries,
    Id,
    RatingValue,
    Time,
    TypeName,
    example,
)
from foldin.client.arguments import Seen
from foldin.core.catalogue.filter import Filter, parse_filter
from foldin.core.data.attributes import MAX_ATTRIBUTES, MAX_NAME_LENGTH
from foldin.core.errors import InvalidInput

MAX_BOOSTS = 20


def _from_json_text(text: str) -> object:
    try:
        return from_json(text)
    except ValueError as error:
        raise InvalidInput(f"is not valid JSON: {error}") from None


def _field_names(entries: list[str]) -> list[str]:
    """Splits the entries at commas. The names are counted first, and each is kept once."""
    if sum(entry.count(",") + 1 for entry in entries) > MAX_ATTRIBUTES:
        raise InvalidInput(f"cannot name more than {MAX_ATTRIBUTES} attributes")
    names = list(dict.fromkeys(name for entry in entries for name in entry.split(",")))
    if any(len(name) > MAX_NAME_LENGTH for name in names):
        raise InvalidInput(f"a name cannot have more than {MAX_NAME_LENGTH} characters")
    return names


_JSON_TEXT = (BeforeValidator(_from_json_text), WithJsonSchema({"type": "string"}))

K = Annotated[int, Field(ge=1, le=MAX_K, description="How many to return.")]
Proportion = Annotated[float, Field(ge=0, le=1)]
Cursor = Annotated[Any, PlainValidator(read_cursor), WithJsonSchema({"type": "string"})]
_ANY_OBJECT = WithJsonSchema({"type": "object", "additionalProperties": True})
Where = Annotated[Filter, PlainValidator(parse_filter), _ANY_OBJECT]
RankBy = Annotated[
    Literal["blend", "rating"], Field(description="`rating` orders by predicted rating alone.")
]


class BoostRule(Closed):
    where: Where
    by: float = Field(gt=0, le=1000, description="Above 1 lifts the items, below 1 sinks them.")


Boosts = Annotated[Entries[BoostRule], Field(max_length=MAX_BOOSTS)]


class ListOptions(Closed):
    k: K = 10
    cursor: Cursor | None = Field(default=None, description="The last page's `next_cursor`.")
    seen: Seen | None = Field(default=None, description="What to do with the user's seen items.")
    exclude: Entries[Id] = Field(
        default_factory=list, max_length=MAX_ITEM_IDS, description="Item ids to leave out."
    )
    where: Annotated[Where, *_JSON_TEXT] | None = Field(
        default=None, description='JSON: `{"genres": "Comedy", "price": {"$lte": 20}}`'
    )
    boost: Annotated[Boosts, *_JSON_TEXT] | None = Field(
        default=None, description='JSON: `[{"where": {"genres": "Comedy"}, "by": 1.5}]`'
    )
    diversity: Proportion = Field(default=0.0, description="Trades score for variety.")
    explore: Proportion = Field(
        default=0.0, description="The share of slots for little-shown items."
    )
    explain: bool = Field(default=False, description="Give each item a `because`.")
    fields: Annotated[
        Entries[str], Field(max_length=MAX_ATTRIBUTES), AfterValidator(_field_names)
    ] = Field(
        default_factory=list,
        description="The attributes to return with each item, or `*` for all.",
    )


class PersonalOptions(ListOptions):
    rank_by: RankBy = "blend"


class GeneralOptions(ListOptions):
    user_id: Id | None = Field(default=None, description="Leave out what this user has seen.")


class SimilarOptions(GeneralOptions):
    by: Literal["taste", "together", "content"] = Field(
        default="taste", description="Liked by the same people, chosen with it, or described alike."
    )


class HistoryEntry(Closed):
    item_id: Id
    rating: RatingValue | None = None
    type: TypeName | None = Field(default=None, description="With neither, it is a click.")

    @model_validator(mode="after")
    def _rating_or_event(self) -> Self:
        if self.rating is not None and self.type is not None:
            raise InvalidInput("give a rating or a type, not both")
        return self


class ListRequest(PersonalOptions):
    model_config = example({"history": [{"item_id": "1", "rating": 5}], "k": 5})

    user_id: Id | None = None
    history: Entries[HistoryEntry] = Field(
        default_factory=list, max_length=MAX_BATCH, description="Oldest first. It is not stored."
    )
    context_items: Entries[Id] = Field(
        default_factory=list, max_length=MAX_BATCH, description="A cart, to find more for."
    )
    tags: AttributeChanges | None = Field(
        default=None, description='Item attributes that the user likes: `{"genres": ["Comedy"]}`'
    )
    candidates: Entries[Id] | None = Field(
        default=None, max_length=MAX_ITEM_IDS, description="Rank only these items."
    )
    where: Where | None = None
    boost: Boosts | None = None


class Pair(Closed):
    model_config = example({"user_id": "ada", "item_id": "318"})

    user_id: Id
    item_id: Id
    timestamp: Time | None = None


class NeighbourOptions(Closed):
    k: K = 10


class AudienceOptions(NeighbourOptions):
    seen: Seen = Field(default="exclude", description="What to do with users who have seen it.")


class SearchOptions(Closed):
    q: str = Field(min_length=1, max_length=200, description="Words of the title.")
    k: K = 10


class HistoryOptions(Closed):
    item_id: Id | None = Field(default=None, description="Only this item's records.")
