"""A model: its components and its ranker."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from foldin.core.data.interests import affinities
from foldin.core.model import codec
from foldin.core.model.bias_svd import BiasSvd, Scale
from foldin.core.model.component import Component, UserBatch
from foldin.core.model.content import Content
from foldin.core.model.cooccurrence import Cooccurrence
from foldin.core.model.ease import Ease
from foldin.core.model.implicit_als import UNTRAINED_ALS, ImplicitAls
from foldin.core.model.ranker import Ranker
from foldin.core.numeric.arrays import Array, Codes, Floats, Mask, frozen
from foldin.core.numeric.kernel import kernel

COMPONENTS: tuple[type[Component], ...] = (BiasSvd, ImplicitAls, Ease, Cooccurrence, Content)
"""Add a new one at the end: the layout of stored user vectors depends on this order."""


@dataclass(frozen=True, eq=False)
class Model:
    """One version's parameters. It is immutable, and it names no user.

    Folding new items in gives a new `Model`, with the same version and a higher `revision`.
    """

    popularity: Floats
    """By code, how many users had interacted positively with each item at training."""
    ranker: Ranker | None = None
    """None where there was too little data to learn one."""
    components: Mapping[type[Component], Component] = field(
        default_factory=dict, metadata=codec.UNSAVED
    )
    """By class. One is absent if it had no data, or if the model is older than it."""
    version: str | None = field(default=None, metadata=codec.UNSAVED)
    revision: int = field(default=0, metadata=codec.UNSAVED)
    early_positives: Mapping[int, object] = field(default_factory=dict, metadata=codec.UNSAVED)
    """Those of `Live` that this revision has folded in."""

    def get[Kind: Component](self, kind: type[Kind]) -> Kind | None:
        return cast(Kind | None, self.components.get(kind))

    def with_components(self, *components: Component) -> Self:
        """A copy with these components added, or in place of others of their class."""
        added = {type(component): component for component in components}
        return replace(self, components={**self.components, **added})

    @cached_property
    def als(self) -> ImplicitAls:
        """Its vectors are the *tastes* behind diversity, similar items and similar users."""
        return self.get(ImplicitAls) or UNTRAINED_ALS

    @cached_property
    def bias_svd(self) -> BiasSvd | None:
        """It predicts ratings. None where training saw no ratings."""
        return self.get(BiasSvd)

    @cached_property
    def content(self) -> Content:
        """It holds the items' terms, which tags and new items are matched by."""
        return self.get(Content) or Content()

    def fold_in(self, users: UserBatch) -> Floats:
        """Each user's vector: those of the components, side by side."""
        return np.hstack([self.components[kind].fold_in(users) for kind in self._user_columns])

    def user_part(self, kind: type[Component], vectors: Floats) -> Floats:
        """One component's columns of one or many users' vectors."""
        return vectors[..., self._user_columns[kind]]

    def affinities(self, interests: Array) -> Floats:
        return affinities_on(self.bias_svd.scale if self.bias_svd else None, interests)

    def is_new(self, items: Codes) -> Mask:
        """Whether each item had no positive interaction at training."""
        return _is_new(frozen(self.popularity), items)

    def has_new(self, items: Codes) -> bool:
        return bool(np.count_nonzero(self.is_new(items)))

    def to_arrays(self) -> dict[str, Array]:
        """The trained parameters, under the names that they have in a model's file."""
        arrays = codec.flatten(self)
        for component in self.components.values():
            arrays |= codec.flatten(component, f"{component.name}.")
        return codec.to_stored_names(arrays)

    @classmethod
    def from_arrays(cls, version: str | None, arrays: Mapping[str, Array]) -> Self:
        """The inverse of `to_arrays`. Raises `TypeError` if some arrays are missing."""
        arrays = codec.from_stored_names(arrays)
        names = {path.partition(".")[0] for path in arrays}
        components = {
            kind: codec.assemble(kind, arrays, f"{kind.name}.")
            for kind in COMPONENTS
            if kind.name in names
        }
        if not components.keys() >= NO_MODEL.components.keys():
            raise TypeError("a component that every model has is missing")
        return replace(codec.assemble(cls, arrays), components=components, version=version)

    @cached_property
    def _user_columns(self) -> dict[type[Component], slice]:
        columns, start = {}, 0
        for kind in reversed(COMPONENTS):  # stored vectors have ALS's columns before BiasSVD's
            if (component := self.components.get(kind)) and component.user_width:
                columns[kind] = slice(start, start + component.user_width)
                start += component.user_width
        return columns


def affinities_on(scale: Scale | None, interests: Array) -> Floats:
    """The affinity of each interest. With no rating scale, every rating counts as 1."""
    if scale is None:
        return affinities(interests, 0.0, np.inf)
    return affinities(interests, scale.mean, scale.deviation)


@kernel
def _is_new(popularity: Floats, items: Codes) -> Mask:
    return np.array([not (0 <= item < len(popularity) and popularity[item] > 0) for item in items])


NO_MODEL = Model(np.zeros(0, np.float32)).with_components(UNTRAINED_ALS, Content())
"""Serves until the first training."""
