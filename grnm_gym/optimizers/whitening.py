"""Choosing steps in a network's weights by how its inputs vary together."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from grnm_gym.grn.sources import factors_of

# Taken as every input's own noise, so that one which barely moves gets no huge weight.
_LEAST_VARIANCE = 0.002


def product_of(name: str, life: Mapping[str, np.ndarray]) -> np.ndarray:
    """A product of signals on each step, from a life that gives each signal's value on each."""
    return np.prod([life[signal] for signal in factors_of(name)], axis=0)


def moments_of(inputs: Sequence[str], lives: Iterable[Mapping[str, np.ndarray]]) -> np.ndarray:
    """The mean product of each pair of inputs, over the steps of each life."""
    moments = []
    for life in lives:
        heard = np.array([product_of(name, life) for name in inputs])
        moments.append(heard @ heard.T / heard.shape[1])
    return np.mean(moments, axis=0) + _LEAST_VARIANCE * np.eye(len(inputs))


def whitening(moments: np.ndarray) -> np.ndarray:
    """Rows of weights whose effects are independent, and equal in size.

    Without them a search would spend itself on what all signals have in common.
    """
    variances, axes = np.linalg.eigh(moments)
    return _portable(axes / np.sqrt(variances) @ axes.T)


def pruning(moments: np.ndarray, kept: Sequence[int]) -> np.ndarray:
    """What turns weights into those of the kept inputs that best imitate them."""
    return _portable(np.linalg.solve(moments[np.ix_(kept, kept)], moments[kept]).T)


def _portable(matrix: np.ndarray) -> np.ndarray:
    """Rounded, so that a run does not depend on a linear algebra library's last digits."""
    return matrix.round(2)
