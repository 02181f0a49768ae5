"""The clients' methods and types agree with the service's OpenAPI document."""

import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import get_type_hints, is_typeddict

import pytest

from foldin.client import arguments, replies
from foldin.client.routes import Routes

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def openapi(service):
    return service.http.get("/openapi.json").json()


def test_importing_a_client_imports_nothing_heavy():
    program = "import sys; from foldin import Client; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "httpx" in modules
    assert not {
        "foldin.app",
        "foldin.trainer",
        "foldin.core",
        "faiss",
        "numba",
        "numpy",
        "pydantic",
    } & set(modules)


def test_every_route_has_a_method(openapi):
    class Describer(Routes):
        def _send(self, call):
            return call.method.lower(), call.path

    described = set()
    for name, method in inspect.getmembers(Describer(), inspect.ismethod):
        if not name.startswith("_"):
            parameters = inspect.signature(method).parameters.values()
            needed = [p for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]
            given = {p.name: [] if "Iterable" in str(p.annotation) else "ID" for p in needed}
            described.add(method(**given))
    routes = {
        (verb, re.sub(r"\{\w+}", "ID", path))
        for path, verbs in openapi["paths"].items()
        for verb in verbs
        if path.startswith("/v1/")
    }
    assert routes - described == {("get", "/v1/users/ID/recommendations")}  # the POST does it all


@pytest.mark.parametrize(
    "typed",
    [
        *filter(is_typeddict, vars(replies).values()),
        arguments.RatingDict,
        arguments.EventDict,
        arguments.PairDict,
        arguments.HistoryEntryDict,
        arguments.ListRequestDict,
    ],
    ids=lambda typed: typed.__name__,
)
def test_a_type_has_the_fields_of_the_services_schema(openapi, typed):
    schema = openapi["components"]["schemas"][typed.__name__.removesuffix("Dict")]
    assert set(get_type_hints(typed)) == set(schema["properties"])
    assert typed.__required_keys__ == set(schema.get("required", ()))


def test_the_query_options_are_those_of_the_service(openapi):
    for path, typed in [
        ("/v1/popular", arguments.GeneralOptionsDict),
        ("/v1/items/{item_id}/similar", arguments.SimilarOptionsDict),
    ]:
        parameters = openapi["paths"][path]["get"]["parameters"]
        assert set(get_type_hints(typed)) == {p["name"] for p in parameters if p["in"] == "query"}


def test_a_type_checker_sees_through_both_clients(tmp_path):
    """Strict mypy also fails on an `ignore` that has no error to hide."""
    (tmp_path / "caller.py").write_text("""
from typing import assert_type
from foldin import AsyncClient, Client

async def use(client: Client, waiting: AsyncClient) -> None:
    assert_type(client.recommend("ada", k=5)["items"][0]["score"], float)
    assert_type((await waiting.rate("ada", 7, 5))["accepted"], int)
    assert_type(next(client.pages(client.popular, k=5))["request_id"], str)
    client.popular(kk=5)  # type: ignore[call-arg]
    await waiting.similar_items("7", by="colour")  # type: ignore[arg-type]
""")
    options = ["--cache-dir", tmp_path, "--follow-imports=silent"]
    command = [sys.executable, "-m", "mypy", *options, tmp_path / "caller.py"]
    checked = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
