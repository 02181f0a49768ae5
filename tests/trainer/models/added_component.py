"""A program that adds a component, with nothing but its three modules and its place in the list.

Users choose items in the order of their codes, and the component points at the item after a
user's last. The program prints what became of it.
"""

import json
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from foldin.core.model import model
from foldin.core.model.component import Component


@dataclass(frozen=True, eq=False)
class Successor(Component):
    name = "successor"
    user_width = 1

    step: int

    def fold_in(self, users):
        return np.array([[row["item"][-1] if len(row) else 0] for row in rows(users)], np.float32)


def rows(users):
    return (users.histories[row] for row in range(len(users.histories)))


def fit(training):
    steps = np.diff(training.dataset.partitions.collect()[0].records["item"])
    return Successor(int(np.median(steps)))


class Signals:
    """Stands in for a module. It is asked for `SIGNAL` while the signals' package loads."""

    __spec__ = None

    @property
    def SIGNAL(self):  # noqa: N802
        from foldin.core.ranking.signals.base import Scorer, Signal

        class NextItem(Scorer):
            def __init__(self, context):
                last = context.model.user_part(Successor, context.profile.vector)[0]
                self.item = int(last) + context.model.get(Successor).step

            def features(self, items, out):
                out[0] = items == self.item

        return Signal(("is_next",), NextItem, reason="history")


model.COMPONENTS += (Successor,)
sys.modules["foldin.core.ranking.signals.successor"] = Signals()
sys.modules["foldin.trainer.models.successor"] = SimpleNamespace(fit=fit, __spec__=None)

from foldin.core.settings import TrainingSettings  # noqa: E402
from foldin.trainer.fitting import fit_model  # noqa: E402
from tests.worlds import World, dataset_of  # noqa: E402

histories = {
    f"user-{user}": [(f"item-{user % 50 + n}", "click", 10 * user + n) for n in range(8)]
    for user in range(700)
}
dataset = dataset_of(histories)
stored = fit_model(dataset, TrainingSettings()).model.to_arrays()
world = World.of(model.Model.from_arrays("v1", stored), dataset)
ranker, history = world.model.ranker, [("item-20", "click", 1), ("item-21", "click", 2)]
result = {
    "stored": stored["successor.step"].item(),
    "vector": world.model.user_part(Successor, world.profile(history).vector).tolist(),
    "weight": float(ranker.linear[ranker.names == "is_next"][0]),
    "first": world.top(history)[0],
}
print(json.dumps(result))
