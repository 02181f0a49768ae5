"""The two steps from a data set to a model: validate on a sample, then fit on every record."""

from dataclasses import replace
from typing import NamedTuple

from foldin.core.model.content import Content
from foldin.core.model.ranker import Ranker
from foldin.core.numeric.arrays import Floats, frozen
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.dataset import AnyDataset, sample_on_driver
from foldin.trainer.models.components import Fitted, fit_components
from foldin.trainer.models.content import describe_items
from foldin.trainer.ranker.network import fit_ranker
from foldin.trainer.validation.metrics import Metrics
from foldin.trainer.validation.run import validation_run


class Validation(NamedTuple):
    """What was learned and measured on held-out records."""

    ranker: Ranker | None
    calibration: Floats
    metrics: Metrics
    content: Content
    """The items' terms, which the final fit uses again."""


def validate(dataset: AnyDataset, settings: TrainingSettings) -> Validation:
    """Learn the ranker and the calibration from held-out records, and measure quality."""
    content = describe_items(dataset.catalogue)
    run = validation_run(sample_on_driver(dataset, settings.seed), settings, content)
    return Validation(fit_ranker(run.groups, settings.seed), run.calibration, run.metrics, content)


def fit(dataset: AnyDataset, settings: TrainingSettings, validation: Validation) -> Fitted:
    """Fit the components on all records, and add what validation learned."""
    model, curve = fit_components(dataset, settings, validation.content)
    if svd := model.bias_svd:
        model = model.with_components(replace(svd, calibration=frozen(validation.calibration)))
    return Fitted(replace(model, ranker=validation.ranker), curve)


def fit_model(dataset: AnyDataset, settings: TrainingSettings) -> Fitted:
    """Both steps, for a model that will not be published."""
    return fit(dataset, settings, validate(dataset, settings))
