"""BiasSVD's signal: how well the user would rate each item."""

from functools import partial

from foldin.core.model.bias_svd import BiasSvd, as_query
from foldin.core.numeric.arrays import Codes, Floats, Mask
from foldin.core.ranking.signals.base import SILENT, Context, Scorer, Signal


class PreferenceScorer(Scorer):
    """p·q + slope b_item: the part of the predicted rating that differs between items."""

    def __init__(self, svd: BiasSvd, user: Floats) -> None:
        self._svd, self._user = svd, user

    def retrieve(self, eligible: Mask, count: int) -> Codes:
        return self._svd.item_means.search(as_query(self._user), eligible, count, exact=True)

    def features(self, items: Codes, out: Floats) -> None:
        out[0] = self._svd.item_means.dot(items, as_query(self._user))


class RatingScorer(PreferenceScorer):
    """The predicted rating, not clipped to the scale, so that the top items keep their order."""

    def features(self, items: Codes, out: Floats) -> None:
        out[0] = self._svd.ratings(self._svd.predict(self._user, items), clipped=False)


def _bind(scorer: type[PreferenceScorer], context: Context) -> Scorer:
    model, _, profile = context
    if model.bias_svd is None:
        return SILENT
    return scorer(model.bias_svd, model.user_part(BiasSvd, profile.vector))


SIGNAL = Signal(
    ("rating",), partial(_bind, PreferenceScorer), reason="rating", default_weights={"rating": 0.5}
)
PREDICTED_RATING = Signal(("predicted_rating",), partial(_bind, RatingScorer), 200, "rating")
