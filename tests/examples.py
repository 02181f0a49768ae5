"""Runs the code blocks of a page under docs/ against a live service."""

import os
import re
import subprocess
from pathlib import Path
from unittest.mock import patch

from tests.service_process import FOLDIN, environment_of, eventually

DOCS = Path(__file__).parents[1] / "docs"


def section(page, heading):
    """From a second-level heading to the next."""
    return (DOCS / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def blocks(text):
    """Each as its language and its code."""
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run_examples(text, service, **variables):
    """Returns the variables that the Python blocks leave. Only the service's address changes."""
    with patch.dict(os.environ, no_proxy="127.0.0.1"):
        for language, code in blocks(text):
            if language == "python":
                exec(code.replace("http://127.0.0.1:8000", service.url), variables)
            elif code.startswith("foldin "):
                _run_command(code, service)
    return variables


def _run_command(code, service):
    env = environment_of(store=service.settings["store"])
    env["PATH"] = f"{FOLDIN.parent}{os.pathsep}{env['PATH']}"
    subprocess.run(code, shell=True, env=env, check=True)
    active = service.http.get("/v1/models").json()["active"]
    eventually(lambda: service.http.get("/readyz").json()["model"] == active)
