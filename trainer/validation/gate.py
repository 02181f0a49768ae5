"""The quality gate, which keeps a clearly worse model from serving."""

from foldin.core.data.records import DAY, now
from foldin.core.registry.registry import Version
from foldin.trainer.validation.metrics import Metrics

_TOLERANCE = {"ndcg": 0.25, "rmse": 0.05}
_STANDARD_ERRORS = 3
_SAME_DATA = 0.1
_RECENT_FOR = DAY


def objection(metrics: Metrics, records: int, serving: Version | None) -> str | None:
    """Why the model must not serve, or None.

    It must be worse than a baseline or the serving version by both a share and three standard
    errors.
    """
    rivals = {
        "the popularity baseline": {"ndcg": metrics.get("baseline_ndcg")},
        "the bias-only baseline": {"rmse": metrics.get("baseline_rmse")},
    }
    if serving and _is_comparable(serving, records):
        rivals[f"{serving.name}, which is serving"] = serving.info["metrics"]
    elif serving:  # good lists from today's data are worth more than a stale model's ratings
        del rivals["the bias-only baseline"]
    for rival, figures in rivals.items():
        for name, tolerance in _TOLERANCE.items():
            own, theirs = metrics.get(name), figures.get(name)
            if own is None or theirs is None:
                continue
            gap = theirs - own if name == "ndcg" else own - theirs
            if gap > max(tolerance * theirs, _STANDARD_ERRORS * metrics[f"{name}_error"]):
                return f"its {name.upper()} is {own:.4f}, against {theirs:.4f} for {rival}"
    return None


def _is_comparable(serving: Version, records: int) -> bool:
    """Whether the serving version is recent and had about the same data. If not, it gives way."""
    moved = abs(records - serving.info["records"]) > _SAME_DATA * records
    return not moved and now() - serving.created_at < _RECENT_FOR
