"""The active model's vectors as Parquet, for use as features elsewhere."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from foldin.core.data.user import User
from foldin.core.model.bias_svd import BIAS, BiasSvd
from foldin.core.model.implicit_als import ImplicitAls
from foldin.core.model.model import Model
from foldin.core.model.profile import fold_in
from foldin.core.numeric.arrays import Floats
from foldin.core.registry.registry import Registry
from foldin.core.settings import Settings
from foldin.core.store.base import StoredUser
from foldin.core.store.replica import Replica

ITEM_FACTORS, USER_FACTORS = "item_factors.parquet", "user_factors.parquet"


def export_factors(replica: Replica, settings: Settings, folder: Path) -> str | None:
    """Write the items' and the users' factors. Returns the version, or None with no model."""
    registry = Registry(replica.store, settings)
    version = registry.state().active
    if version is None:
        return None
    model = Model.from_arrays(version, registry.load(version)[1])
    replica.sync_catalogue()
    present = replica.live.catalogue.present()[: len(model.als.item_factors)]
    codes = np.flatnonzero(present).astype(np.int32)
    items = {
        "item_id": replica.live.catalogue.decode(codes),
        "picking_factors": _lists(model.als.item_factors.take(codes)),
    }
    if model.bias_svd:
        scale = model.bias_svd.scale
        means = model.bias_svd.item_means.take(codes)
        items |= _rating_columns(np.hstack([means, means[:, -1:]]), scale.deviation, scale.mean)
    _write(folder / ITEM_FACTORS, iter([pa.table(items)]))
    pages = (page for page in replica.store.scan_users() if page)
    _write(folder / USER_FACTORS, (_user_table(model, settings, page) for page in pages))
    return version


def _user_table(model: Model, settings: Settings, page: list[StoredUser]) -> pa.Table:
    vectors = np.array(
        [
            fold_in(model, User.unpack(user.document), settings.types, published=user.vector).vector
            for user in page
        ]
    )
    columns = {
        "user_id": [user.user_id for user in page],
        "picking_factors": _lists(model.user_part(ImplicitAls, vectors)[:, : model.als.size]),
    }
    if model.bias_svd:
        rows = model.user_part(BiasSvd, vectors)[:, : BIAS + 1]
        rows[:, -2] -= 1  # what the slope adds to the item's bias is one more factor
        columns |= _rating_columns(rows, model.bias_svd.scale.deviation)
    return pa.table(columns)


def _rating_columns(rows: Floats, deviation: float, mean: float = 0) -> dict[str, pa.Array]:
    """(factors, bias) on the ratings' own scale: a rating is both biases plus the inner product."""
    return {
        "rating_factors": _lists(rows[:, :-1] * deviation**0.5),
        "rating_bias": pa.array(rows[:, -1] * deviation + mean),
    }


def _lists(rows: Floats) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])


def _write(path: Path, tables: Iterator[pa.Table]) -> None:
    if (first := next(tables, None)) is not None:
        with path.open("wb") as file, pq.ParquetWriter(file, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)
