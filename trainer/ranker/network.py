"""Fits the ranker: softmax cross-entropy over each example's candidates, by Adam."""

from dataclasses import replace

import numpy as np

from foldin.core.model.ranker import UNBOUNDED, Ranker
from foldin.core.numeric.arrays import Doubles, Floats
from foldin.core.ranking.signals import SIGNALS
from foldin.core.ranking.strategies import DEFAULT_RANKER, NOT_LEARNED
from foldin.trainer.data.sweep import with_one_blas_thread
from foldin.trainer.validation.examples import Example, Group, K

MIN_EXAMPLES = 300
_HIDDEN = 16
_BATCH, _MAX_STEPS, _MAX_PASSES = 32, 1_000, 20
_RATE = 0.01
_DECAY = 0.005
_RISING = np.array([each.reason in ("history", "rating") for each in SIGNALS for _ in each.names])
_SIGNS = np.resize(np.array([1, -1], np.float32), _HIDDEN)


@with_one_blas_thread
def fit_ranker(groups: list[Group], seed: int, effort: float = 1.0) -> Ranker | None:
    """None if the examples are too few to learn from."""
    weighed = [
        (example, weight)
        for share, group, _ in groups
        for example, weight in zip(group, share * _weights(group), strict=True)
        if example.picked.any()
    ]
    if len(weighed) < MIN_EXAMPLES:
        return None
    examples = [example for example, _ in weighed]
    chances = np.array([weight for _, weight in weighed])
    sample = np.arcsinh(np.vstack([example.signals[::3] for example in examples]))
    mean, spread = sample.mean(axis=0, dtype=float).astype(np.float32), sample.std(axis=0)
    bounds = np.column_stack([sample.min(axis=0), sample.max(axis=0)])
    varies = (bounds[:, 0] < bounds[:, 1]) & ~np.isin(DEFAULT_RANKER.names, NOT_LEARNED)
    scale = np.divide(varies, np.maximum(spread, 0.05), dtype=np.float32)

    random = np.random.default_rng(seed)
    network = _Network(len(mean), random)
    steps = min(int(effort * _MAX_STEPS), _MAX_PASSES * len(examples) // _BATCH)
    for step, batch in enumerate(
        random.choice(len(examples), (steps, _BATCH), p=chances / chances.sum())
    ):
        chosen = [examples[row] for row in batch]
        signals = (np.arcsinh(np.concatenate([each.signals for each in chosen])) - mean) * scale
        network.descend(signals, chosen, step + 1, _RATE * min(1, 2 * (1 - step / steps)))

    # Undo the standardising. A signal that was silent keeps its default, for when it speaks.
    linear = np.where(varies, network.linear * scale, DEFAULT_RANKER.linear)
    bounds[~varies] = UNBOUNDED
    hidden = network.hidden * scale[:, None]
    bias = network.bias - mean @ hidden
    ranker = Ranker(DEFAULT_RANKER.names, linear, bounds, hidden, bias, network.output, 0.0)
    totals = [np.logaddexp.reduce(ranker.logits(each.signals.T)) for each in examples[::10]]
    return replace(ranker, offset=-float(np.median(totals)))  # makes the logits roughly log chances


def _weights(group: list[Example]) -> Doubles:
    """Users weigh equally. An example with more picks among its candidates has more to gain."""
    if not group:
        return np.zeros(0)
    users = np.array([example.user for example in group])
    weights = 1 / np.bincount(users)[users]
    found = [example.picked.sum() / np.clip(example.unseen_picks, 1, K) for example in group]
    return weights / weights.sum() * np.sqrt(found)  # type: ignore[no-any-return]


class _Network:
    """A `Ranker` in training, on standardised signals."""

    def __init__(self, size: int, random: np.random.Generator) -> None:
        self.linear = np.zeros(size, np.float32)
        self.hidden = random.standard_normal((size, _HIDDEN), np.float32) * size**-0.5
        self.bias, self.output = np.zeros((2, _HIDDEN), np.float32)
        self._keep_rising()
        self._weights = self.linear, self.hidden, self.bias, self.output
        self._moments = [np.zeros((2, *each.shape), np.float32) for each in self._weights]

    def descend(self, signals: Floats, batch: list[Example], step: int, rate: float) -> None:
        for weights, gradient, (first, second) in zip(
            self._weights, self._gradients(signals, batch), self._moments, strict=True
        ):
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            weights -= rate * first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.99**step)) + 1e-8)
        self._keep_rising()

    def _keep_rising(self) -> None:
        """A better match with the user never lowers the logit. Half the units bend it upwards and
        half downwards, and each agrees in sign with its weights for those signals."""
        self.linear[_RISING] = np.maximum(self.linear[_RISING], 0)
        self.hidden[_RISING] = _SIGNS * np.maximum(_SIGNS * self.hidden[_RISING], 0)
        self.output[:] = _SIGNS * np.maximum(_SIGNS * self.output, 0)

    def _gradients(self, signals: Floats, batch: list[Example]) -> list[Floats]:
        lengths = np.array([len(example.picked) for example in batch])
        starts = np.cumsum(lengths) - lengths

        def shares(values: Floats) -> Floats:
            return np.asarray(values / np.repeat(np.add.reduceat(values, starts), lengths))

        active = np.maximum(signals @ self.hidden + self.bias, 0)
        logits = active @ self.output + signals @ self.linear
        guessed = shares(np.exp(logits - np.repeat(np.maximum.reduceat(logits, starts), lengths)))
        picked = shares(np.concatenate([example.picked for example in batch], dtype=np.float32))
        error = (guessed - picked) / len(batch)
        passed = (active > 0) * error[:, None]
        return [
            error @ signals + _DECAY * self.linear,
            signals.T @ passed * self.output + _DECAY * self.hidden,
            np.ones_like(error) @ passed * self.output,
            error @ active + _DECAY * self.output,
        ]
