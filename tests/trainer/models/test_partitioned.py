"""A data set in several partitions, as Spark has it, gives the model that one partition gives."""

import math

import numpy as np
import pytest

from foldin.core.live.trending import HALF_LIVES
from foldin.core.model.cooccurrence import Cooccurrence
from foldin.core.model.ease import Ease
from foldin.core.numeric.arrays import joined
from foldin.core.numeric.rows import Rows
from foldin.core.registry.model_file import check_finite
from foldin.core.settings import TrainingSettings
from foldin.trainer.data import popularity
from foldin.trainer.data.dataset import PartitionedDataset, sample_on_driver
from foldin.trainer.data.partitioned import LocalPartitioned
from foldin.trainer.models.blocks import Matrix, by_code, item_blocks, rows_by_code, user_blocks
from foldin.trainer.models.components import fit_components
from foldin.trainer.validation.metrics import ndcg
from tests.worlds import World, dataset_of

DEFAULTS = TrainingSettings()


def split(dataset, count, sample=math.inf):
    parts = [dataset.only(np.arange(n, len(dataset.user_ids), count)) for n in range(count)]
    return PartitionedDataset(
        LocalPartitioned(parts, sample / count), dataset.catalogue, dataset.types
    )


@pytest.mark.parametrize("count", [1, 2, 5, 12])
def test_blocks_send_what_a_product_of_matrices_needs(count):
    random = np.random.default_rng(count)
    dense = random.random((30, 9)) * (random.random((30, 9)) < 0.2)
    user_vectors, item_vectors = random.random((30, 2)), random.random((9, 2))

    def matrix(rows):
        offsets = np.cumsum([0, *np.count_nonzero(rows, axis=1)])
        return Matrix(offsets, rows.nonzero()[1].astype(np.int32), (rows[rows != 0],))

    def product(block, received):
        terms = block.columns[0][:, None] * joined(received)[block.others]
        rows = np.split(terms, block.offsets[1:])[:-1]
        return np.reshape([row.sum(axis=0) for row in rows], (-1, 2))

    def send_entries(block):
        line = np.empty_like(block.columns[0])
        line[block.routing.positions_of(slice(None))] = block.columns[0]
        return block.routing.split_entries(line)

    parts = LocalPartitioned(np.array_split(dense, count)).map(matrix)
    users, items = user_blocks(parts), item_blocks(parts, 9)
    own = LocalPartitioned(np.array_split(user_vectors, count))
    to_items = users.map(lambda block, table: block.routing.split_rows(table), own).shuffle()
    to_users = items.map(
        lambda block: block.routing.split_rows(item_vectors[block.codes])
    ).shuffle()
    np.testing.assert_allclose(
        by_code(items.map(product, to_items).collect()), dense.T @ user_vectors
    )
    np.testing.assert_allclose(joined(users.map(product, to_users).collect()), dense @ item_vectors)

    for senders, receivers in ((users, items), (items, users)):
        sent = senders.map(send_entries).shuffle()
        for block, messages in zip(receivers.collect(), sent.collect(), strict=True):
            np.testing.assert_array_equal(block.routing.merge_entries(messages), block.columns[0])


def test_items_rows_of_any_length_come_back_in_the_order_of_their_codes():
    rows = Rows.from_lengths(np.array([2, 0, 1, 3, 1]), np.arange(7))
    back = rows_by_code([rows.take(np.arange(number, 5, 3)) for number in range(3)])
    assert (back.offsets.tolist(), back.entries.tolist()) == ([0, 2, 2, 3, 6, 7], list(range(7)))


def test_quality_is_within_a_hundredth_when_the_sample_is_a_quarter(film_records):
    histories, items = film_records
    past = {user: entries[: len(entries) * 4 // 5] for user, entries in histories.items()}
    dataset = dataset_of(past, items)

    def quality(parts):
        world, errors, gains = World.of(fit_components(parts, DEFAULTS).model, parts), [], []
        for user, known in past.items():
            wanted, ratings, times = zip(*histories[user][len(known) :], strict=True)
            errors += list(world.predict(known, wanted, times) - ratings)
            gains.append(ndcg(np.isin(world.top(known), wanted), len(wanted), 10))
        return np.sqrt(np.mean(np.square(errors))), np.mean(gains)

    rmse, gain = quality(split(dataset, 4, sample=len(dataset.records) / 4))
    local_rmse, local_gain = quality(dataset)
    assert rmse < 1.01 * local_rmse
    assert gain > 0.99 * local_gain


def test_items_outside_the_sample_get_vectors_and_neighbours(film_records):
    dataset = dataset_of(film_records[0])
    parts = split(dataset, 3, sample=300)
    sample = sample_on_driver(parts, DEFAULTS.seed)
    outside = np.setdiff1d(dataset.records["item"], sample.records["item"]).astype(np.int32)
    assert len(sample.records) < 600
    assert len(outside) > 100

    model, local = (fit_components(each, DEFAULTS).model for each in (parts, dataset))
    readings = {
        "biases": lambda each: each.bias_svd.item_means.take(outside)[:, -1],
        "als": lambda each: each.als.item_factors.take(outside),
        "cooccurrence": lambda each: each.get(Cooccurrence).between(outside, outside),
        "ease": lambda each: each.get(Ease).between(outside, outside),
    }
    for name, read in readings.items():
        assert np.corrcoef(read(model).ravel(), read(local).ravel())[0, 1] > 0.95, name


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_partitions_may_have_no_users_no_ratings_or_no_items():
    histories = {"ada": [("a", 4, 1), ("b", 2, 2)], "bob": [("a", "click", 3)], "cy": []}
    dataset = dataset_of(histories, users={"ada": {"age": 30}, "bob": {"age": 30}})
    model = fit_components(split(dataset, 5), DEFAULTS).model
    check_finite(model.to_arrays())
    assert model.popularity.tolist() == fit_components(dataset, DEFAULTS).model.popularity.tolist()


def test_trending_needs_only_each_partitions_newest_records(film_records, monkeypatch):
    dataset = dataset_of(*film_records)
    whole = popularity.count_trending(dataset)
    monkeypatch.setattr(popularity, "_FADED_AFTER", 24 * HALF_LIVES[1])
    parts = popularity.count_trending(split(dataset, 3))
    np.testing.assert_array_equal(parts.popularity, whole.popularity)
    assert parts.clock == pytest.approx(whole.clock)
    for level in (0, 1):
        counts = (each.counts[level] * each.scale(level) for each in (parts, whole))
        np.testing.assert_allclose(*counts, rtol=0.02, atol=1e-4)
