from datetime import timedelta

import pytest

from foldin.core.data.durations import parse_duration
from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("15m", 900), ("1.5h", 5_400), ("30d", 2_592_000)]
)
def test_a_duration_is_a_number_and_a_unit(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "15", "0s", "-1h", "1M", "1h30m", "infd", "9" * 20 + "d"])
def test_anything_else_is_refused(text):
    with pytest.raises(InvalidInput, match="not a duration"):
        parse_duration(text)


def test_settings_take_durations_and_never_guess_a_unit(monkeypatch):
    monkeypatch.setenv("FOLDIN_ITEM_LIFETIME", "12h")
    assert Settings.load().item_lifetime == timedelta(hours=12)
    monkeypatch.setenv("FOLDIN_RETENTION", "30")
    with pytest.raises(InvalidInput, match=r"FOLDIN_RETENTION.*not a duration"):
        Settings.load()
