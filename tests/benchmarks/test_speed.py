from benchmarks import datasets
from benchmarks.speed import run, selective_filter
from benchmarks.speed.rounds import alternating, median_ratio


def test_a_narrow_filter_finds_all_its_items_in_a_large_catalogue():
    assert {length for length, _ in selective_filter.lists_among(40_000)} == {
        selective_filter.MATCHES
    }


def test_the_table_keeps_a_part_from_an_earlier_run(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(datasets, "CACHE", tmp_path)
    run.main(["--tiny", "--only", "selective_filter"])
    capsys.readouterr()

    run.main(["--tiny", "--only", "bias_svd"])

    printed = capsys.readouterr()
    rows = [line.strip("| ").split("|") for line in printed.out.splitlines()]
    outcomes = {row[0].strip(): row[-1].strip() for row in rows}
    assert (outcomes["selective_filter"], outcomes["bias_svd"]) == ("met", "not measured")
    assert "--data FOLDER" in printed.err


def test_rivals_take_turns_and_one_slow_round_does_not_move_their_ratio():
    clock = iter([1, 2, 200, 1, 1, 2])

    seconds = alternating({"ours": clock.__next__, "peer": clock.__next__}, rounds=3)

    assert seconds == {"ours": [1, 1, 1], "peer": [2, 200, 2]}
    assert median_ratio(seconds["peer"], seconds["ours"]) == 2
