"""Score foldin from outside, through its command line and HTTP API, on fixed splits.

    python -m benchmarks.score PROTOCOL FILE

    rating     RMSE on a random fifth of the ratings
    forecast   RMSE on each user's last fifth
    ranking    NDCG@10 on the liked items in each user's last fifth
    live       NDCG@10 of the next liked item, replaying the newest events

FILE is a CSV (or .csv.gz) with user_id, item_id and, optionally, rating and timestamp.
Arguments after FILE go to `foldin train`. FOLDIN names a command to run in place of the `foldin`
of this environment.
The store is a temporary folder, or SCORE_STORE (say, the URL of an empty Redis) if that is set.
The last line printed is the figure.
"""

import csv
import gzip
import http.client
import json
import math
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote

from benchmarks.processes import free_port

K = 10
REPLAYED_EVENTS = 5_000
INSTALLED_COMMAND = str(Path(sys.executable).with_name("foldin"))


class Row(NamedTuple):
    user_id: str
    item_id: str
    rating: float | None
    timestamp: int | None

    def fields(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}


class Recommender(Protocol):
    def fit(self, rows: list[Row]) -> None: ...
    def predict(self, rows: list[Row]) -> list[float]: ...
    def recommend(self, user_id: str) -> list[str]: ...
    def observe(self, row: Row) -> None: ...


def read(path: str) -> list[Row]:
    """Rows in time order; ties, and files with no time, in a fixed random order."""
    opener = gzip.open if path.endswith(".gz") else open
    with opener(path, "rt", encoding="utf-8", newline="") as file:
        rows = [
            Row(
                line["user_id"],
                line["item_id"],
                float(line["rating"]) if "rating" in line else None,
                int(line["timestamp"]) if "timestamp" in line else None,
            )
            for line in csv.DictReader(file)
        ]
    draw = random.Random(0).random
    return sorted(rows, key=lambda row: (row.timestamp or 0, draw()))


def liked_test(rows: list[Row]) -> Callable[[Row], bool]:
    """A row is liked when it has no rating, or one at or above the mean."""
    ratings = [row.rating for row in rows if row.rating is not None]
    mean = sum(ratings) / len(ratings) if ratings else 0.0
    return lambda row: row.rating is None or row.rating >= mean


def ndcg(items: list[str], wanted: set[str], seen: set[str]) -> float:
    if len(set(items)) != len(items) or seen.intersection(items):
        raise SystemExit(f"a list repeats an item or holds a seen one: {items}")
    gain = sum(1 / math.log2(rank + 2) for rank, item in enumerate(items[:K]) if item in wanted)
    return gain / sum(1 / math.log2(rank + 2) for rank in range(min(K, len(wanted))))


def rmse(train: list[Row], test: list[Row], system: Recommender) -> float:
    system.fit(train)
    ratings = [row.rating for row in test if row.rating is not None]
    return math.dist(system.predict(test), ratings) / math.sqrt(len(test))


def split_last_fifth(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    sizes, taken = Counter(row.user_id for row in rows), Counter[str]()
    train: list[Row] = []
    test: list[Row] = []
    for row in rows:
        taken[row.user_id] += 1
        (train if taken[row.user_id] <= math.ceil(sizes[row.user_id] * 0.8) else test).append(row)
    return train, test


def items_by_user(rows: Iterable[Row]) -> dict[str, set[str]]:
    items = defaultdict(set)
    for row in rows:
        items[row.user_id].add(row.item_id)
    return items


def split_at_random(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    draw = random.Random(1).random
    train: list[Row] = []
    test: list[Row] = []
    for row in rows:
        (train if draw() < 0.8 else test).append(row)
    return train, test


def rating(rows: list[Row], system: Recommender) -> float:
    return rmse(*split_at_random(rows), system)


def forecast(rows: list[Row], system: Recommender) -> float:
    return rmse(*split_last_fifth(rows), system)


def ranking(rows: list[Row], system: Recommender) -> float:
    train, test = split_last_fifth(rows)
    seen, wanted = items_by_user(train), items_by_user(filter(liked_test(rows), test))
    system.fit(train)
    return fmean(ndcg(system.recommend(user), wanted[user], seen[user]) for user in wanted)


def live(rows: list[Row], system: Recommender) -> float:
    """Train once, then ask before each liked event and post every event. Users weigh equally."""
    if rows[0].timestamp is None:
        raise SystemExit("the live protocol needs timestamps")
    liked = liked_test(rows)
    past, future = rows[:-REPLAYED_EVENTS], rows[-REPLAYED_EVENTS:]
    system.fit(past)
    seen = items_by_user(past)
    scores: dict[str, list[float]] = defaultdict(list)
    for row in future:
        user = row.user_id
        if liked(row):
            scores[user].append(ndcg(system.recommend(user), {row.item_id}, seen[user]))
        system.observe(row)
        seen[user].add(row.item_id)
    return fmean(map(fmean, scores.values()))


PROTOCOLS = {"rating": rating, "forecast": forecast, "ranking": ranking, "live": live}


class Foldin:
    """The product, on an empty store of its own, as a user would drive it."""

    def __init__(self, folder: Path, train_options: Sequence[str] = ()) -> None:
        self.folder = folder
        self.train_options = train_options
        self.command = shlex.split(os.environ.get("FOLDIN", "")) or [INSTALLED_COMMAND]
        store = os.environ.get("SCORE_STORE", str(folder / "store"))
        self.env = {**os.environ, "FOLDIN_STORE": store}
        self.server: subprocess.Popen[bytes] | None = None

    def run(self, *arguments: str) -> None:
        subprocess.run([*self.command, *arguments], env=self.env, stdout=sys.stderr, check=True)

    def fit(self, rows: list[Row]) -> None:
        path = self.folder / "train.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0].fields()))
            writer.writeheader()
            writer.writerows(row.fields() for row in rows)
        self.run("import", str(path))
        self.run("train", *self.train_options)
        self.serve()

    def serve(self, *options: str) -> None:
        self.port = free_port()
        command = [*self.command, "serve", "--port", str(self.port), *options]
        self.server = subprocess.Popen(command, env=self.env, stdout=sys.stderr)
        for _ in range(600):
            self.connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
            try:
                if self.send("GET", "/readyz")[0] == 200:
                    return
            except OSError:
                if self.server.poll() is not None:
                    break
            time.sleep(0.1)
        raise SystemExit("the service did not become ready")

    def stop(self) -> None:
        if self.server:
            self.connection.close()
            self.server.terminate()
            self.server.wait(30)
            self.server = None

    def send(self, method: str, path: str, body: Any = None) -> tuple[int, bytes]:
        payload = None if body is None else json.dumps(body).encode()
        self.connection.request(method, path, payload, {"content-type": "application/json"})
        response = self.connection.getresponse()
        return response.status, response.read()

    def call(self, method: str, path: str, body: Any = None) -> Any:
        status, answer = self.send(method, path, body)
        if status >= 300:
            raise SystemExit(f"{method} {path}: {status} {answer[:200]!r}")
        return json.loads(answer) if answer else None

    def predict(self, rows: list[Row]) -> list[float]:
        guesses: list[float] = []
        for start in range(0, len(rows), 1000):
            pairs = [row._replace(rating=None).fields() for row in rows[start : start + 1000]]
            answer = self.call("POST", "/v1/predictions", pairs)
            guesses += [each["rating"] for each in answer["predictions"]]
        return guesses

    def recommend(self, user_id: str) -> list[str]:
        answer = self.call("GET", f"/v1/users/{quote(user_id, safe='')}/recommendations?k={K}")
        return [item["item_id"] for item in answer["items"]]

    def observe(self, row: Row) -> None:
        self.call("POST", "/v1/events" if row.rating is None else "/v1/ratings", row.fields())


@contextmanager
def foldin(train_options: Sequence[str] = ()) -> Iterator[Foldin]:
    with tempfile.TemporaryDirectory() as folder:
        system = Foldin(Path(folder), train_options)
        try:
            yield system
        finally:
            system.stop()


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in PROTOCOLS:
        raise SystemExit(__doc__)
    with foldin(sys.argv[3:]) as product:
        figure = PROTOCOLS[sys.argv[1]](read(sys.argv[2]), product)
    print(f"{figure:.4f}")
