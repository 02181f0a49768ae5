"""Each test has its own copy of the package, with a kernel that calls one in another file."""

import os
import resource
import shutil
import subprocess
import sys

import pytest

from foldin.core.numeric.kernel_cache import PACKAGE, SOURCE_FOLDERS

KERNEL = """
from foldin.core.numeric.kernel import kernel
{imports}
@kernel
def {name}():
    return {result}
"""
PROGRAM = """
from foldin.core.data.caller import caller
print(caller(), "loaded" if caller.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "foldin"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__", "static"))
    imports = "from foldin.core.numeric.callee import callee"
    (copy / "core/data/caller.py").write_text(
        KERNEL.format(imports=imports, name="caller", result="callee()")
    )
    set_callee(copy, 1)
    return copy


def set_callee(package, result):
    source = KERNEL.format(imports="", name="callee", result=result)
    (package / "core/numeric/callee.py").write_text(source)


def run(package, **options):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment["XDG_CACHE_HOME"] = str(package.parent / "user-cache")
    command = [sys.executable, "-B", "-c", PROGRAM]
    output = subprocess.check_output(command, cwd=package.parent, env=environment, **options)
    return output.decode().strip()


def test_a_change_to_a_called_kernel_is_never_missed(package):
    assert [run(package), run(package)] == ["1 compiled", "1 loaded"]
    set_callee(package, 2)
    assert run(package) == "2 compiled"
    assert len(list(package.glob("__pycache__/foldin-kernels-*"))) == 1


def test_a_read_only_installation_uses_the_users_cache_or_else_none(package):
    (package / "__pycache__").touch()  # a file in a folder's place stops even root
    assert [run(package), run(package)] == ["1 compiled", "1 loaded"]
    shutil.rmtree(user_cache := package.parent / "user-cache")
    user_cache.touch()
    assert run(package) == "1 compiled"


def test_kernels_run_when_no_byte_can_be_written(package):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    assert run(package, preexec_fn=fill_the_disk) == "1 compiled"


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
def test_a_cut_off_cache_is_compiled_again(package, files):
    run(package)
    for file in package.rglob(files):
        file.write_bytes(file.read_bytes()[:40])
    assert run(package) == "1 compiled"


def test_every_kernel_lies_among_the_hashed_sources():
    hashed = [PACKAGE / folder for folder in SOURCE_FOLDERS]
    with_kernels = [
        file
        for file in PACKAGE.rglob("*.py", recurse_symlinks=True)
        if "\n@kernel" in file.read_text()
    ]
    assert any("trainer" in file.parts for file in with_kernels)
    assert [file for file in with_kernels if not any(map(file.is_relative_to, hashed))] == []
