"""Fits all the components of a model."""

from importlib import import_module
from typing import NamedTuple

from foldin.core.model.content import Content
from foldin.core.model.model import COMPONENTS, Model
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.dataset import AnyDataset
from foldin.trainer.data.sweep import with_one_blas_thread
from foldin.trainer.models.content import describe_items
from foldin.trainer.models.training import Epoch, Training

# Imported now, because a limit on threads reaches only the libraries that are already loaded.
_FITS = [import_module(f"{__package__}.{kind.name}").fit for kind in COMPONENTS]


class Fitted(NamedTuple):
    model: Model
    curve: list[Epoch]


@with_one_blas_thread
def fit_components(
    dataset: AnyDataset, settings: TrainingSettings, content: Content | None = None
) -> Fitted:
    """A model with no ranker yet. `content` spares tokenising the items again."""
    training = Training(dataset, settings, content or describe_items(dataset.catalogue))
    fitted = [fit(training) for fit in _FITS]
    model = Model(training.interactions.popularity).with_components(*filter(None, fitted))
    # As if loaded from a file: its arrays are read-only, so kernels compile for one kind only.
    return Fitted(Model.from_arrays(None, model.to_arrays()), training.curve)
