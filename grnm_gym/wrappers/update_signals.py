"""Signals of how fast a neural learner moves, read from its outputs and never from its settings."""

from __future__ import annotations

import math

import numpy as np

WINDOW = 16  # the fewest gradient steps between two readings
PROBES = 64  # the most observations that a reading uses
UPDATE_RULES = ("clipped", "unclipped", "replayed")
MEASURED = ("policy_change", "sensitivity", "policy_certainty", "warm_up")
SIGNALS = (*MEASURED, "budget_used", *UPDATE_RULES)

_SMOOTHING = 0.2


class Pace:
    """Turns readings of a learner's preferences, around a window of updates, into signals.

    Attributes:
        signals: Each signal's value in [0, 1], by name.
        readings: How many have been taken in.
    """

    def __init__(self, update_rule: str) -> None:
        self.signals = {rule: float(rule == update_rule) for rule in UPDATE_RULES}
        self.signals |= {"policy_change": 0.5, "sensitivity": 0.5, "policy_certainty": 0.0}
        self.signals |= {"warm_up": 1.0, "budget_used": 0.0}
        self.readings = 0
        self._sensitivity = 0.0

    def read(self, shift: np.ndarray, multiplier: float, certainty: float = 0.0) -> None:
        """Take in how far each preference moved, at `multiplier` times the learner's own rate."""
        change = size_of(shift)
        if not (math.isfinite(change) and multiplier > 0):
            return
        self.readings += 1
        # A plain mean, not one of logarithms: a single wild update lowers the rate at once,
        # and a quiet spell raises it only gradually.
        weight = max(_SMOOTHING, 1 / self.readings)
        self._sensitivity += weight * (change / multiplier - self._sensitivity)
        self.signals["policy_change"] = _on_log_scale(change)
        self.signals["sensitivity"] = _on_log_scale(self._sensitivity)
        self.signals["policy_certainty"] = certainty
        self.signals["warm_up"] = 1 / (1 + self.readings)


def size_of(values: np.ndarray) -> float:
    """The root mean square."""
    return math.sqrt(np.vdot(values, values) / values.size)


def centred(preferences: np.ndarray) -> np.ndarray:
    """Logits or action values less each state's mean, which no choice depends on."""
    return preferences - preferences.sum(axis=1, keepdims=True) / preferences.shape[1]


def certainty_of(logits: np.ndarray) -> float:
    """The mean chance of the likeliest action, scaled so that a uniform policy has 0."""
    states, actions = logits.shape
    likeliest = 1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1)
    return max(0.0, float(likeliest.sum() / states * actions - 1) / max(1, actions - 1))


def td_unit(td_errors: np.ndarray) -> float:
    """What action values are measured in, so that the scale of rewards does not matter."""
    return size_of(td_errors) + 1e-12


def _on_log_scale(change: float) -> float:
    """Five decades, with 0.2 in the middle: about the change at which learners do best."""
    return min(1.0, max(0.0, 0.5 + math.log10(change / 0.2 + 1e-12) / 5))
