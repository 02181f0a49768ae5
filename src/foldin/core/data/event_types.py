"""Event types: their weights as implicit feedback, and whether they mark an item as seen."""

import zlib
from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from foldin.core.errors import InvalidInput

RATING = 0
"""The kind of a rating. An event's kind is `kind_of` its type."""
DEFAULT_TYPE = "click"


class EventType(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    weight: float = Field(ge=-100, le=100, description="Above 0 positive, below 0 negative.")
    seen: bool = Field(default=True, description="Whether lists then leave the item out.")


BUILT_IN_TYPES = {
    "impression": EventType(weight=0, seen=False),
    "view": EventType(weight=0.3, seen=False),
    "click": EventType(weight=1),
    "like": EventType(weight=2),
    "cart": EventType(weight=2),
    "purchase": EventType(weight=3),
    "dislike": EventType(weight=-1),
}


def kind_of(type_name: str) -> int:
    """A type's stored number, or kind: a hash of its name, so the same in every process."""
    return zlib.crc32(type_name.encode()) or 1


class EventTypes:
    """The built-in and configured types, by name and as arrays sorted by kind."""

    def __init__(self, custom: Mapping[str, EventType] | None = None) -> None:
        self.by_name = {**BUILT_IN_TYPES, **(custom or {})}
        names = sorted(self.by_name, key=kind_of)
        self.kinds = np.array([kind_of(name) for name in names], np.uint32)
        self.weights = np.array([self.by_name[name].weight for name in names], np.float32)
        self.seen = np.array([self.by_name[name].seen for name in names], np.bool_)
        self._positive_kinds = frozenset(self.kinds[self.weights > 0].tolist())

    def is_positive_event(self, kind: int, value: float | None) -> bool:
        """Whether an event is a positive interaction.

        Its type must have a weight above 0, and its value must be above 0 or absent (None or NaN).
        """
        return kind in self._positive_kinds and (value is None or not value <= 0)

    def check(self, name: str) -> str:
        """Return the name, or raise if no type has it."""
        if name not in self.by_name:
            raise InvalidInput(
                f"unknown event type {name[:60]!r}: use one of {', '.join(self.by_name)}, "
                "or add it to FOLDIN_EVENT_TYPES"
            )
        return name
