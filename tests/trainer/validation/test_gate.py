import pytest

from foldin.core.data.records import DAY, now
from foldin.core.registry.registry import Version
from foldin.trainer.validation.gate import objection

GOOD = {
    "ndcg": 0.2,
    "ndcg_error": 0.005,
    "baseline_ndcg": 0.1,
    "rmse": 0.8,
    "rmse_error": 0.005,
    "baseline_rmse": 0.9,
}


def serving(age=0, records=1000):
    return Version("v1", now() - age, 0, "", {"metrics": GOOD, "records": records})


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"ndcg": 0.05}, "NDCG is 0.0500, against 0.1000 for the popularity baseline"),
        ({"rmse": 1.0}, "RMSE is 1.0000, against 0.9000 for the bias-only baseline"),
        ({"ndcg": 0.12}, "against 0.2000 for v1"),
        ({"rmse": 0.88}, "against 0.8000 for v1"),
    ],
)
def test_a_clearly_worse_model_is_held_back_with_the_figures(change, named):
    assert named in objection(GOOD | change, 1000, serving())


@pytest.mark.parametrize(
    "metrics", [GOOD, {}, GOOD | {"ndcg": 0.17}, GOOD | {"ndcg": 0.01, "ndcg_error": 0.1}]
)
def test_a_small_or_uncertain_loss_passes(metrics):
    assert objection(metrics, 1000, serving()) is None


@pytest.mark.parametrize("stale", [serving(age=2 * DAY), serving(records=800)])
def test_an_old_model_or_one_from_other_data_cannot_hold_its_place(stale):
    assert objection(GOOD | {"ndcg": 0.12, "rmse": 1.0}, 1000, stale) is None
    assert "popularity" in objection(GOOD | {"ndcg": 0.05}, 1000, stale)
