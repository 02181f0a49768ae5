"""Synthetic sample data: invented films, rated by invented people whose tastes are planted.

Each person loves two genres and dislikes one. They mostly watch what they love and what is
popular, and rate it by its quality and their taste. It shows the product; it measures nothing.
"""

import csv
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, product
from pathlib import Path

import numpy as np

from foldin.core.numeric.arrays import Doubles

# A title is made of words of the film's first genre, so that a list can be judged by eye.
TITLE_WORDS = {
    "Action": ("Steel Maximum Rogue Final Rapid Armored", "Pursuit Strike Convoy Fugitive Siege"),
    "Animation": ("Tiny Fluffy Bouncing Paper Wobbly Brave", "Otter Penguin Teapot Dragon Badger"),
    "Comedy": ("Awkward Accidental Clueless Spare Worst Tipsy", "Uncle Intern Picnic Butler Boss"),
    "Crime": ("Crooked Stolen Silent Marked Forged Guilty", "Alibi Witness Ledger Heist Verdict"),
    "Drama": ("Quiet Distant Borrowed Long Bitter Fading", "Harvest Winter Promise Letter Orchard"),
    "Horror": ("Haunted Hollow Cursed Rotting Pale Howling", "Cellar Doll Crypt Attic Scarecrow"),
    "Romance": ("Tender Secret Moonlit Second Summer Shy", "Waltz Kiss Serenade Bouquet Courtship"),
    "Sci-Fi": ("Orbital Quantum Frozen Galactic Neon Lunar", "Signal Android Colony Probe Nebula"),
}
GENRES = list(TITLE_WORDS)

DAY = 86_400
SPAN = 365 * DAY


@dataclass(frozen=True)
class Sample:
    ratings: Path
    items: Path


def write_sample(
    folder: Path,
    users: int = 2000,
    items: int = 400,
    ratings_per_user: int = 40,
    seed: int = 0,
    end: int | None = None,
) -> Sample:
    """Write ratings.csv and items.csv. Users are `user-1`, …, and items `film-1`, ….

    Films take their first genre from GENRES in turn, and `genres` is separated by `|`. People
    rate about `ratings_per_user` films each, in the year up to `end` (Unix time; by default, the
    start of today in UTC).
    """
    rng = np.random.default_rng(seed)
    end = int(time.time()) // DAY * DAY if end is None else end
    genres = [_draw_genres(film, rng) for film in range(items)]
    titles = {genre: _titles(genre, rng) for genre in GENRES}
    films = [
        (f"film-{n}", next(titles[names[0]]), "|".join(names), rng.integers(1970, 2025), "true")
        for n, names in enumerate(genres, 1)
    ]
    mix = np.array([[(genre in names) / len(names) for genre in GENRES] for names in genres])
    ratings = sorted(_ratings(mix, users, ratings_per_user, end, rng), key=lambda row: row[-1])

    folder.mkdir(parents=True, exist_ok=True)
    sample = Sample(ratings=folder / "ratings.csv", items=folder / "items.csv")
    _write(sample.items, ("item_id", "title", "genres", "year", "synthetic"), films)
    _write(sample.ratings, ("user_id", "item_id", "rating", "timestamp"), ratings)
    return sample


def films_of(genre: str, number: int) -> list[str]:
    """The ids of the first films whose first genre this is, whatever the seed."""
    return [f"film-{GENRES.index(genre) + n * len(GENRES) + 1}" for n in range(number)]


def _draw_genres(film: int, rng: np.random.Generator) -> list[str]:
    first, second = GENRES[film % len(GENRES)], GENRES[rng.integers(len(GENRES))]
    return [first, second] if second != first and rng.random() < 0.3 else [first]


def _titles(genre: str, rng: np.random.Generator) -> Iterator[str]:
    """Yields titles without end: every pair of the genre's words, and then their sequels."""
    pairs = rng.permutation(list(product(*map(str.split, TITLE_WORDS[genre]))))
    for part in count(1):
        for adjective, noun in pairs:
            yield f"The {adjective} {noun}" + (f" {part}" if part > 1 else "")


def _ratings(
    mix: Doubles, users: int, ratings_per_user: int, end: int, rng: np.random.Generator
) -> Iterator[tuple[str, str, float, int]]:
    """Yields (user, film, rating, time). `mix[film, genre]` is the genre's share of the film."""
    items = len(mix)
    quality = rng.normal(0, 0.4, items)
    log_popularity = quality + rng.normal(0, 0.7, items)
    for user in range(1, users + 1):
        taste = rng.normal(0, 0.2, len(GENRES))
        taste[rng.permutation(len(GENRES))[:3]] += (1.2, 0.8, -1.2)
        affinity = mix @ taste

        weights = np.exp(log_popularity + 2.2 * affinity)
        size = np.clip(round(ratings_per_user * rng.lognormal(-0.125, 0.5)), 1, items // 2 + 1)
        films = rng.choice(items, size, replace=False, p=weights / weights.sum())

        stars = rng.normal(3, 0.3) + quality[films] + affinity[films] + rng.normal(0, 0.5, size)
        stars = np.clip(np.round(stars * 2) / 2, 0.5, 5)
        times = end - rng.integers(rng.integers(DAY, SPAN), size=size)
        for film, rating, timestamp in zip(films, stars.tolist(), times.tolist(), strict=True):
            yield f"user-{user}", f"film-{film + 1}", rating, timestamp


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)
