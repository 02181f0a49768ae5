import numpy as np
import pytest

from foldin.core.model.model import Model
from foldin.core.ranking.warm_up import warming_up
from foldin.core.registry.model_file import check_finite
from foldin.core.settings import TrainingSettings
from foldin.sample import GENRES
from foldin.trainer.fitting import fit_model, validate
from foldin.trainer.models.components import fit_components
from tests.worlds import TYPES, World, dataset_of

DEFAULTS = TrainingSettings()


def world_of(dataset, settings=DEFAULTS, fit=fit_model):
    return World.of(fit(dataset, settings).model, dataset)


def rmse(world, histories, users):
    """Of every fifth rating, from the others."""
    errors = []
    for user in users:
        known = [entry for n, entry in enumerate(histories[user]) if n % 5]
        items, ratings, times = zip(*histories[user][::5], strict=True)
        errors += list(world.predict(known, items, times) - ratings)
    return np.sqrt(np.mean(np.square(errors)))


def without_fifths(histories):
    return {user: [e for n, e in enumerate(each) if n % 5] for user, each in histories.items()}


def test_users_who_arrive_after_training_are_predicted_as_well_as_those_in_it(film_records):
    histories, _ = film_records
    late, known = sorted(histories)[::6], without_fifths(histories)
    early = {user: entries for user, entries in known.items() if user not in late}
    items = {key: {} for key in film_records[1]}
    inside, outside = (
        world_of(dataset_of(each, items), fit=fit_components) for each in (known, early)
    )
    assert rmse(outside, histories, late) < 1.02 * rmse(inside, histories, late)


def test_refining_beats_sgd_alone_and_comes_near_the_planted_noise(film_records):
    histories, _ = film_records
    dataset = dataset_of(without_fifths(histories), {key: {} for key in film_records[1]})
    plain, refined = (
        world_of(dataset, TrainingSettings(refine=n), fit_components) for n in (0, 12)
    )
    assert rmse(refined, histories, histories) < min(rmse(plain, histories, histories), 0.63)


def test_a_mood_lifts_the_ratings_of_its_own_session_only():
    random = np.random.default_rng(0)

    def session(day, items, mood):
        return [
            (f"i{item}", 5 + mood + random.normal(0, 0.5), day * 86_400 + n)
            for n, item in enumerate(items)
        ]

    histories = {
        f"u{user}": [
            entry
            for day, items in enumerate(random.permutation(60).reshape(-1, 10)[:3], 1)
            for entry in session(30 * day, items, random.normal())
        ]
        for user in range(150)
    }
    world = world_of(dataset_of(histories), fit=fit_components)
    history = session(10, range(10), 1.5) + session(50, range(10, 20), -1.5)
    good_day, bad_day = world.predict(history, ["i30", "i30"], [10 * 86_400 + 20, 50 * 86_400 + 20])
    assert good_day - bad_day > 2


def test_attributes_are_priors_for_items_that_nobody_has_rated(film_records):
    histories, items = film_records
    unrated = {f"unrated {genre}": {"genres": [genre]} for genre in GENRES}
    world = world_of(dataset_of(histories, items | unrated), fit=fit_components)
    horror = [(id_, 5) for id_ in items if items[id_]["genres"] == ["Horror"]][:8]
    comedy = [(id_, 1) for id_ in items if items[id_]["genres"] == ["Comedy"]][:8]
    assert world.top(horror, k=1, candidates=world.codes(unrated)) == ["unrated Horror"]
    loved, loathed = world.predict(comedy + horror, ["unrated Horror", "unrated Comedy"])
    assert loved > loathed + 0.5


def test_a_users_attributes_set_where_their_list_starts():
    random = np.random.default_rng(0)
    users = {
        f"u{n}": {"region": "NS"[n % 2], "age": int(random.integers(18, 70))} for n in range(400)
    }
    histories = {
        user: [
            (f"{about['region']}{item}", "click") for item in random.choice(40, 8, replace=False)
        ]
        for user, about in users.items()
    }
    world = world_of(dataset_of(histories, users=users))
    for region in "NS":
        top = world.top(profile=world.profile(attributes={"region": region, "age": 30}))
        assert [item[0] for item in top] == [region] * 10


def test_repeats_are_learned_where_users_come_back_for_them():
    random = np.random.default_rng(0)
    histories = {}
    for user in range(300):
        staples, visits = random.choice(100, 3), random.integers(5, 25)
        bought = np.where(
            random.random(visits) < 0.6, random.choice(staples, visits), random.choice(100, visits)
        )
        histories[f"u{user}"] = [
            (f"i{item}", "purchase", 1 + n * 10_000 + user) for n, item in enumerate(bought)
        ]
    world = world_of(dataset_of(histories))
    assert world.model.ranker is not None
    history = [
        (item, "purchase", n + 1) for n, item in enumerate(["i1", "i2", "i1", "i3", "i4", "i5"])
    ]
    assert world.top(history, seen="only")[0] == world.top(history, seen="include")[0] == "i1"
    assert "i1" not in world.top(history)


def test_the_same_records_and_seed_give_the_same_model(film_records, films, monkeypatch):
    monkeypatch.setattr("foldin.core.numeric.parallel.max_threads", 3)
    again = fit_model(dataset_of(*film_records), DEFAULTS).model.to_arrays()
    first = films.model.to_arrays()
    assert first.keys() == again.keys() == Model.from_arrays(None, again).to_arrays().keys()
    for name in first:
        np.testing.assert_array_equal(first[name], again[name], err_msg=name)


def test_one_wild_rating_does_not_change_what_others_are_told(film_records):
    histories, items = film_records
    wild = histories | {"wild": [("film-1", 1e9, 1)]}
    tame, upset = (
        world_of(dataset_of(each, items), fit=fit_components) for each in (histories, wild)
    )
    np.testing.assert_allclose(
        upset.predict([], list(items)), tame.predict([], list(items)), atol=0.15
    )


ODD_DATA = {
    "one rating": {"u": [("a", 4)]},
    "one user": {"u": [(f"i{n}", n % 5, n + 1) for n in range(40)]},
    "one item": {f"u{n}": [("a", n % 5, n + 1)] for n in range(40)},
    "equal ratings": {f"u{n}": [(f"i{(n + m) % 9}", 0.1) for m in range(6)] for n in range(40)},
    "only likes": {
        f"u{n}": [(f"i{(n * m) % 9}", "like", m + 1) for m in range(6)] for n in range(40)
    },
    "only dislikes": {f"u{n}": [(f"i{n % 7}", "dislike")] for n in range(40)},
    "only impressions": {f"u{n}": [(f"i{n % 7}", "impression", 5)] for n in range(40)},
    "huge scale": {
        f"u{n}": [(f"i{(n + m) % 9}", (n * m % 7) * 1e12) for m in range(6)] for n in range(40)
    },
}


@pytest.mark.parametrize("histories", ODD_DATA.values(), ids=ODD_DATA)
@pytest.mark.parametrize("attributes", [{}, {"kind": "same"}], ids=["bare", "described"])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_tiny_and_odd_data_trains_and_serves(histories, attributes):
    items = {entry[0]: attributes for each in histories.values() for entry in each} | {"spare": {}}
    world = world_of(dataset_of(histories, items, dict.fromkeys(histories, attributes)))
    check_finite(world.model.to_arrays())
    list(warming_up(world.model, TYPES))
    page = world.page(next(iter(histories.values())), seen="include", k=100, explain=True)
    assert len(page.items) == len(items)
    assert np.isfinite(page.scores).all()
    assert world.model.ranker is None


def test_one_wild_rating_does_not_spoil_the_metrics_that_the_gate_reads(film_records):
    histories = dict(list(film_records[0].items())[:100]) | {
        "wild": [("film-1", -9e8, 1_700_000_001)]
    }
    assert validate(dataset_of(histories), DEFAULTS).metrics["rmse"] < 1
