"""Signals of the step that a learner is about to learn from, and of the state that it led to."""

import math

import numpy as np

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.readings import FORESIGHT
from grnm_gym.grn.signals.base import share, signal, squashed, toward, usual

# How many moves `chance` remembers. A prime, since moves are numbered in even strides.
MOVES_KEPT = 251


@signal(FORESIGHT)
def tabular(life: Record, episode: Record, readings: Record) -> float:
    """1 if states share no weights, and 0 if they lie in overlapping tiles."""
    return readings.tabular


@signal(FORESIGHT)
def tiled(life: Record, episode: Record, readings: Record) -> float:
    """1 - `tabular`."""
    return 1 - readings.tabular


@signal(FORESIGHT, life=["some_ended", "some_went_on"])
def episodic(life: Record, episode: Record, readings: Record) -> float:
    """1 once some steps have terminated and others have not, so that a reward's sign matters."""
    life.some_ended = max(life.some_ended, 1.0 * (readings.outcome < 0))
    life.some_went_on = max(life.some_went_on, 1.0 * (readings.outcome >= 0))
    return life.some_ended * life.some_went_on


@signal(FORESIGHT, life=["any_ended", "any_went_on"])
def continuing(life: Record, episode: Record, readings: Record) -> float:
    """1 - `episodic`: no step has terminated or, as in a bandit, every one has."""
    life.any_ended = max(life.any_ended, 1.0 * (readings.outcome < 0))
    life.any_went_on = max(life.any_went_on, 1.0 * (readings.outcome >= 0))
    return 1 - life.any_ended * life.any_went_on


@inlined
def differs_from_last(kept: np.ndarray, move: float, outcome: float, reward: float) -> float:
    """Remember a move. Return 1 if it ended otherwise than last time, 0 if not, -1 if unknown."""
    last = kept[np.uint32(move) % np.uint32(MOVES_KEPT)]
    known, differs = last[0] == move + 1, (last[1] != outcome) | (last[2] != reward)
    last[0], last[1], last[2] = move + 1, outcome, reward
    return 1.0 * (known + (known & differs) - 1)


@inlined
def share_differing(repeats: float, mean: float, differs: float) -> tuple[float, float]:
    """Update the count and the mean of the known results. A branch would be hard to predict."""
    known = min(differs + 1, 1.0)
    return repeats + known, toward(mean, differs, known * max(0.005, 1 / (repeats + 1)))


@signal(FORESIGHT, life=["repeats", "varied", ("last_outcomes", np.float64, (MOVES_KEPT, 3))])
def chance(life: Record, episode: Record, readings: Record) -> float:
    """How often a repeated move ends otherwise than before. 0 in a deterministic table."""
    differs = differs_from_last(life.last_outcomes, readings.move, readings.outcome, episode.reward)
    life.repeats, life.varied = share_differing(life.repeats, life.varied, differs)
    return 1.1 * life.varied / (life.varied + 0.1)


@signal(FORESIGHT, life=["usual_tidings"])
def tidings(life: Record, episode: Record, readings: Record) -> float:
    """The coming δ against the usual size: toward 0 for bad news, and toward 1 for good."""
    life.usual_tidings = usual(life, life.usual_tidings, abs(readings.coming_error), 0.01)
    return squashed(readings.coming_error, life.usual_tidings)


@signal(FORESIGHT, life=["usual_shock"])
def shock(life: Record, episode: Record, readings: Record) -> float:
    """The coming |δ| against the usual one."""
    size = abs(readings.coming_error)
    life.usual_shock = usual(life, life.usual_shock, size, 0.01)
    return share(size, size + life.usual_shock) if size > 0 else 0.0


@signal(FORESIGHT)
def novelty_ahead(life: Record, episode: Record, readings: Record) -> float:
    """How new the next state's best action is, as 1 / √(1 + visits)."""
    return 1 / math.sqrt(1 + readings.best_visits)


@signal(FORESIGHT)
def untried(life: Record, episode: Record, readings: Record) -> float:
    """How new the next state's least tried action is, likewise."""
    return 1 / math.sqrt(1 + readings.fewest_visits)


@signal(FORESIGHT)
def revisit_ahead(life: Record, episode: Record, readings: Record) -> float:
    """The trace on the next state's best action: high when greed would close a circle."""
    return readings.best_trace


@signal(FORESIGHT, life=["usual_value_size"])
def value_sign(life: Record, episode: Record, readings: Record) -> float:
    """Near 0 if the next state's value is negative, so that untried actions look good; else 1."""
    life.usual_value_size = usual(life, life.usual_value_size, abs(readings.best_value), 0.01)
    return squashed(readings.best_value, 0.1 * life.usual_value_size)


@signal(FORESIGHT, life=["usual_value", "value_spread"])
def value_level(life: Record, episode: Record, readings: Record) -> float:
    """The next state's value against those of recent states."""
    life.usual_value = usual(life, life.usual_value, readings.best_value, 0.01)
    excess = readings.best_value - life.usual_value
    life.value_spread = usual(life, life.value_spread, abs(excess), 0.01)
    return squashed(excess, life.value_spread)


@signal(FORESIGHT, life=["usual_stakes"])
def stakes(life: Record, episode: Record, readings: Record) -> float:
    """What a random action would lose in the next state, against the usual loss."""
    life.usual_stakes = usual(life, life.usual_stakes, readings.lead, 0.01)
    return share(readings.lead, readings.lead + life.usual_stakes) if readings.lead > 0 else 0.0
