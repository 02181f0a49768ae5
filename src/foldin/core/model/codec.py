"""Converts nested dataclasses of arrays and numbers to and from arrays named by dotted paths."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_type_hints

import numpy as np

from foldin.core.numeric.arrays import Array, frozen

UNSAVED = {"saved": False}
"""Field metadata: `flatten` leaves this field out."""

_STORED_NAMES = (
    ("/implicit_als.item_map.", "/content.to_picking."),
    ("/implicit_als.tag_map.", "/content.from_tags."),
    ("/implicit_als.user_map.", "/content.from_user_attributes."),
    ("/bias_svd.item_map.", "/content.to_rating."),
    ("/implicit_als.", "/picking."),
    ("/bias_svd.", "/rating."),
    ("/cooccurrence.", "/together."),
    ("/content.idf/", "/content.rarity/"),
    (".index.codes/", ".leader_codes/"),
    (".index.norms/", ".leader_lengths/"),
    (".index.vectors/", ".leaders/"),
)
"""Where a path in the code differs from its name in a model's file. `/` marks either end."""


def flatten(value: Any, prefix: str = "") -> dict[str, Array]:
    """The arrays and numbers of a dataclass, by path. Fields that are None are left out."""
    arrays: dict[str, Array] = {}
    for field in fields(value):
        member = getattr(value, field.name)
        if member is None or field.metadata == UNSAVED:
            continue
        if is_dataclass(member):
            arrays |= flatten(member, f"{prefix}{field.name}.")
        else:
            arrays[prefix + field.name] = np.asarray(member)
    return arrays


def assemble[Value](kind: type[Value], arrays: Mapping[str, Array], prefix: str = "") -> Value:
    """The inverse of `flatten`, with read-only arrays. A field with no array keeps its default."""
    values: dict[str, Any] = {}
    for name, hint in get_type_hints(kind).items():
        path = prefix + name
        if path in arrays:
            array = arrays[path]
            values[name] = frozen(array) if array.ndim else array.item()
        elif any(key.startswith(f"{path}.") for key in arrays):
            member = hint if is_dataclass(hint) else get_args(hint)[0]  # `Member | None`
            values[name] = assemble(member, arrays, f"{path}.")  # type: ignore[arg-type]
    return kind(**values)


def to_stored_names(arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {_renamed(path, _STORED_NAMES): array for path, array in arrays.items()}


def from_stored_names(arrays: Mapping[str, Array]) -> dict[str, Array]:
    backwards = [(stored, path) for path, stored in _STORED_NAMES]
    return {_renamed(name, backwards): array for name, array in arrays.items()}


def _renamed(name: str, replacements: Iterable[tuple[str, str]]) -> str:
    name = f"/{name}/"
    for old, new in replacements:
        name = name.replace(old, new)
    return name.strip("/")
