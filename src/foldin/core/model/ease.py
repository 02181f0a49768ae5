"""EASE (Steck, 2019): a linear item-to-item model."""

from foldin.core.model.component import Component
from foldin.core.model.neighbours import Neighbours


class Ease(Neighbours, Component):
    """Each item's largest weights. They say what it predicts that other items do not."""

    name = "ease"
