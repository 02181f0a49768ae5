"""Fits the ranker: softmax cross-entropy over each example's candidates, by Adam."""

from dataclasses import replace

import numpy as np

from foldin.core.model.ranker import UNBOUNDED, Ranker
from foldin.core.numeric.arrays import Doubles, Floats
from foldin.core.ranking.signals import DEFAULT_RANKER, SIGNALS
from foldin.trainer.data.sweep import with_one_blas_thread
from foldin.trainer.ranker.examples import Example, ExampleGroup, K

MIN_EXAMPLES = 300
_HIDDEN = 16
_BATCH, _MAX_STEPS, _MAX_PASSES = 32, 1_000, 20
_RATE = 0.01
WEIGHT_DECAY = 0.005
_MONOTONE = np.array(
    [each.reason in ("history", "rating") for each in SIGNALS for _ in each.features]
)
_NOT_LEARNED = [name for each in SIGNALS for name in each.not_learned]
_SIGNS = np.resize(np.array([1, -1], np.float32), _HIDDEN)


@with_one_blas_thread
def fit_ranker(groups: list[ExampleGroup], seed: int, effort: float = 1.0) -> Ranker | None:
    """Fit a ranker, or return None if the examples are too few. `effort` scales the steps."""
    weighted = [
        (example, weight)
        for group_weight, group, _ in groups
        for example, weight in zip(group, group_weight * _weights(group), strict=True)
        if example.chosen.any()
    ]
    if len(weighted) < MIN_EXAMPLES:
        return None
    examples = [example for example, _ in weighted]
    probabilities = np.array([weight for _, weight in weighted])
    sample = np.arcsinh(np.vstack([example.features[::3] for example in examples]))
    mean, spread = sample.mean(axis=0, dtype=float).astype(np.float32), sample.std(axis=0)
    bounds = np.column_stack([sample.min(axis=0), sample.max(axis=0)])
    varies = (bounds[:, 0] < bounds[:, 1]) & ~np.isin(DEFAULT_RANKER.names, _NOT_LEARNED)
    scale = np.divide(varies, np.maximum(spread, 0.05), dtype=np.float32)

    random = np.random.default_rng(seed)
    network = Network(len(mean), random)
    steps = min(int(effort * _MAX_STEPS), _MAX_PASSES * len(examples) // _BATCH)
    for step, batch in enumerate(
        random.choice(len(examples), (steps, _BATCH), p=probabilities / probabilities.sum())
    ):
        chosen = [examples[row] for row in batch]
        features = (np.arcsinh(np.concatenate([each.features for each in chosen])) - mean) * scale
        network.descend(features, chosen, step + 1, _RATE * min(1, 2 * (1 - step / steps)))

    # Undo the standardising. A feature that never varied keeps its default weight.
    linear = np.where(varies, network.linear * scale, DEFAULT_RANKER.linear)
    bounds[~varies] = UNBOUNDED
    hidden = network.hidden * scale[:, None]
    bias = network.bias - mean @ hidden
    ranker = Ranker(DEFAULT_RANKER.names, linear, bounds, hidden, bias, network.output, 0.0)
    totals = [np.logaddexp.reduce(ranker.logits(each.features.T)) for each in examples[::10]]
    return replace(ranker, offset=-float(np.median(totals)))  # makes the logits roughly log chances


def _weights(group: list[Example]) -> Doubles:
    """Each example's weight. Users weigh equally, and an example with more to find weighs more."""
    if not group:
        return np.zeros(0)
    users = np.array([example.user for example in group])
    weights = 1 / np.bincount(users)[users]
    found = [example.chosen.sum() / np.clip(example.unseen_liked, 1, K) for example in group]
    return weights / weights.sum() * np.sqrt(found)  # type: ignore[no-any-return]


class Network:
    """A `Ranker` in training, on standardised features."""

    def __init__(self, size: int, random: np.random.Generator) -> None:
        self.linear = np.zeros(size, np.float32)
        self.hidden = random.standard_normal((size, _HIDDEN), np.float32) * size**-0.5
        self.bias, self.output = np.zeros((2, _HIDDEN), np.float32)
        self._project()
        self.weights = self.linear, self.hidden, self.bias, self.output
        self._moments = [np.zeros((2, *each.shape), np.float32) for each in self.weights]

    def descend(self, features: Floats, batch: list[Example], step: int, rate: float) -> None:
        """Take one step of Adam (Kingma and Ba, 2015)."""
        for weights, gradient, (first, second) in zip(
            self.weights, self.gradients(features, batch), self._moments, strict=True
        ):
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            weights -= rate * first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.99**step)) + 1e-8)
        self._project()

    def _project(self) -> None:
        """Constrain the weights so that a better match with the user never lowers the logit.

        Half the hidden units add to the logit and half subtract, and each agrees in sign with its
        weights for those features.
        """
        self.linear[_MONOTONE] = np.maximum(self.linear[_MONOTONE], 0)
        self.hidden[_MONOTONE] = _SIGNS * np.maximum(_SIGNS * self.hidden[_MONOTONE], 0)
        self.output[:] = _SIGNS * np.maximum(_SIGNS * self.output, 0)

    def gradients(self, features: Floats, batch: list[Example]) -> list[Floats]:
        """The gradient of the batch's loss, for each of `weights`.

        The loss is the mean cross-entropy between the softmax over an example's candidates and the
        uniform distribution over its chosen ones, plus L2 decay on all weights but the biases.
        """
        lengths = np.array([len(example.chosen) for example in batch])
        starts = np.cumsum(lengths) - lengths

        def normalised(values: Floats) -> Floats:
            return np.asarray(values / np.repeat(np.add.reduceat(values, starts), lengths))

        active = np.maximum(features @ self.hidden + self.bias, 0)
        logits = active @ self.output + features @ self.linear
        predicted = normalised(
            np.exp(logits - np.repeat(np.maximum.reduceat(logits, starts), lengths))
        )
        chosen = normalised(np.concatenate([example.chosen for example in batch], dtype=np.float32))
        error = (predicted - chosen) / len(batch)
        passed = (active > 0) * error[:, None]
        return [
            error @ features + WEIGHT_DECAY * self.linear,
            features.T @ passed * self.output + WEIGHT_DECAY * self.hidden,
            np.ones_like(error) @ passed * self.output,
            error @ active + WEIGHT_DECAY * self.output,
        ]
