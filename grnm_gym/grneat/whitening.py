"""Choosing steps in a network's gains by how its receptors vary together."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from grnm_gym.grn.sources import factors_of

# Taken as every receptor's own noise, so that one which barely moves gets no huge gain.
_LEAST_VARIANCE = 0.002


def moments_of(receptors: Sequence[str], lives: Iterable[Mapping[str, np.ndarray]]) -> np.ndarray:
    """The mean product of each pair of receptors. A life gives each signal's value on each step."""
    distinct = list(dict.fromkeys(receptors))
    moments = []
    for signals in lives:
        heard = np.array([np.prod([signals[s] for s in factors_of(r)], axis=0) for r in distinct])
        moments.append(heard @ heard.T / heard.shape[1])
    places = list(map(distinct.index, receptors))
    return np.mean(moments, axis=0)[np.ix_(places, places)] + _LEAST_VARIANCE * np.eye(len(places))


def whitening(moments: np.ndarray) -> np.ndarray:
    """Rows of gains whose effects are independent, and equal in size.

    Without them a search would spend itself on what all signals have in common.
    """
    variances, axes = np.linalg.eigh(moments)
    return _portable(axes / np.sqrt(variances) @ axes.T)


def pruning(moments: np.ndarray, kept: Sequence[int]) -> np.ndarray:
    """What turns gains into those of the kept receptors that best imitate them."""
    return _portable(np.linalg.solve(moments[np.ix_(kept, kept)], moments[kept]).T)


def _portable(matrix: np.ndarray) -> np.ndarray:
    """Rounded, so that a run does not depend on a linear algebra library's last digits."""
    return matrix.round(2)
