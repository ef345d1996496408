"""A trained module in NumPy: the same formulas as in training, over layers that are rebuilt from its state dict."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from unbubble.gnn.backend import layer_norm
from unbubble.gnn.encoder import HistoryEncoder
from unbubble.gnn.hops import HopScorer
from unbubble.gnn.ranker import RankerNet
from unbubble.graph.source import Floats

type Weights = Mapping[str, np.ndarray]
"""Named as in torch's state dict."""


def part(weights: Weights, prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)}


class Linear:
    def __init__(self, weight: Floats, bias: Floats | None = None) -> None:
        self.weight = weight  # [outputs, inputs]
        self.bias = bias  # [outputs]

    def __call__(self, x: Floats) -> Floats:
        """With more than two axes, NumPy would make a product of each matrix."""
        outputs = x.reshape(-1, x.shape[-1]) @ self.weight.T
        if self.bias is not None:
            outputs += self.bias
        return outputs.reshape(*x.shape[:-1], len(self.weight))


class LayerNorm:
    def __init__(self, weight: Floats, bias: Floats) -> None:
        self.weight = weight  # [width]
        self.bias = bias  # [width]

    def __call__(self, x: Floats) -> Floats:
        return layer_norm(x) * self.weight + self.bias


class LSTM:
    """As `torch.nn.LSTM`, with one layer and the batch first. A sigmoid is (1 + tanh(x / 2)) / 2."""

    def __init__(self, weight_ih_l0: Floats, weight_hh_l0: Floats, bias_ih_l0: Floats, bias_hh_l0: Floats) -> None:
        width = weight_hh_l0.shape[1]
        self.scale = np.array([0.5, 0.5, 1, 0.5], np.float32).repeat(width)  # [4 width]: the third is no sigmoid
        self.shift = 1 - self.scale
        self.of_input = Linear(weight_ih_l0 * self.scale[:, None], (bias_ih_l0 + bias_hh_l0) * self.scale)
        self.of_hidden = np.ascontiguousarray(weight_hh_l0.T * self.scale)  # [width, 4 width]

    def __call__(self, x: Floats) -> tuple[Floats, tuple[Floats, Floats]]:
        """[B, T, width] -> [B, T, width], and the last state."""
        width = len(self.of_hidden)
        from_inputs = self.of_input(x.transpose(1, 0, 2))  # [T, B, 4 width]
        outputs = np.empty((x.shape[1], len(x), width), np.float32)  # [T, B, width]
        hidden, cell = np.zeros((2, len(x), width), np.float32)
        gates = np.empty_like(from_inputs[0])  # [B, 4 width]
        write, keep, candidate, read = gates.reshape(len(x), 4, width).transpose(1, 0, 2)
        for from_input, output in zip(from_inputs, outputs, strict=True):
            np.dot(hidden, self.of_hidden, gates)
            gates += from_input
            np.tanh(gates, gates)
            gates *= self.scale
            gates += self.shift
            cell = keep * cell + write * candidate
            hidden = np.multiply(read, np.tanh(cell), output)
        return outputs.transpose(1, 0, 2), (hidden, cell)


class Frozen:
    """Each of a module's weights and layers is an attribute, as in torch."""

    def __init__(self, weights: Weights) -> None:
        self.state_dict = weights
        for name in {name.partition(".")[0] for name in weights}:
            setattr(self, name, weights[name] if name in weights else _layer(part(weights, f"{name}.")))


def _layer(weights: Weights) -> Any:
    match weights:
        case {"weight_ih_l0": _}:
            return LSTM(**weights)
        case {"weight": weight}:
            return Linear(**weights) if weight.ndim == 2 else LayerNorm(**weights)
    places = {name.partition(".")[0] for name in weights}  # a ModuleList
    return [Frozen(part(weights, f"{place}.")) for place in range(len(places))]


class FrozenEncoder(Frozen, HistoryEncoder):
    dropout = light_dropout = staticmethod(np.asarray)


class FrozenHops(Frozen, HopScorer):
    pass


class FrozenRanker(Frozen, RankerNet):
    pass


class FrozenNetwork:
    def __init__(self, weights: Weights, entropy_input: bool) -> None:
        self.state_dict = weights
        self.encoder = FrozenEncoder(part(weights, "encoder."))
        self.hops = FrozenHops(part(weights, "hops."))
        self.hops.entropy_input = entropy_input
