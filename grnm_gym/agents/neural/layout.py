"""Where a learner's networks lie in its one array of float32.

The array starts with five copies of the parameters' layout: the weights, their gradient, the
optimizer's two moments, and DQN's target. After them comes room for one chunk's activities.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from grnm_gym.agents.neural.matrices import LINEAR, PADDING
from grnm_gym.compiled.jit import aligned_zeros, records

WEIGHTS, GRADIENT, MOMENTUM, SQUARE, TARGET = COPIES = range(5)
# Batches pass through a network in chunks of this many rows, which stay in the nearest cache.
CHUNK = 64

# A hidden layer's weights are stored (inputs, outputs). A network's last layer, its head, has few
# outputs, which would leave vectors mostly empty, so its weights are stored (outputs, inputs).
LAYER = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("inputs", "outputs", "activation", "weights", "biases"),
            *("source", "source_stride", "result", "stride"),  # of a chunk's activities
            "head",  # the index of this network's head
            "turned",  # room for the weights' transpose
            "one",  # where the number 1 is
        )
    ]
)


class Layout:
    """Lays out networks that read the same input. They share the room for their activities.

    Args:
        inputs: The size of that input.
        networks: The widths of each network's layers, its head's last, by SB3's names for them.
        activation: Of the hidden layers.
        log_stds: How many parameters to add for a Gaussian policy's spread.

    Attributes:
        layers: The records of all networks' layers, in order.
        size: Of one copy of the parameters.
        log_std: The offset of those added parameters.
    """

    def __init__(
        self, inputs: int, networks: Sequence[Mapping[str, int]], activation: int, log_stds: int
    ) -> None:
        self._names = [name for network in networks for name in network]
        self._log_stds, self._end = log_stds, 0
        self.layers = records(LAYER, len(self._names))
        starts = np.cumsum([len(network) for network in networks])
        parts = np.split(self.layers, starts[:-1])
        for part, network, end in zip(parts, networks, starts, strict=True):
            *hidden, outputs = network.values()
            part["inputs"], part["outputs"] = [inputs, *hidden], [*hidden, outputs]
            part["activation"], part["head"] = [activation] * len(hidden) + [LINEAR], end - 1
            part["source_stride"] = _padded(part["inputs"])
            part["stride"] = [*part["source_stride"][1:], outputs]
            for depth, layer in enumerate(part):
                # A transpose reads whole squares, and only the first layer is never transposed.
                whole = depth > 0 or not hidden
                rows = layer["source_stride"] if whole else layer["inputs"]
                layer["weights"] = self._take(rows * layer["stride"])
                layer["biases"] = self._take(layer["stride"])
        self.log_std = self._take(log_stds)
        self.size = self._end
        self._end *= len(COPIES)
        widest = int(_padded(self.layers["outputs"]).max())
        hidden_width = int(
            self.layers["stride"][self.layers["activation"] != LINEAR].max(initial=0)
        )
        self.layers["one"], self.layers["turned"] = self._take(1), self._take(hidden_width**2)
        rooms = [self._take(CHUNK * _padded(inputs))]
        rooms += [self._take(CHUNK * widest) for _ in range(max(map(len, networks)))]
        for part in parts:
            part["source"], part["result"] = rooms[: len(part)], rooms[1 : len(part) + 1]

    def new_memory(self) -> np.ndarray:
        """An array for this layout, with all parameters zero."""
        memory = aligned_zeros((self._end,), np.float32)
        memory[self.layers["one"][0]] = 1
        return memory

    def views(self, memory: np.ndarray, copy: int = WEIGHTS) -> dict[str, np.ndarray]:
        """One copy of the parameters, with the names and shapes of SB3's `state_dict`."""
        part = memory[copy * self.size :]
        views = {"log_std": part[self.log_std :][: self._log_stds]} if self._log_stds else {}
        for name, layer in zip(self._names, self.layers, strict=True):
            inputs, outputs, weights = layer["inputs"], layer["outputs"], part[layer["weights"] :]
            if layer["activation"] == LINEAR:
                matrix = weights[: outputs * layer["source_stride"]].reshape(outputs, -1)
            else:
                matrix = weights[: inputs * layer["stride"]].reshape(inputs, -1).T
            views[f"{name}.weight"] = matrix[:outputs, :inputs]
            views[f"{name}.bias"] = part[layer["biases"] :][:outputs]
        return views

    def _take(self, count: int) -> int:
        start, self._end = self._end, self._end + int(_padded(count))
        return start


def initialize(views: Mapping[str, np.ndarray], policy: Mapping[str, Any], seed: int) -> None:
    """Draw the first weights as SB3 does: orthogonal ones, or else by PyTorch's default."""
    rng = np.random.default_rng(seed)
    if "log_std" in views:
        views["log_std"][:] = policy["log_std_init"]
    for name in (name.removesuffix(".bias") for name in views if name.endswith(".bias")):
        weights, biases = views[f"{name}.weight"], views[f"{name}.bias"]
        if policy.get("ortho_init"):
            tall = weights if len(weights) >= weights.shape[1] else weights.T
            q, r = np.linalg.qr(rng.standard_normal(tall.shape))
            gain = {"action_net": 0.01, "value_net": 1.0}.get(name, math.sqrt(2))
            tall[:] = gain * q * np.sign(np.diag(r))
        else:
            for view in (weights, biases):
                view[:] = rng.uniform(-1, 1, view.shape) / math.sqrt(weights.shape[1])


def _padded(count: int | np.ndarray) -> np.ndarray:
    return -(-np.asarray(count) // PADDING) * PADDING
