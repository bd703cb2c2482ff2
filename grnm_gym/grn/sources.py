"""What a network's input proteins hear: a signal, or a signal behind a gate."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from grnm_gym import checks
from grnm_gym.grn.signals import as_signals


class Sources(NamedTuple):
    """What some receptors hear. In "a*b*c", the signal c is behind the gate a*b.

    Attributes:
        signals: Each signal once, beginning with those that are heard without a gate.
        ungated: How many those are.
        gates: Each gate once, as the places of its factors in `signals`.
        slots: For each receptor, its gate, counted from 1 with 0 for none, and its signal.
    """

    signals: tuple[str, ...]
    ungated: int
    gates: tuple[tuple[int, ...], ...]
    slots: tuple[tuple[int, int], ...]

    def pooled(self, weights: np.ndarray) -> np.ndarray:
        """Add up (targets, receptors) weights by slot, as (1 + gates, signals, targets)."""
        rows = np.zeros((1 + len(self.gates), len(self.signals), len(weights)))
        np.add.at(rows, tuple(np.transpose(self.slots)), weights.T)
        return rows


def as_receptors(signals: str | Iterable[str]) -> tuple[str, ...]:
    """As `as_signals`, but a name may be repeated, or be a product, "a*b": one per input."""
    if isinstance(signals, str):
        return as_signals(signals)
    names = tuple(signals)
    if not all(isinstance(name, str) for name in names):
        raise ValueError(f"signals must be names, not {list(names)!r}")
    sources_of(names)
    return names


def factors_of(receptor: str) -> list[str]:
    """The signals whose product a receptor hears."""
    factors = receptor.split("*")
    if len(factors) == 1:
        return factors
    checks.whole("the number of signals in a product", len(factors), high=checks.MAX_FACTORS)
    return [factor.strip() for factor in factors]


def gate_of(receptor: str) -> str:
    """The product that a receptor's signal is behind; empty for none."""
    return "*".join(factors_of(receptor)[:-1])


@functools.lru_cache(maxsize=64)
def heard_without(receptors: tuple[str, ...], silent: str) -> frozenset[str]:
    """The signals that still matter while the signal `silent` is 0."""
    products = map(factors_of, receptors)
    return frozenset(name for factors in products if silent not in factors for name in factors)


@functools.lru_cache(maxsize=64)
def sources_of(receptors: tuple[str, ...]) -> Sources:
    """Work out what these receptors hear, and check it."""
    checks.whole("the number of receptors", len(receptors), 0, checks.MAX_PROTEINS)
    products = list(map(factors_of, receptors))
    ungated = dict.fromkeys(factors[0] for factors in products if len(factors) == 1)
    signals = as_signals(ungated | dict.fromkeys(name for each in products for name in each))
    places = [tuple(map(signals.index, factors)) for factors in products]
    gates = list(dict.fromkeys([(), *(each[:-1] for each in places)]))
    checks.whole("the number of gates", len(gates) - 1, 0, checks.MAX_GATES)
    slots = tuple((gates.index(each[:-1]), each[-1]) for each in places)
    return Sources(signals, len(ungated), tuple(gates[1:]), slots)
