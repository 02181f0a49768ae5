from dataclasses import replace

import numpy as np
import pytest

from foldin.core.data.user import User
from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings, TrainingSettings
from foldin.core.store.opening import open_store
from foldin.core.store.replica import Replica
from foldin.core.store.writer import StoreWriter
from foldin.trainer.data.store_partitions import load_dataset
from foldin.trainer.evaluate.evaluation import evaluate, split_records
from foldin.trainer.pipeline import train
from foldin.trainer.validation.metrics import diversity, mean_by_user, ndcg, standard_error
from tests.worlds import dataset_of


def test_metrics_match_figures_worked_by_hand():
    assert ndcg(np.array([False, True, True]), 2, 3) == pytest.approx(1.13093 / 1.63093, abs=1e-5)
    assert ndcg(np.array([True]), 50, 1) == 1
    assert diversity(np.array([[1, 0], [1, 0], [0, 1]])) == pytest.approx(2 / 3)
    assert mean_by_user([7, 7, 7, 2], [0, 0, 0, 1])[0] == 0.5


def test_repeating_a_users_values_does_not_shrink_the_standard_error():
    users, values = np.arange(4), np.array([0.0, 1, 1, 4])
    usual = values.std(ddof=1) / 2
    assert standard_error(users, values, np.ones(4)) == pytest.approx(usual)
    assert standard_error(users.repeat(9), values.repeat(9), np.ones(36)) == pytest.approx(usual)


def test_foldin_beats_both_baselines_on_planted_tastes(film_records):
    summary = evaluate(dataset_of(*film_records), TrainingSettings()).summary()
    assert set(summary) == {"all", "new", "light", "heavy"}
    own, popular, biases = summary["all"].values()
    assert own["ndcg"] > 1.5 * popular["ndcg"]
    assert own["coverage"] > popular["coverage"]
    assert own["serendipity"] > popular["serendipity"] == 0
    assert own["mae"] < own["rmse"] < 0.9 * biases["rmse"]
    assert 0 < own["ndcg_error"] < own["ndcg"] / 5
    if_independent_and_normal = own["rmse"] / np.sqrt(2 * own["ratings"])
    assert 0.7 < own["rmse_error"] / if_independent_and_normal < 2


@pytest.mark.parametrize("split", ["time", "user", "random"])
def test_noise_cannot_be_predicted_so_nothing_leaks(split):
    random = np.random.default_rng(0)
    histories = {
        f"u{user}": [
            (f"i{item}", random.normal(), int(random.integers(1, 10**6)))
            for item in random.choice(200, 15, replace=False)
        ]
        for user in range(200)
    }
    own = evaluate(dataset_of(histories), TrainingSettings(), split).summary()["all"]["foldin"]
    assert own["rmse"] > 0.93
    assert own["recall"] < 2 * 10 / 185


def test_a_split_by_time_holds_out_nothing_older_than_what_it_keeps(film_records):
    dataset = dataset_of(*film_records)
    holdout = split_records(dataset, "time", seed=0)
    held = dataset.records["time"][holdout.newest]
    assert holdout.past.records["time"].max() <= held[0]
    assert (np.diff(held) >= 0).all()


def test_data_with_no_time_is_split_per_user_unless_time_is_asked_for():
    dataset = dataset_of({f"u{n}": [(f"i{n + m}", "like") for m in range(6)] for n in range(9)})
    assert evaluate(dataset, TrainingSettings()).split == "user"
    with pytest.raises(InvalidInput, match="no timestamp"):
        evaluate(dataset, TrainingSettings(), "time")
    with pytest.raises(InvalidInput, match="too few"):
        evaluate(dataset_of({}), TrainingSettings())


def test_the_lists_that_are_measured_are_those_that_the_service_gives(trained_folder, serve):
    settings = Settings(store=trained_folder)
    dataset = load_dataset(settings)
    evaluation = evaluate(dataset, TrainingSettings(), "user")

    def cut_to(records):
        return lambda user: User(replace(user.history, records=records), user.attributes)

    past = evaluation.holdout.past.histories
    with open_store(settings) as store:
        edits = {user_id: cut_to(past[row]) for row, user_id in enumerate(dataset.user_ids)}
        StoreWriter(Replica(store), settings.types).edit_users(edits, to_feed=False)
        train(store, settings, TrainingSettings())
    client = serve(trained_folder).http
    measured = [outcome for outcome in evaluation.outcomes if outcome.lists]
    assert len(measured) > 200
    for outcome in measured:
        reply = client.get(f"/v1/users/{dataset.user_ids[outcome.user]}/recommendations").json()
        served = [item["item_id"] for item in reply["items"]]
        assert served == dataset.catalogue.decode(outcome.lists["foldin"])
