"""The OpenAPI document is complete, and the service keeps to it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.calls import ok


@pytest.fixture(scope="module")
def service(serve_for_module, copy_trained, tmp_path_factory):
    """A separate service, since generated requests delete and change whatever they name."""
    return serve_for_module(copy_trained(tmp_path_factory.mktemp("openapi") / "store"))


@pytest.fixture(scope="module")
def document(service):
    return ok(service.http.get("/openapi.json"))


def operations(document):
    for path, methods in document["paths"].items():
        yield from ((method, path, operation) for method, operation in methods.items())


def example_of(schema, document):
    if "examples" in schema:
        return schema["examples"][0]
    if "$ref" in schema:
        return example_of(
            document["components"]["schemas"][schema["$ref"].split("/")[-1]], document
        )
    if "items" in schema:
        return [example_of(schema["items"], document)]
    return example_of((schema.get("anyOf") or schema["oneOf"])[0], document)


def test_every_operation_parameter_and_reply_is_described(document):
    for _, path, operation in operations(document):
        assert operation["description"], path
        assert all(each.get("description") for each in operation.get("parameters", ())), path
        if (
            reply := operation["responses"]
            .get("200", {})
            .get("content", {})
            .get("application/json")
        ):
            assert example_of(reply["schema"], document), path


def test_every_example_of_a_body_is_accepted(service, document):
    for method, path, operation in operations(document):
        if "requestBody" in operation and "{version}" not in path:  # its example needs two models
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            url = path.format(user_id="ada", item_id="318")
            ok(service.http.request(method, url, json=example_of(schema, document)))


def test_the_manual_names_every_path_and_option(document):
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    for _, path, operation in operations(document):
        assert re.sub(r"\{\w+_id\}", "{id}", path) in manual
        for parameter in operation.get("parameters", ()):
            assert parameter["in"] == "path" or re.search(f"[`?]{parameter['name']}[`=]", manual)


def test_the_docs_page_loads_nothing_from_elsewhere(service):
    assets = re.findall(r'(?:src|href)="([^"]+)"', service.http.get("/docs").text)
    assert assets
    assert all(asset.startswith("/") and service.http.get(asset).is_success for asset in assets)


def test_generated_requests_get_documented_replies_and_never_a_500(service, tmp_path):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json"]
    options = [
        "--checks=not_a_server_error,status_code_conformance,content_type_conformance,"
        "response_schema_conformance",
        "--phases=examples,fuzzing",
        "--max-examples=10",
        "--generation-deterministic",
        "--suppress-health-check=all",
    ]
    run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
