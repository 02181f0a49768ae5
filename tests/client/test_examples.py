"""The examples of docs/clients.md: those in Python, and the page's in a real browser."""

import json
import os
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from foldin import Client
from tests.examples import DOCS, blocks, run_examples
from tests.service_process import eventually

PAGE = (DOCS / "clients.md").read_text()


@pytest.fixture
def site(tmp_path):
    """The origin of a web server for `tmp_path`."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def render(tmp_path):
    """Gives a page's HTML once its scripts have run."""
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs `apt install chromium`")
    command = [chromium, "--headless", "--disable-gpu", "--no-first-run", "--no-proxy-server"]
    command += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    command += [f"--user-data-dir={tmp_path / 'profile'}", "--virtual-time-budget=10000"]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    return lambda url: subprocess.check_output([*command, "--dump-dom", url], text=True, timeout=90)


def test_the_python_examples_run(serve, trained_folder, capsys):
    ran = run_examples(PAGE, serve(trained_folder))
    assert ran["for_ada"]["strategy"] == "personalized"
    assert len(ran["client"].history("ada")["events"]) == 1
    assert "unknown event type 'clik'" in capsys.readouterr().out


def test_a_page_on_another_origin_shows_a_list_and_reports_a_click(
    render, serve, trained_folder, site, tmp_path
):
    key = "the-key-that-no-page-sees"
    service = serve(trained_folder, api_key=key, cors_origins=[site])
    with Client(service.url, key, timeout=60) as backend:
        connection = json.dumps([service.url, backend.create_token("ada")["token"]])
        (tmp_path / "index.html").write_text(f"""<body><script type="module">
            {dict(blocks(PAGE))["js"]}
            await showList(document.body, connect(...{connection}), "ada");
            await document.querySelector("button").onclick();
            </script>""")
        first = backend.recommend("ada", fields=["title"])["items"][0]
        assert f"<button>{first['attributes']['title']}</button>" in render(site)
        [click] = eventually(lambda: backend.history("ada")["events"])
    assert click["item_id"] == first["item_id"]
