"""Predicting one user's ratings of given items at given times."""

from foldin.core.data.event_types import RATING, EventTypes
from foldin.core.data.interests import interests_of, touched_items
from foldin.core.data.user import User
from foldin.core.model.bias_svd import BiasSvd, RawPrediction
from foldin.core.model.model import Model
from foldin.core.numeric.arrays import Array, Codes, Longs
from foldin.core.numeric.rows import Rows


def predict(
    model: Model, user: User, types: EventTypes, items: Codes, times: Longs
) -> Array | None:
    """The predicted ratings, or None if the model was trained on no ratings."""
    svd = model.bias_svd
    return svd.ratings(raw_predictions(svd, user, types, items, times)) if svd else None


def raw_predictions(
    svd: BiasSvd, user: User, types: EventTypes, items: Codes, times: Longs
) -> RawPrediction:
    """The predictions before calibration."""
    records = user.history.records
    touched = touched_items(interests_of(Rows.single(records), types))
    return svd.predict_at(records[records["kind"] == RATING], touched.entries, items, times)
