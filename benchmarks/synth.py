"""Write synthetic ratings for speed and scale runs.

    python -m benchmarks.synth OUT.csv USERS ITEMS RATINGS [SEED]

Ratings come from 16 hidden factors plus noise, on half stars from 0.5 to 5. Activity and
popularity are long-tailed, and users favour one of 50 clusters of items. Repeated pairs are
dropped, so the file holds up to RATINGS rows. Never quote accuracy from this data.
"""

import json
import random
import sys
from pathlib import Path

import numpy as np

FACTORS, CLUSTERS, CHUNK = 16, 50, 1_000_000
START, SPAN = 1_700_000_000, 365 * 86_400


def write(path: Path, users: int, items: int, ratings: int, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    activity = rng.lognormal(0, 1, users)
    popularity = 1 / (np.arange(items) + 30 + items // 300)
    draws = ratings * 5 // 4
    user = rng.choice(users, draws, p=activity / activity.sum())
    item = rng.choice(items, draws, p=popularity / popularity.sum())
    favoured = np.minimum(item - item % CLUSTERS + user % CLUSTERS, items - 1)
    item = np.where(rng.random(draws) < 0.3, favoured, item)
    user, item = np.divmod(rng.permutation(np.unique(user * items + item))[:ratings], items)

    scale = 0.45 * 0.93 ** np.arange(FACTORS)
    p, q = (rng.normal(0, scale, (n, FACTORS)).astype("f4") for n in (users, items))
    user_bias, item_bias = rng.normal(0, 0.35, users), rng.normal(0, 0.4, items)
    time = START + np.arange(len(user)) * SPAN // len(user)
    with path.open("w", encoding="utf-8") as file:
        file.write("user_id,item_id,rating,timestamp\n")
        for start in range(0, len(user), CHUNK):
            u, i, t = (column[start : start + CHUNK] for column in (user, item, time))
            true = 3.5 + user_bias[u] + item_bias[i] + np.einsum("ij,ij->i", p[u], q[i])
            stars = np.clip(np.round((true + rng.normal(0, 0.7, len(u))) * 2) / 2, 0.5, 5)
            rows = zip(u.tolist(), i.tolist(), stars.tolist(), t.tolist(), strict=True)
            file.writelines(f"u{a},i{b},{c},{d}\n" for a, b, c, d in rows)


def described(number: int, seed: int = 0) -> dict[str, object]:
    """An item with attributes. A brand has about 20 items, whatever the catalogue's size."""
    rng = random.Random(number * 1_000 + seed)
    return {
        "item_id": f"i{number}",
        "title": " ".join(f"word{int(5_000 ** rng.random())}" for _ in range(4)),
        "genres": [f"genre{number % CLUSTERS}", f"mood{rng.randrange(10)}"],
        "brand": f"brand{number // 20}",
        "price": round(rng.uniform(1, 100), 2),
    }


def write_items(path: Path, items: int, seed: int = 0) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{json.dumps(described(number, seed))}\n" for number in range(items))


if __name__ == "__main__":
    if len(sys.argv) not in (5, 6):
        raise SystemExit(__doc__)
    write(Path(sys.argv[1]), *map(int, sys.argv[2:]))
