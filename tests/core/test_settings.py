import pytest

from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings, TrainingSettings


def test_the_defaults_are_local_and_lose_nothing():
    settings = Settings.load()
    assert (settings.host, settings.store) == ("127.0.0.1", "./foldin-data")
    assert not settings.redis_allow_data_loss


def test_a_flag_overrides_its_variable_only_when_given(monkeypatch):
    monkeypatch.setenv("FOLDIN_REFINE", "3")
    assert TrainingSettings.load(refine=None).refine == 3
    assert TrainingSettings.load(refine=0).refine == 0


def test_an_empty_variable_is_not_set(monkeypatch):
    monkeypatch.setenv("FOLDIN_API_KEY", "")
    assert Settings.load().api_key is None


def test_a_bad_value_is_blamed_on_where_it_came_from(monkeypatch):
    with pytest.raises(InvalidInput, match=r"^--learning-rate: "):
        TrainingSettings.load(learning_rate=0)
    monkeypatch.setenv("FOLDIN_PORT", "http")
    with pytest.raises(InvalidInput, match=r"^FOLDIN_PORT: "):
        Settings.load(port=None)


def test_event_types_can_be_added_and_changed(monkeypatch):
    monkeypatch.setenv("FOLDIN_EVENT_TYPES", '{"share": {"weight": 4}, "view": {"weight": 1}}')
    types = Settings.load().types
    assert [types.by_name[name].weight for name in ("share", "view", "click")] == [4, 1, 1]
    with pytest.raises(InvalidInput, match="FOLDIN_EVENT_TYPES"):
        types.check("wave")


@pytest.mark.parametrize("text", ["share=4", '{"share": {"wieght": 4}}'])
def test_bad_event_types_are_explained(monkeypatch, text):
    monkeypatch.setenv("FOLDIN_EVENT_TYPES", text)
    with pytest.raises(InvalidInput, match=r"(?i)event_types"):
        Settings.load()


def test_a_prefix_cannot_hold_a_hash_tag():
    with pytest.raises(InvalidInput, match="redis-prefix"):
        Settings.load(redis_prefix="{shop}")


def test_secrets_are_never_printed():
    settings = Settings.load(store="redis://:hunter2@127.0.0.1", api_key="hunter2" * 5)
    assert "hunter2" not in f"{settings} {settings!r}"


def test_a_key_read_from_a_file_loses_its_newline(monkeypatch):
    monkeypatch.setenv("FOLDIN_API_KEY", "abc\n")
    assert Settings.load().api_keys == [b"abc"]
