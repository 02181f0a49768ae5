"""Checks a request's sign-up tags against the catalogue."""

from foldin.app.schemas.fields import InvalidFields
from foldin.app.serving.attribute_view import AttributeView
from foldin.core.catalogue.filter import parse_filter
from foldin.core.data.attributes import Attributes, Changes, Value, merge_attributes
from foldin.core.errors import InvalidInput
from foldin.core.live.live import Live

MAX_TAGS = 1_000
MAX_TOKEN_TAGS = 100


def checked_tags(live: Live, tags: Changes, view: AttributeView) -> Attributes:
    """The tags to fold in. A misspelt attribute is an error, and not a worse list."""
    limit = MAX_TOKEN_TAGS if view.is_token else MAX_TAGS
    if sum(len(_values(value)) for value in tags.values()) > limit:
        raise InvalidFields([("tags", f"cannot hold more than {limit:,} values")])
    try:
        for name in tags:
            view.check_name(name, "filter on")
            _any_item_has(live, name, [])
    except InvalidInput as error:
        raise InvalidFields([("tags", str(error).removeprefix("filter on "))]) from None
    given = merge_attributes({}, tags)
    return given if "*" in view.visible else _held_by_items(live, given)


def _held_by_items(live: Live, tags: Attributes) -> Attributes:
    """Keeps the values that some item has.

    The model matches tags by short hashes, and prose by its words in any attribute. A made-up
    value could so be aimed at a private attribute, and the list would show which items have it.
    """
    held: Attributes = {}
    for name, value in tags.items():
        if kept := [each for each in _values(value) if _is_held(live, name, each)]:
            held[name] = list(map(str, kept)) if isinstance(value, list) else value
    return held


def _is_held(live: Live, name: str, value: object) -> bool:
    try:
        return _any_item_has(live, name, [value])
    except InvalidInput:  # the attribute holds values of another kind
        return False


def _any_item_has(live: Live, name: str, values: list[object]) -> bool:
    with live.lock:
        return bool(live.catalogue.matching(parse_filter({name: {"$in": values}})).any())


def _values(value: Value | None) -> list[object]:
    return [*value] if isinstance(value, list) else [value]
