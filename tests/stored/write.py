"""`python -m tests.stored.write` checks in a store of each kind for the present format.

Run it once for a new format. Never rewrite the folder of a released one.
"""

import gzip
import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import apsw

from foldin.core.store.base import FORMAT
from foldin.sample import write_sample
from tests.calls import ok, rate, send_event
from tests.redis_server import RedisServer
from tests.service_process import FOLDIN, ServiceProcess, environment_of

USERS, ITEMS = 30, 24
PATHS = [
    *(f"/v1/users/user-{n}/history" for n in range(1, USERS + 1)),
    *(f"/v1/items/film-{n}" for n in range(1, ITEMS + 1)),
    "/v1/users/zo%C3%AB%2F7/history",
    "/v1/users/user-1",
    "/v1/items/late",
]
PAIRS = [{"user_id": f"user-{n}", "item_id": "film-3"} for n in range(1, 6)]


def observe(http):
    """All that the store holds, as the API gives it."""
    models = ok(http.get("/v1/models"))
    return {
        "replies": {path: http.get(path).json() for path in PATHS},
        "versions": [models["active"], *(each["version"] for each in models["versions"])],
        "popular": ok(http.get("/v1/popular?k=100"))["items"],
        "predictions": ok(http.post("/v1/predictions", json=PAIRS))["predictions"],
    }


def _fill(store, folder):
    sample = write_sample(folder, USERS, ITEMS, ratings_per_user=6, end=1_700_000_000)
    for command in (["import", sample.ratings, "--items", sample.items], ["train"]):
        subprocess.run([FOLDIN, *command], env=environment_of(store=store), check=True)
    with ServiceProcess(folder, store=store) as service:
        http = service.http
        ok(http.put("/v1/items/late", json={"title": "Ünïcode", "embedding": [0.5, -1]}))
        ok(http.put("/v1/users/user-1", json={"age": 34, "regions": ["north"]}))
        ok(http.delete("/v1/items/film-24"))
        rate(http, "zoë/7", ["film-1"], -2.5)
        send_event(http, "zoë/7", "film-2", type="purchase", value=2, event_id="order-1")
        return observe(http)


def main():
    out = Path(__file__).with_name(f"format-{FORMAT}")
    out.mkdir(exist_ok=True)
    with TemporaryDirectory() as scratch, RedisServer(folder := Path(scratch), {}) as server:
        seen = {"sqlite": _fill(folder / "store", folder), "redis": _fill(server.url, folder)}
        server.client.save()
        apsw.Connection(str(folder / "store/foldin.sqlite")).pragma("wal_checkpoint", "truncate")
        for file in (folder / "store/foldin.sqlite", folder / "dump.rdb"):
            (out / f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
    (out / "observed.json.gz").write_bytes(gzip.compress(json.dumps(seen).encode()))


if __name__ == "__main__":
    main()
