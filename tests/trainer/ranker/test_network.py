import numpy as np

from foldin.core.ranking.signals import FEATURES
from foldin.trainer.ranker.examples import Example
from foldin.trainer.ranker.network import WEIGHT_DECAY, Network


def loss(weights, batch):
    linear, hidden, bias, output = weights
    total = 0
    for example in batch:
        logits = (
            example.features @ linear + np.maximum(example.features @ hidden + bias, 0) @ output
        )
        total += np.logaddexp.reduce(logits) - logits[example.chosen].mean()
    decay = sum(np.square(each).sum() for each in (linear, hidden, output))
    return total / len(batch) + WEIGHT_DECAY / 2 * decay


def test_the_gradient_is_that_of_the_loss_by_finite_differences():
    random = np.random.default_rng(0)
    network, batch = Network(len(FEATURES), random), []
    for weights in network.weights:
        weights[:] = random.normal(0, 0.3, weights.shape)
    for candidates, chosen in ((5, 1), (12, 3), (2, 1)):
        features = random.standard_normal((candidates, len(FEATURES)), np.float32)
        labels = random.permutation(candidates) < chosen
        batch.append(Example(0, features, labels, ~labels, chosen, 0.0))

    gradients = network.gradients(np.vstack([each.features for each in batch]), batch)

    exact, step = [each.astype(float) for each in network.weights], 1e-7
    at_start = loss(exact, batch)
    for weights, gradient in zip(exact, gradients, strict=True):
        measured = np.zeros_like(weights)
        for place in np.ndindex(weights.shape):
            weights[place] += step
            measured[place] = (loss(exact, batch) - at_start) / step
            weights[place] -= step
        np.testing.assert_allclose(gradient, measured, atol=1e-5)
