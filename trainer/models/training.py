"""What a component's `fit` is given."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from foldin.core.model.bias_svd import Scale
from foldin.core.model.content import Content
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.dataset import AnyDataset
from foldin.trainer.models.interactions import InteractionMatrix, interactions_of
from foldin.trainer.models.scale import rating_scale


class Epoch(NamedTuple):
    training_rmse: float
    validation_rmse: float | None  # None when there are too few ratings to hold some out


@dataclass(eq=False)
class Training:
    """The data and the settings of one fit, and what several components derive from them."""

    dataset: AnyDataset
    settings: TrainingSettings
    content: Content
    """The items' terms."""
    curve: list[Epoch] = field(default_factory=list)
    """SGD's learning curve, which BiasSVD's fit leaves here."""

    @cached_property
    def scale(self) -> Scale | None:
        """None where there are no ratings."""
        return rating_scale(self.dataset.partitions, self.settings.seed)

    @cached_property
    def interactions(self) -> InteractionMatrix:
        return interactions_of(self.dataset, self.scale, self.settings.min_count)
