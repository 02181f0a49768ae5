import json
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from foldin.cli import cli
from foldin.core.data.user import User

FOLDIN = [sys.executable, "-c", "from foldin.cli import main; main()"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *flags):
        (tmp_path / "file.csv").write_text(text)
        result = CliRunner().invoke(cli, ["import", "file.csv", *flags], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_a_dry_run_shows_how_the_file_is_read_and_makes_no_store(run, tmp_path):
    assert run("userId;movieId;rating;note\n1;7;4,5;x\n2;7;1;y\n", "--dry-run").splitlines() == [
        "file.csv: UTF-8, separated by semicolons, with a header",
        "  columns    user_id = userId, item_id = movieId, rating",
        "  ignored    note",
        "  users      2",
        "  items      1",
        "  ratings    2, from 1 to 4.5",
        "  no time    2 rows, taken as the oldest",
        "Dry run: nothing was stored.",
    ]
    assert not (tmp_path / "foldin-data").exists()


def test_flags_reach_the_reader_and_the_report_is_json(run):
    flags = "--columns -,user_id,item_id,timestamp --type like --date-format day-first"
    text = "x,1,7,01/02/2011\nx,2,7,never\n"
    report = json.loads(run(text, *flags.split(), "--skip-bad-rows", "--json"))
    (file,) = report["files"]
    assert report["changed"]
    assert (file["events"], file["bad_rows"]) == ({"like": 1}, 1)
    assert file["time_span"] == ["2011-02-01T00:00:00Z"] * 2


def test_a_bad_row_in_a_pipe_is_one_line_and_no_store(tmp_path):
    command, text = [*FOLDIN, "import", "/dev/stdin"], "user,item,rating\n1,2,3\n1,3,good\n"
    result = subprocess.run(command, input=text, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    (message,) = result.stderr.splitlines()
    assert "line 3: rating is 'good'" in message
    assert not (tmp_path / "foldin-data").exists()


def test_a_killed_import_is_safe_to_repeat(run, store, store_url, tmp_path):
    users = 6_000
    text = "user,item\n" + "".join(f"{user},lamp\n" * 2 for user in range(users))
    (tmp_path / "file.csv").write_text(text)
    with subprocess.Popen([*FOLDIN, "import", "file.csv", "--store", store_url]) as process:
        while store.read_users(["0"])[0].document is None:
            assert process.poll() is None
        process.kill()
    assert process.returncode == -signal.SIGKILL
    run(text, "--store", store_url)
    lengths = [len(User.unpack(u.document).history) for page in store.scan_users() for u in page]
    assert lengths == [2] * users
