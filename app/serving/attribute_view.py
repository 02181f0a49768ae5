"""What one request may see of items' attributes: which of them, and how many bytes."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import msgspec

from foldin.core.catalogue.filter import And, Filter, Not, Or
from foldin.core.data.attributes import Attributes
from foldin.core.errors import InvalidInput

ALL = ("*",)
MAX_REPLY_BYTES = 64 * 2**20
MAX_TOKEN_REPLY_BYTES = 8 * 2**20
"""The limits on the attributes in one reply, as JSON."""
MAX_TOKEN_CONDITIONS = 200
"""In one list's `where` and `boost` together. Each costs a pass over the catalogue."""


@dataclass(slots=True)
class AttributeView:
    """Every attribute in a reply goes through the one view of its request."""

    visible: Collection[str] = ALL
    is_token: bool = False
    _bytes: int = 0

    def check_name(self, name: str, use: str) -> None:
        """Refuses a private name without a look at the catalogue, so alike whether it exists."""
        if name != "item_id" and not self._shows(name):
            raise InvalidInput(
                f"{use} {name[:60]!r}: a token can use only the attributes in FOLDIN_PUBLIC_FIELDS"
            )

    def check_token_filters(self, filters: list[Filter]) -> None:
        """Refuses filters that name a private attribute, or that cost more than a token may."""
        names = [name for where in filters for name in _condition_names(where)]
        if len(names) > MAX_TOKEN_CONDITIONS:
            raise InvalidInput(
                f"with a token, where and boost cannot have more than {MAX_TOKEN_CONDITIONS} "
                "conditions together"
            )
        for name in names:
            self.check_name(name, "filter on")

    def select(self, attributes: Attributes, fields: Collection[str] = ALL) -> Attributes:
        """The visible attributes among `fields`. Raises once the reply has grown too large."""
        names = attributes if "*" in fields else fields
        selected = {
            name: attributes[name] for name in names if name in attributes and self._shows(name)
        }
        self._bytes += len(msgspec.json.encode(selected))
        limit = MAX_TOKEN_REPLY_BYTES if self.is_token else MAX_REPLY_BYTES
        if self._bytes > limit:
            raise InvalidInput(
                f"a reply cannot hold more than {limit // 2**20} MiB of attributes: "
                "ask for fewer items or fields"
            )
        return selected

    def _shows(self, name: str) -> bool:
        return "*" in self.visible or name in self.visible


def _condition_names(where: Filter) -> Iterator[str]:
    """The attribute of each condition. `{}` counts as a condition on the id."""
    match where:
        case Not():
            yield from _condition_names(where.part)
        case And() | Or():
            if not where.parts:
                yield "item_id"
            for part in where.parts:
                yield from _condition_names(part)
        case _:
            yield where.name
