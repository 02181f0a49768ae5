"""What pip installs: one package, with all of its files."""

import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def build(kind, source, folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target", kind, "-d", folder / kind]
    subprocess.run(command, cwd=source, check=True, capture_output=True)
    (built,) = (folder / kind).iterdir()
    return built


@pytest.fixture(scope="module", params=["from the checkout", "from an sdist"])
def installed(request, tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("build"), ROOT
    if request.param == "from an sdist":
        with tarfile.open(build("sdist", ROOT, folder)) as sdist:
            sdist.extractall(folder / "source")
        (source,) = (folder / "source").iterdir()
    with zipfile.ZipFile(build("wheel", source, folder)) as wheel:
        wheel.extractall(folder / "site-packages")
    return folder / "site-packages"


def files_of(package):
    found = package.rglob("*", recurse_symlinks=True)
    files = (file for file in found if file.is_file() and "__pycache__" not in file.parts)
    return {file.relative_to(package) for file in files}


def test_a_wheel_has_the_whole_package_and_no_other(installed):
    assert [each.name for each in installed.iterdir() if each.suffix != ".dist-info"] == ["foldin"]
    assert files_of(installed / "foldin") == files_of(ROOT / "src/foldin")


def test_a_users_own_app_core_and_trainer_folders_stay_their_own(installed, tmp_path):
    for name in ("app", "core", "trainer"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "mine.py").touch()
    (tmp_path / "core/__init__.py").touch()
    program = (
        "import app.mine, core.mine, trainer.mine, foldin.app.server, foldin.trainer.pipeline;"
        "print(foldin.app.server.__file__)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env={"PYTHONPATH": f".:{installed}"}
    )
    assert output.decode().startswith(str(installed))
