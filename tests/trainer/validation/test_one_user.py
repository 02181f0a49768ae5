"""No single user can move the rating scale, the gate's figures or the ranker."""

import numpy as np
import pytest

from foldin.core.settings import TrainingSettings
from foldin.trainer.fitting import validate
from foldin.trainer.models.scale import rating_scale
from foldin.trainer.validation.metrics import root_mean_square
from foldin.trainer.validation.slices import has_repeats, without_bots
from tests.worlds import dataset_of

LATER = 1_700_000_001


@pytest.fixture(scope="module")
def crowd(film_records):
    return dict(list(film_records[0].items())[:150])


def scale_of(histories):
    return rating_scale(dataset_of(histories).partitions, seed=0)


@pytest.mark.parametrize(("rating", "count"), [(9e8, 200), (-9e8, 20_000), (11, 1), (5.5, 3_000)])
def test_ratings_beyond_everybody_elses_leave_the_scale_as_it_was(crowd, rating, count):
    wild = [(f"film-{n}", rating, LATER) for n in range(count)]
    assert scale_of(crowd | {"wild": wild}) == scale_of(crowd)


def test_a_flood_of_ratings_on_the_scale_hardly_moves_its_mean(crowd):
    flood = [(f"film-{n}", 0.5, LATER) for n in range(20_000)]
    assert scale_of(crowd | {"bot": flood}).mean == pytest.approx(scale_of(crowd).mean, abs=0.2)


def test_a_few_users_set_the_scale_together():
    scale = scale_of({"ada": [("a", 1), ("b", 2)], "bob": [("a", 5)]})
    assert (scale.low, scale.high) == (1, 5)


@pytest.mark.parametrize(("count", "start"), [(1_000, LATER), (20_000, 0)])
def test_validation_is_the_same_with_a_bot_as_without(film_records, count, start):
    crowd = dict(list(film_records[0].items())[:450])
    bot = [(f"film-{n % 300 + 1}", "click", start + n) for n in range(count)]
    items = {f"film-{n}": {} for n in range(1, 321)}
    alone, with_bot = (dataset_of(crowd | more, items) for more in ({}, {"zz-bot": bot}))
    assert without_bots(alone) is alone
    before, after = (validate(each, TrainingSettings()) for each in (alone, with_bot))
    assert after.metrics == before.metrics
    np.testing.assert_array_equal(after.ranker.linear, before.ranker.linear)


def test_one_user_who_repeats_does_not_make_a_site_a_grocers(crowd):
    clicks = [("film-1", "click", time) for time in range(500)]
    assert not has_repeats(dataset_of(crowd | {"ada": clicks}))
    assert has_repeats(dataset_of(crowd | {"ada": clicks, "bob": clicks}))


def test_one_users_errors_stay_within_the_gates_three_standard_errors():
    users, errors = np.repeat(np.arange(50), 20), np.random.default_rng(0).normal(0, 0.8, 1000)
    before, _ = root_mean_square(users, errors, np.ones(1000))
    errors[users == 0] = 4.5
    after, error = root_mean_square(users, errors, np.ones(1000))
    assert 1.05 * before < after < before + 3 * error


@pytest.mark.parametrize(("users", "wild"), [(2, 1), (8, 1), (100, 5)])
def test_wild_raters_move_nothing_in_a_small_crowd_or_as_a_few(crowd, users, wild):
    others = dict(list(crowd.items())[:users])
    rated = [(f"film-{n}", 9e8, LATER) for n in range(200)]
    assert scale_of(others | {f"wild-{n}": rated for n in range(wild)}) == scale_of(others)


def test_where_most_histories_are_very_long_they_are_no_bots(monkeypatch, crowd):
    monkeypatch.setattr("foldin.trainer.validation.slices._LONGEST_HISTORY", 1)
    dataset = dataset_of(crowd | {"brief": [("film-1", 4, 1)]})
    assert without_bots(dataset) is dataset
