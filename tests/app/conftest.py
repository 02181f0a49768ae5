"""One running film site on each store, shared by these tests, which bring users of their own."""

from contextlib import closing, contextmanager

import pytest

from tests.calls import new_id, ok
from tests.redis_server import RedisServer
from tests.service_process import ServiceProcess

SETTINGS = {
    "workers": 2,
    "api_key": "the-current-key",
    "previous_api_key": "the-previous-key",
    "cors_origins": ["https://films.example"],
    "token_requests_per_minute": 100,
    "access_log": True,
}


@pytest.fixture(scope="session")
def sqlite_site(copy_trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with ServiceProcess(folder, store=copy_trained(folder / "store"), **SETTINGS) as site:
        yield site


@pytest.fixture(scope="session")
def redis_site(copy_trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with (
        RedisServer(folder, {}) as redis,
        ServiceProcess(folder, store=copy_trained(redis.url), **SETTINGS) as site,
    ):
        yield site


@pytest.fixture(params=["sqlite", "redis"])
def site(request):
    return request.getfixturevalue(f"{request.param}_site")


@pytest.fixture
def http(sqlite_site):
    """A client of the SQLite site, for tests that do not depend on the store."""
    return sqlite_site.http


@pytest.fixture
def workers(site):
    """A client of each worker."""
    one, other = site.worker_pids()
    with closing(site.client_of(one)) as first, closing(site.client_of(other)) as second:
        yield first, second


@pytest.fixture(scope="session")
def shelf():
    """`with shelf(http, 3) as (items, where)`: new items, and a filter for just those."""

    @contextmanager
    def stock(http, count, **attributes):
        name = new_id()
        items = [f"{name}-{number}" for number in range(count)]

        def update(**changes):
            for start in range(0, count, 1000):
                batch = [{"item_id": item, **changes} for item in items[start : start + 1000]]
                ok(http.post("/v1/items", json=batch))

        update(shelf=name, **attributes)
        try:
            yield items, {"shelf": name}
        finally:
            update(available=False)

    return stock
