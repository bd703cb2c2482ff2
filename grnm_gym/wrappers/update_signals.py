"""Signals of how fast a neural learner moves, read from its outputs and never from its settings."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from grnm_gym.grn.driver import Driver

WINDOW = 16  # the fewest gradient steps between two readings
PROBES = 64  # the most observations that a reading uses
UPDATE_RULES = ("clipped", "unclipped", "replayed")
MEASURED = ("policy_change", "sensitivity", "policy_certainty", "warm_up")
SIGNALS = {
    "policy_change": "How far the last window of updates moved the policy, on a log scale.",
    "sensitivity": "The usual such change at the learner's own rate.",
    "policy_certainty": "The chance of the likeliest action; 0 for a uniform policy.",
    "warm_up": "1 / (1 + the windows so far).",
    "budget_used": "The share of the training budget that has been used.",
    "clipped": "1 for PPO.",
    "unclipped": "1 for A2C.",
    "replayed": "1 for a learner that has a replay buffer.",
}

_SMOOTHING = 0.2
# A change that closes the first window early. RMSprop's first steps are ten times its later
# ones, and a whole window of them at too high a rate can ruin a policy for good.
_ALARMING_CHANGE = 0.5
# The smallest `target_kl` that leaves room for the change at which learners do best.
_ROOMY_KL = 0.01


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


class Windows:
    """Cuts a learner's gradient steps into windows, and has it probed at each one's ends.

    Attributes:
        pace: The signals so far.
        driver: What is supplied with them.
        peak_rate: The highest of the learner's own rates.
        window: The open window, or nothing. The caller counts its gradient steps as "taken".
    """

    def __init__(self, update_rule: str, driver: Driver) -> None:
        self.pace, self.driver, self.peak_rate = Pace(update_rule), driver, 0.0
        self.window: dict[str, Any] = {}

    def supply(self, budget_used: float) -> None:
        """Give the driver those of the signals that it reads."""
        signals = self.pace.signals
        signals["budget_used"] = min(1.0, budget_used)
        for name in signals.keys() & self.driver.supplied:
            self.driver.supply(name, signals[name])

    def before_update(self, rate: float, own_rate: float, take_probe: Callable[[], Any]) -> None:
        """Note that the learner is about to train at `rate`."""
        if not self.window:
            probe = take_probe() if set(self.driver.supplied) & set(MEASURED) else None
            self.window = {"probe": probe, "multipliers": [], "steps": 0, "taken": 0}
        # Against the peak, or the modulator would undo a decay that the user chose.
        self.peak_rate = max(self.peak_rate, own_rate)
        self.window["multipliers"].append(rate / self.peak_rate if self.peak_rate else 0.0)

    def after_update(
        self, steps: int, shift_since: Callable[[Any], np.ndarray], target_kl: float | None
    ) -> bool:
        """Count the planned gradient steps. Close the window if it is full, and say so."""
        if not ((window := self.window) and steps):
            return False
        window["steps"] += steps
        probe, full = window["probe"], window["steps"] >= WINDOW
        if probe and (full or not self.pace.readings):
            shift = shift_since(probe)
            if target_kl:
                # `target_kl` stops an update sooner at a higher rate, which would then look too
                # low. So scale the shift up to the whole planned update, and to the user's limit.
                planned = window["steps"] / max(1, window["taken"])
                shift = shift * planned * math.sqrt(max(1, _ROOMY_KL / target_kl))
            if full := full or size_of(shift) > _ALARMING_CHANGE:
                multiplier = sum(window["multipliers"]) / len(window["multipliers"])
                self.pace.read(shift, multiplier, probe["certainty"])
        if full:
            self.window = {}
        return full


def peak_of(schedule: Callable[[float], Any]) -> float:
    """The largest magnitude that a schedule reaches."""
    return max(abs(float(schedule(percent / 100))) for percent in range(101))


def probed_rows(steps: int, envs: int) -> tuple[np.ndarray, np.ndarray]:
    """The steps and the envs at which a rollout is probed, evenly spread."""
    count = min(PROBES, steps * envs)
    env, step = np.divmod(np.arange(count) * steps * envs // count, steps)
    return step, env


def gaussian_unit(std: np.ndarray) -> np.ndarray:
    """The unit of means in which a small shift of size c has a KL divergence of about c² / 2."""
    return std / math.sqrt(std.shape[-1])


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
