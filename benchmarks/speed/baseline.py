"""Trains and starts the baseline servers. Their model is kept, and their Redis filled anew."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import redis
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix, load_npz, save_npz
from threadpoolctl import threadpool_limits

from benchmarks.datasets import Size, kept
from benchmarks.processes import listening
from benchmarks.speed import stores
from benchmarks.speed.baseline_app import ENTRY
from benchmarks.speed.servers import BASELINE, EMPTY, STATIC, Server

_ITERATIONS = 2
"""Enough, since the cost of serving a model does not depend on how well it is fitted."""
_USERS_PER_WRITE = 5_000


@contextmanager
def serving(size: Size) -> Iterator[dict[str, Server]]:
    """The three forms, in one process."""
    folder = kept(size.path(".als"), lambda path: _train(size, path))
    uvicorn = [sys.executable, "-m", "uvicorn", "--no-access-log", "--log-level", "warning"]
    with stores.empty("redis") as place:
        _store_histories(load_npz(folder / "ratings.npz"), place.store)
        env = os.environ | {"BASELINE_FOLDER": str(folder), "BASELINE_REDIS": place.store}
        with listening(
            *uvicorn, "--factory", "benchmarks.speed.baseline_app:create", env=env
        ) as at:
            prefixes = {EMPTY: "/empty", STATIC: "/static", BASELINE: "/v1"}
            yield {name: Server(*at, prefix) for name, prefix in prefixes.items()}


def _train(size: Size, folder: Path) -> None:
    users, items, values = size.load()
    ratings = csr_matrix((values, (users, items)), shape=(size.users, size.items))
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(factors=64, iterations=_ITERATIONS, random_state=0)
        model.fit(ratings, show_progress=False)
    folder.mkdir()
    model.save(str(folder / "als.npz"))
    save_npz(folder / "ratings.npz", ratings, compressed=False)


def _store_histories(ratings: csr_matrix, url: str) -> None:
    packed = np.rec.fromarrays([ratings.indices, ratings.data], dtype=ENTRY).tobytes()
    ends = (ratings.indptr.astype(np.int64) * ENTRY.itemsize).tolist()
    with redis.Redis.from_url(url) as client:
        for start in range(0, ratings.shape[0], _USERS_PER_WRITE):
            users = range(start, min(start + _USERS_PER_WRITE, ratings.shape[0]))
            client.mset({f"u{user}": packed[ends[user] : ends[user + 1]] for user in users})
