"""Co-occurrence: which items lie close together in users' histories."""

from foldin.core.model.component import Component
from foldin.core.model.neighbours import Neighbours


class Cooccurrence(Neighbours, Component):
    """For each item, those that users most often turn to shortly before or after it."""

    name = "cooccurrence"
