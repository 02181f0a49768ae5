"""The README's commands work as they stand, and the docs name what exists."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from foldin.core.settings import EngineSettings, Settings, TrainingSettings
from tests.service_process import FOLDIN

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_quick_start_leads_from_files_to_a_personal_list(sample, serve, tmp_path):
    readme = PAGES[0].read_text()
    *preparing, serving = re.findall(r"^foldin (.*)$", readme, re.MULTILINE)
    for file in (sample.ratings, sample.items):
        (tmp_path / file.name).symlink_to(file)
    for line in preparing:
        subprocess.run([FOLDIN, *shlex.split(line)], cwd=tmp_path, check=True, capture_output=True)

    assert serving == "serve"
    url = serve(tmp_path / "foldin-data").url
    for line in re.findall(r"^curl .*$", readme, re.MULTILINE):
        command = shlex.split(line.replace("localhost:8000", url))
        reply = subprocess.check_output([*command, "--silent", "--fail", "--noproxy", "*"])
    assert json.loads(reply)["strategy"] == "personalized"


def test_every_setting_is_documented_with_its_default():
    page = (ROOT / "docs/settings.md").read_text()
    rows = dict(re.findall(r"^\| `FOLDIN_(\w+)` \|(.*?)\|", page, re.MULTILINE))
    fields = Settings.model_fields | TrainingSettings.model_fields | EngineSettings.model_fields
    assert set(rows) == {name.upper() for name in fields}
    for name, field in fields.items():
        if isinstance(field.default, str | int | float):
            assert rows[name.upper()].strip() == f"`{field.default}`".lower()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
