"""The learnt ranker: a few dozen signals in, one logit out. With x an item's signals and c the user's situation,

    rough(x, c) = (W [c, 1]) . x                           for every item
    logit(x, c) = rough + MLP(x, max over items of x, c)   for the best by `rough`

`gnn.ranker_training` gives it weights to train, and `gnn.frozen` those that serve.
"""

from unbubble.gnn.backend import Array, Layer, library, silu


class RankerNet:
    """F counts the signals, and C the numbers of a situation."""

    mean: Array  # [F]
    scale: Array  # [F]: 0 for a signal that never varied
    lowest: Array  # [C]
    highest: Array  # [C]
    linear: Layer
    of_item: Layer
    of_user: Layer
    out: Layer

    def weights(self, situation: Array) -> Array:
        """[..., C] -> [..., F]: those of the rough score, for signals on their own scales."""
        return self.linear(self._bounded(situation)) * self.scale

    def correction(self, signals: Array, best: Array, situation: Array) -> Array:
        """[..., S, F], [..., F], [..., C] -> [..., S]"""
        about = library(best).concat([(best - self.mean) * self.scale / 3, self._bounded(situation)], -1)
        user = self.of_user(about)
        hidden = self.of_item((signals - self.mean) * self.scale) + user[..., None, :]  # [..., S, WIDTH]
        return self.out(silu(hidden))[..., 0]

    def _bounded(self, situation: Array) -> Array:
        """From -1 to 1 over what training saw. A situation beyond that counts as the nearest that it did."""
        span = self.highest - self.lowest
        return (2 * (situation.clip(self.lowest, self.highest) - self.lowest) - span) / span.clip(min=1e-6)
