import pytest

from foldin.core.data.attributes import (
    MAX_ATTRIBUTES,
    check_attributes,
    combine_changes,
    merge_attributes,
)
from foldin.core.errors import InvalidInput


def test_ordinary_values_are_kept_as_they_are():
    given = {"title": "Amélie", "year": 2001, "price": 9.5, "new": False, "tags": ["a"], "x": None}
    assert repr(check_attributes(given)) == repr(given)


def test_times_become_iso_text_in_utc():
    given = {"created_at": 86_400, "expires_at": "2099-01-01T02:00:00+02:00"}
    assert check_attributes(given) == {
        "created_at": "1970-01-02T00:00:00Z",
        "expires_at": "2099-01-01T00:00:00Z",
    }


def test_an_embedding_becomes_floats():
    assert repr(check_attributes({"embedding": [1, 0.5]})) == "{'embedding': [1.0, 0.5]}"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("", 1),
        ("$in", 1),
        ("n" * 129, 1),
        ("a\nb", 1),
        ("price", float("nan")),
        ("price", float("inf")),
        ("code", 2**63),
        ("note", "\ud800"),
        ("note", "x" * 20_001),
        ("tags", ["\udfff"]),
        ("tags", ["a"] * 1_001),
        ("tags", [1, 2]),
        ("size", {"width": 1}),
        ("title", 1984),
        ("available", "yes"),
        ("expires_at", "soon"),
        ("embedding", []),
        ("embedding", ["1"]),
        ("embedding", [True]),
        ("embedding", [1e39]),
        ("embedding", [0.0] * 4_097),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_bad_attribute_is_refused_by_name(name, value):
    with pytest.raises(InvalidInput) as refusal:
        check_attributes({"fine": 1, name: value})
    assert str(refusal.value).startswith(f"attribute {name[:60]!r}")


def test_merging_sets_and_removes_without_touching_the_old_attributes():
    old = {"a": 1, "b": 2, "c": 3}
    assert merge_attributes(old, {"a": 0, "b": None, "d": None}) == {"a": 0, "c": 3}
    assert old == {"a": 1, "b": 2, "c": 3}


def test_merging_cannot_grow_past_the_limit():
    full = {f"a{n}": n for n in range(MAX_ATTRIBUTES)}
    with pytest.raises(InvalidInput, match="more than 200"):
        merge_attributes(full, {"another": 1})


def test_combined_changes_keep_the_later_value_and_its_removals():
    changes = [("a", {"x": 1, "y": 1}), ("b", {"x": 2}), ("a", {"x": None, "z": 3})]
    assert combine_changes(changes) == {"a": {"x": None, "y": 1, "z": 3}, "b": {"x": 2}}
