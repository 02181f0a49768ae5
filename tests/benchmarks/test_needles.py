from benchmarks.needles import MATCHES, lists_among


def test_a_narrow_filter_finds_all_its_items_in_a_large_catalogue():
    assert {length for length, _ in lists_among(40_000)} == {MATCHES}
