import pytest

from foldin import Client
from tests.service_process import ServiceProcess


@pytest.fixture(scope="package")
def service(copy_trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    store = copy_trained(folder / "store")
    with ServiceProcess(folder, store=store, api_key="the-key-of-the-client-tests") as process:
        yield process


@pytest.fixture
def key(service):
    return service.settings["api_key"]


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def client(service, key):
    with Client(service.url, key, timeout=60) as opened:
        yield opened


@pytest.fixture
def user(request):
    """An id that no other test uses."""
    return request.node.name
