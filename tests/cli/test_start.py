"""The two ways to start the command, and which libraries each subcommand loads, and when."""

import json
import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.service_process import FOLDIN, free_port

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

TRACED_COMMAND = f"""
import atexit, json, os, sys

imports = {{}}

class Tracer:
    def find_spec(self, name, path, target=None):
        variables = {(*THREAD_VARIABLES, METRICS_FOLDER)}
        imports.setdefault(name, {{each: os.environ.get(each) for each in variables}})

sys.meta_path.insert(0, Tracer())
atexit.register(lambda: print(json.dumps({{n: v for n, v in imports.items() if n in sys.modules}})))

if sys.argv[1] == "serve":  # stop once the worker is ready
    import uvicorn
    uvicorn.Server.run = lambda server, sockets: server.config.load()

from foldin.cli import main
main()
"""


def imports_of(*arguments):
    """Runs a command. Returns each module that it loaded, with the variables set at that time."""
    unset = (*THREAD_VARIABLES, METRICS_FOLDER)
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    command = [sys.executable, "-c", TRACED_COMMAND, *map(str, arguments)]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout.splitlines()[-1])


@pytest.mark.parametrize(
    "command", [[FOLDIN], [sys.executable, "-m", "foldin"]], ids=["script", "module"]
)
def test_the_script_and_the_module_print_the_version_and_the_usage(command, tmp_path):
    def output(flag):
        return subprocess.check_output([*command, flag], cwd=tmp_path, text=True)

    assert output("--version") == f"foldin {version('foldin')}\n"
    assert output("--help").startswith("Usage: foldin [OPTIONS] COMMAND")


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_and_version_load_no_heavy_library(flag):
    modules = imports_of(flag).keys()
    assert "typer" in modules
    assert not {"numpy", "pydantic", "httpx", "msgspec", "uvicorn", "tqdm"} & modules


def test_serve_sets_its_variables_before_the_libraries_that_read_them_load(tmp_path):
    imports = imports_of("serve", "--store", tmp_path, "--port", free_port())
    for library in ("numpy", "numba", "faiss"):
        assert [imports[library][name] for name in THREAD_VARIABLES] == ["1"] * 3, library
    assert imports["prometheus_client"][METRICS_FOLDER]
    assert "foldin.client.replies" in imports
    assert not {"httpx", "pyarrow", "foldin.trainer"} & imports.keys()


def test_training_on_the_store_does_not_load_pyarrow(trained_folder):
    modules = imports_of("train", "--store", trained_folder)
    assert "foldin.trainer.pipeline" in modules
    assert "pyarrow" not in modules
