"""Fits a whole model: the ranker in a rehearsal, then the heads on every record."""

from dataclasses import replace
from typing import NamedTuple

from core.arrays import frozen
from core.model.model import Model
from core.settings import TrainingSettings
from trainer.dataset import AnyDataset, sample_here
from trainer.evaluation.metrics import Metrics
from trainer.fit.content import describe_items
from trainer.fit.heads import fit_heads
from trainer.fit.ranker.network import fit_ranker
from trainer.fit.rating.sgd import Epoch
from trainer.fit.rehearsal import rehearse


class Trained(NamedTuple):
    model: Model
    curve: list[Epoch]
    metrics: Metrics


def fit_model(dataset: AnyDataset, settings: TrainingSettings) -> Trained:
    content = describe_items(dataset.catalogue)
    groups, calibration, metrics = rehearse(sample_here(dataset, settings.seed), settings, content)
    ranker = fit_ranker(groups, settings.seed)
    del groups
    model, curve = fit_heads(dataset, settings, content)
    rating = model.rating and replace(model.rating, calibration=frozen(calibration))
    return Trained(replace(model, rating=rating, ranker=ranker), curve, metrics)
