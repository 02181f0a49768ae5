"""Nested dataclasses of arrays and numbers, to and from a flat set of named arrays."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_type_hints

import numpy as np

from foldin.core.numeric.arrays import Array, frozen

UNSAVED = {"saved": False}
"""Field metadata: the field belongs to a loaded model only."""


def flatten(part: Any, prefix: str = "") -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for field in fields(part):
        value = getattr(part, field.name)
        if value is None or field.metadata == UNSAVED:
            continue
        if is_dataclass(value):
            arrays |= flatten(value, f"{prefix}{field.name}.")
        else:
            arrays[prefix + field.name] = np.asarray(value)
    return arrays


def assemble[Part](kind: type[Part], arrays: Mapping[str, Array], prefix: str = "") -> Part:
    """A field of which no array is there keeps its default."""
    values: dict[str, Any] = {}
    for name, hint in get_type_hints(kind).items():
        path = prefix + name
        if path in arrays:
            array = arrays[path]
            values[name] = frozen(array) if array.ndim else array.item()
        elif any(key.startswith(f"{path}.") for key in arrays):
            part = hint if is_dataclass(hint) else get_args(hint)[0]  # `Part | None`
            values[name] = assemble(part, arrays, f"{path}.")  # type: ignore[arg-type]
    return kind(**values)
