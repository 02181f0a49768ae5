"""Signals from the rating head."""

from foldin.core.model.bias_svd import BiasSvd, as_query
from foldin.core.numeric.arrays import Codes, Floats, Mask
from foldin.core.ranking.signals.base import SILENT, Context, Scorer, Signal


class Appeal(Scorer):
    """p·q + slope b_item: how much more than other items the user would like each."""

    def __init__(self, head: BiasSvd, user: Floats) -> None:
        self._head, self._user = head, user

    def best(self, eligible: Mask, count: int) -> Codes:
        return self._head.item_means.search(as_query(self._user), eligible, count, everywhere=True)

    def score(self, items: Codes, out: Floats) -> None:
        out[0] = self._head.item_means.dot(items, as_query(self._user))


class Predicted(Appeal):
    """The rating itself, not yet clipped to the scale, so that the top ones keep their order."""

    def score(self, items: Codes, out: Floats) -> None:
        head = self._head
        out[0] = head.ratings(head.guess(self._user, items), clipped=False)


def _appeal(context: Context) -> Scorer:
    head = context.model.bias_svd
    return Appeal(head, context.profile.vectors.rating) if head else SILENT


def _predicted(context: Context) -> Scorer:
    head = context.model.bias_svd
    return Predicted(head, context.profile.vectors.rating) if head else SILENT


RATING = Signal(("rating",), _appeal, 0, "rating")
PREDICTED_RATING = Signal(("predicted_rating",), _predicted, 200, "rating")
