import csv
import time
from collections import Counter, defaultdict
from statistics import fmean

from foldin.sample import write_sample


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_seed_decides_the_sample(tmp_path):
    first, again, other = (
        write_sample(tmp_path / name, users=20, items=30, seed=seed, end=1_700_000_000)
        for name, seed in [("first", 1), ("again", 1), ("other", 2)]
    )
    assert rows(first.ratings) == rows(again.ratings) != rows(other.ratings)
    assert rows(first.items) == rows(again.items)


def test_every_film_has_its_own_title_and_is_labelled_synthetic(tmp_path):
    films = rows(write_sample(tmp_path, users=1, items=600).items)
    assert len({film["title"] for film in films}) == 600
    assert {film["synthetic"] for film in films} == {"true"}


def test_every_user_rates_a_film_at_most_once_and_in_the_past(tmp_path):
    ratings = rows(write_sample(tmp_path, users=50, items=10).ratings)
    assert len({row["user_id"] for row in ratings}) == 50
    assert len({(row["user_id"], row["item_id"]) for row in ratings}) == len(ratings)
    assert max(int(row["timestamp"]) for row in ratings) <= time.time()


def test_people_rate_the_genre_that_they_watch_most_above_the_rest(tmp_path):
    sample = write_sample(tmp_path, users=100)
    genre = {film["item_id"]: film["genres"].split("|")[0] for film in rows(sample.items)}
    histories = defaultdict(list)
    for row in rows(sample.ratings):
        histories[row["user_id"]].append((genre[row["item_id"]], float(row["rating"])))
    stars = defaultdict(list)
    for history in histories.values():
        [(favourite, _)] = Counter(name for name, _ in history).most_common(1)
        for name, rating in history:
            stars[name == favourite].append(rating)
    assert fmean(stars[True]) > fmean(stars[False]) + 0.4
