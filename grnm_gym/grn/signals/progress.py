"""Signals of how far a life has come, from the lengths and returns of its episodes."""

import math

from grnm_gym.compiled.jit import Record
from grnm_gym.compiled.trig import log
from grnm_gym.grn.signals.base import signal


@signal()
def constant(life: Record, episode: Record, readings: Record) -> float:
    """Always 1, so that the network has something to work from."""
    return 1.0


@signal()
def experience(life: Record, episode: Record, readings: Record) -> float:
    """Episodes done, as n / (n + 10)."""
    return life.episodes / (life.episodes + 10)


@signal()
def youth(life: Record, episode: Record, readings: Record) -> float:
    """1 / (1 + episodes done): tells the first few episodes apart."""
    return 1 / (1 + life.episodes)


@signal()
def age(life: Record, episode: Record, readings: Record) -> float:
    """Steps lived, as n / (n + 3000)."""
    return life.steps / (life.steps + 3000)


@signal()
def maturity(life: Record, episode: Record, readings: Record) -> float:
    """Steps lived on a log scale, from 0 at a hundred to 1 at a million."""
    return log(life.steps * 0.01) * (1 / math.log(1e4))


@signal()
def horizon(life: Record, episode: Record, readings: Record) -> float:
    """The usual length of an episode, as n / (n + 50)."""
    return life.mean_length / (life.mean_length + 50)


@signal()
def lateness(life: Record, episode: Record, readings: Record) -> float:
    """How long this episode has run, as t / (t + the usual length)."""
    return episode.t / (episode.t + life.mean_length)


@signal()
def finishing(life: Record, episode: Record, readings: Record) -> float:
    """The share of recent episodes that terminated, rather than ran out of time."""
    return life.mean_terminated


@signal()
def standing(life: Record, episode: Record, readings: Record) -> float:
    """Where recent returns lie between the worst so far, 0, and the best, 1."""
    span = life.best_return - life.worst_return
    return (life.recent_return - life.worst_return) / span if span > 0 else 0.0


@signal()
def volatility(life: Record, episode: Record, readings: Record) -> float:
    """How much returns scatter, against the span from the worst to the best."""
    span = life.best_return - life.worst_return
    return 2 * life.return_spread / span if span > 0 else 0.0


@signal()
def slump(life: Record, episode: Record, readings: Record) -> float:
    """How far returns have fallen from their peak: the task may have changed."""
    fall = life.peak_return - life.usual_return
    return fall / (fall + 0.15 * (life.best_return - life.worst_return)) if fall > 0 else 0.0
