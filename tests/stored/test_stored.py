"""What any earlier format stored opens whole."""

import gzip
import json
from pathlib import Path

import pytest

from foldin.core.store.base import FORMAT
from tests.calls import list_of, rate
from tests.redis_server import RedisServer
from tests.stored.write import observe


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request):
    folder = Path(__file__).with_name(f"format-{request.param}")
    return lambda name: gzip.decompress((folder / f"{name}.gz").read_bytes())


def check(http, before):
    now = observe(http)
    assert (now["replies"], now["versions"]) == (before["replies"], before["versions"])
    for name, field in (("popular", "score"), ("predictions", "rating")):
        values = [[each[field] for each in seen[name]] for seen in (now, before)]
        assert values[0] == pytest.approx(values[1], abs=1e-3)
    rate(http, "newcomer", ["film-1"])
    assert list_of(http, "newcomer")["strategy"] == "personalized"


def test_a_sqlite_store_opens_whole(stored, serve, tmp_path):
    (tmp_path / "foldin.sqlite").write_bytes(stored("foldin.sqlite"))
    check(serve(tmp_path).http, json.loads(stored("observed.json"))["sqlite"])


def test_a_redis_store_opens_whole(stored, serve, tmp_path):
    (tmp_path / "dump.rdb").write_bytes(stored("dump.rdb"))
    with RedisServer(tmp_path, {"appendonly": "no"}) as server:  # or it would ignore the dump
        http = serve(server.url, redis_allow_data_loss=True).http
        check(http, json.loads(stored("observed.json"))["redis"])
