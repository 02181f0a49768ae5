"""Fits a whole model: the ranker in a rehearsal, then the heads on every record."""

from dataclasses import replace
from typing import NamedTuple

from foldin.core.model.model import Model
from foldin.core.numeric.arrays import frozen
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.dataset import AnyDataset, sample_here
from foldin.trainer.models.bias_svd.sgd import Epoch
from foldin.trainer.models.components import fit_components
from foldin.trainer.models.content import describe_items
from foldin.trainer.ranker.network import fit_ranker
from foldin.trainer.validation.metrics import Metrics
from foldin.trainer.validation.run import validate


class Trained(NamedTuple):
    model: Model
    curve: list[Epoch]
    metrics: Metrics


def fit_model(dataset: AnyDataset, settings: TrainingSettings) -> Trained:
    content = describe_items(dataset.catalogue)
    groups, calibration, metrics = validate(sample_here(dataset, settings.seed), settings, content)
    ranker = fit_ranker(groups, settings.seed)
    del groups
    model, curve = fit_components(dataset, settings, content)
    rating = model.bias_svd and replace(model.bias_svd, calibration=frozen(calibration))
    return Trained(replace(model, bias_svd=rating, ranker=ranker), curve, metrics)
