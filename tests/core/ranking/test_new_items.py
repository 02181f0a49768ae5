import numpy as np

from foldin.core.live.live import Live
from foldin.core.model.model import NO_MODEL
from foldin.core.model.profile import seed_profile
from foldin.core.ranking.new_items import with_new_items
from foldin.sample import GENRES, films_of
from tests.worlds import TYPES, World


def fan_of(genre, rating=5):
    return [(film, rating) for film in films_of(genre, 6)]


def test_a_new_item_finds_its_audience_by_its_attributes(films):
    for genre in GENRES:
        films.put(f"new {genre}", genres=[genre])
    new = films.codes([f"new {genre}" for genre in GENRES])
    for genre in GENRES:
        assert films.top(fan_of(genre), k=1, candidates=new) == [f"new {genre}"]


def test_a_new_item_with_no_attributes_is_folded_in_from_its_first_ratings(films):
    for genre in ("Horror", "Romance"):
        films.put(f"new {genre}")
        for _ in range(4):
            films.write([*fan_of(genre), (f"new {genre}", "click")])
    new = films.codes(["new Horror", "new Romance"])
    for genre in ("Horror", "Romance"):
        assert films.top(fan_of(genre), k=1, candidates=new) == [f"new {genre}"]
        seeds = seed_profile(films.model, films.codes([f"new {genre}"]), TYPES)
        assert films.share_of(genre, films.top(strategy="taste", seeds=seeds)) >= 0.7


def test_a_new_items_first_ratings_move_its_predicted_rating(films):
    for item_id, rating in (("hit", 5), ("flop", 1)):
        films.put(item_id)
        for genre in GENRES:
            films.write([*fan_of(genre, 3.5), (item_id, rating)])
    hit, unknown, flop = films.predict([], ["hit", "never heard of", "flop"])
    assert hit - 0.4 > unknown > flop + 0.4


def test_a_profile_is_made_again_only_if_its_items_can_have_moved(films):
    films.put("new")
    old, touching = films.profile(fan_of("Crime")), films.profile([("new", 5)])
    assert with_new_items(films.model, films.live) is films.model
    films.put("new", genres=["Crime"])
    assert old.fits(films.model)
    assert not touching.fits(films.model)


def test_changed_attributes_count_for_an_item_that_the_model_knows(films):
    films.put("film-1", title="Zebra Crossing", genres=["Zoology"])
    films.put("film-2", title="Zebra Herds", genres=["Zoology"])
    seeds = seed_profile(films.model, films.codes(["film-1"]), TYPES)
    assert films.top(strategy="content", seeds=seeds, k=1) == ["film-2"]


def test_words_and_embeddings_give_personal_lists_with_no_model_at_all():
    feed = World(NO_MODEL, Live())
    random = np.random.default_rng(0)
    for topic, centre in enumerate(random.standard_normal((3, 16))):
        for n in range(4):
            feed.put(f"vector {topic} {n}", embedding=(centre + random.normal(0, 0.2, 16)).tolist())
            feed.put(f"words {topic} {n}", title=f"Topic{topic} story{topic}{n}")
    for kind in ("vector", "words"):
        page = feed.page([(f"{kind} 1 0", "click")], k=3)
        assert page.strategy == "personalized"
        assert sorted(feed.ids(page.items)) == [f"{kind} 1 {n}" for n in (1, 2, 3)]
