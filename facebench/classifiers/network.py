"""A network with one hidden layer, and its training by Adam."""

import numpy as np

from facebench.types import Floats, Ints

BATCH, FEWEST_BATCHES = 256, 4
MOMENTUM, MEMORY = 0.9, 0.999  # Adam's two betas
SPREADS = (0.07, 0.1)  # of the first weights in each layer


class Network:
    """logits = relu(x @ first) @ second + offsets, for inputs x whose last feature is 1.

    `layers` are the three arrays as training leaves them. `averaged` is their running mean over
    the recent epochs, which is steadier and is what `logits` uses.
    """

    def __init__(
        self, inputs: int, hidden: int, classes: int, rate: float, random_state: int | None
    ) -> None:
        self.hidden, self.rate = hidden, rate
        self.epochs = self._steps = 0
        self._rng = np.random.default_rng(random_state)
        # One flat vector each, so that a step of Adam is a few calls whatever the layers.
        shapes = [(inputs, hidden), (hidden, classes), (1, classes)]
        ends = np.cumsum([rows * columns for rows, columns in shapes])
        state = np.zeros((5, ends[-1]), np.float32)
        self._values, self._mean, self._gradient, self._velocity, self._power = state
        self.layers, self.averaged, self._slopes = (
            [part.reshape(shape) for part, shape in zip(np.split(flat, ends), shapes, strict=False)]
            for flat in state[:3]
        )
        for layer, spread in zip(self.layers, SPREADS, strict=False):
            layer[:] = self._rng.normal(0, spread, layer.shape)

    def logits(self, design: Floats) -> Floats:
        """(n, classes)."""
        first, second, offsets = self.averaged
        logits: Floats = np.maximum(design @ first, 0) @ second + offsets
        return logits

    def train(self, design: Floats, y: Ints, rows: Ints, until: int) -> None:
        """Pass over those rows, in shuffled batches, until `epochs` reaches `until`."""
        size = -(-len(rows) // max(-(-len(rows) // BATCH), FEWEST_BATCHES))
        while self.epochs < until:
            order = rows[self._rng.permutation(len(rows))]
            for first in range(0, len(rows), size):
                batch = order[first : first + size]
                self.differentiate(design.take(batch, axis=0), y[batch])
                self._descend()
            self.epochs += 1
            self._mean += (self._values - self._mean) * (4 / (self.epochs + 3))

    def differentiate(self, design: Floats, y: Ints) -> list[Floats]:
        """The gradient of the summed cross-entropy with respect to each of `layers`."""
        first, second, offsets = self.layers
        # Samples run along the last axis, where reducing over classes is quickest.
        hidden = first.T @ design.T
        active = hidden > 0
        hidden *= active
        errors = second.T @ hidden
        errors += offsets.T
        errors -= errors.max(axis=0)
        np.exp(errors, out=errors)
        errors /= errors.sum(axis=0)
        errors[y, np.arange(len(y))] -= 1
        blame = second @ errors
        blame *= active
        np.matmul(design.T, blame.T, out=self._slopes[0])
        np.matmul(hidden, errors.T, out=self._slopes[1])
        errors.sum(axis=1, out=self._slopes[2][0])
        return self._slopes

    def _descend(self) -> None:
        self._steps += 1
        # The running sums leave out Adam's factors (1 - beta); the step's size puts them back.
        self._velocity *= MOMENTUM
        self._velocity += self._gradient
        self._power *= MEMORY
        self._power += self._gradient**2
        size = self.rate * (1 - MOMENTUM) / (1 - MOMENTUM**self._steps)
        size *= ((1 - MEMORY**self._steps) / (1 - MEMORY)) ** 0.5
        self._values -= size * self._velocity / np.sqrt(self._power + 1e-12)
