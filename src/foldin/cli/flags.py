"""The flags that several commands share, and the checks on them."""

from contextlib import suppress
from typing import Annotated

import typer

from foldin.core.errors import InvalidInput
lazy from foldin.core.data.durations import parse_duration
lazy from foldin.core.settings import Settings
lazy from foldin.core.store.opening import store_folder

StoreFlag = Annotated[str | None, typer.Option(help="A folder, or a redis:// URL.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

SolverFlag = Annotated[str | None, typer.Option(help="SGD's inner step: auto, numpy or numba.")]
Factors = Annotated[int | None, typer.Option(help="BiasSVD's factors.")]
Refine = Annotated[int | None, typer.Option(help="Bayesian sweeps after SGD; 0 keeps SGD's fit.")]
Epochs = Annotated[int | None, typer.Option(help="The most that SGD may take.")]
LearningRate = Annotated[float | None, typer.Option(help="Of SGD's first epoch.")]
Regularization = Annotated[float | None, typer.Option(help="SGD's λ.")]
PickingFactors = Annotated[int | None, typer.Option(help="Implicit ALS's factors.")]
Confidence = Annotated[
    float | None, typer.Option(help="Implicit ALS's weight on a positive interaction.")
]
MinCount = Annotated[
    int | None, typer.Option(help="Items with fewer positive interactions count as new.")
]
Seed = Annotated[int | None, typer.Option(help="The same records and seed give the same model.")]


def existing_store_settings(store: str | None) -> Settings:
    """Loads the settings, and refuses a folder with no store, where opening would create one."""
    settings = Settings.load(store=store)
    with suppress(PermissionError):  # opening the store explains that
        if (folder := store_folder(settings)) and not (folder / "foldin.sqlite").is_file():
            raise InvalidInput(
                f"there is no store in {folder}: run `foldin import`, or name another --store"
            )
    return settings


def parse_seconds(flag: str, duration: str) -> float:
    try:
        return parse_duration(duration).total_seconds()
    except InvalidInput as error:
        raise InvalidInput(f"{flag}: {error}") from None
