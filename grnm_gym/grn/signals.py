"""Signals: what a network is told about learning, each as a number in [0, 1].

A signal is one function of `(life, episode, readings)`; see `stream` and `compiled.readings`.
`@signal` registers it, with what it needs of the agent and any memory of its own. All but the
paper's three are scale-free: they need no constant per task, and ignore the size of rewards.
Shipped modulators depend on these formulas, so a changed signal needs a new name.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from grnm_gym import checks
from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.readings import NORMS, TD_ERROR, VISITS
from grnm_gym.compiled.trig import clip

Reader = Callable[[Record, Record, Record], float]


class Signal(NamedTuple):
    """A built-in signal: its function, the readings it needs, and the fields it remembers in."""

    read: Reader
    needs: int
    life_fields: list[Any]
    episode_fields: list[Any]


SIGNALS: dict[str, Signal] = {}


def signal(
    needs: int = 0, life: Iterable[str] = (), episode: Iterable[Any] = ()
) -> Callable[[Reader], Reader]:
    """Register a function as the signal of its name."""

    def register(read: Reader) -> Reader:
        fields = [(name, np.float64) for name in life]
        SIGNALS[read.__name__] = Signal(inlined(read), needs, fields, list(episode))
        return read

    return register


WINDOW = 25
_WINDOW = np.dtype(
    [("values", np.float64, (WINDOW,)), ("plain", np.float64), ("weighted", np.float64)]
)
_WINDOW_SHARES = np.array([0.0] + [2 / (n * (n + 1)) for n in range(1, WINDOW + 1)])


@inlined
def _smoothed(window: Record, t: int, value: float) -> float:
    """The mean of this episode's last 25 values, with weights 1, 2, ... rising to the newest."""
    if t == 1:
        window.plain = window.weighted = 0.0
    slot, count = np.uint64(t) % np.uint64(WINDOW), min(t, WINDOW)
    if t > WINDOW:
        window.weighted -= window.plain
        window.plain -= window.values[slot]
    window.values[slot] = value
    window.plain += value
    window.weighted += count * value
    return window.weighted * _WINDOW_SHARES[np.uint64(count)]


@inlined
def _share(part: float, whole: float) -> float:
    """part / whole, or one half while there is nothing to go by."""
    return part / whole if whole > 0 else 0.5


@inlined
def _toward(mean: float, value: float, rate: float) -> float:
    """A running mean's next value. It stops short of subnormal numbers, which are slow."""
    mean += rate * (value - mean)
    return mean if abs(mean) > 1e-200 else 0.0


@signal(NORMS, episode=[("quality_window", _WINDOW)])
def quality(life: Record, episode: Record, readings: Record) -> float:
    """The paper's: how far the weights along the trace are from negative."""
    alignment = readings.w_dot_e / max(readings.w_dot_w * readings.e_dot_e, 1e-5)
    return _smoothed(episode.quality_window, episode.t, max(0.0, 1 + 1000 * alignment))


@signal(NORMS, episode=[("mass_window", _WINDOW)])
def trace_mass(life: Record, episode: Record, readings: Record) -> float:
    """The paper's: falls as traces cover more of the table."""
    mass = _smoothed(episode.mass_window, episode.t, readings.trace_sum)
    scaled = mass * (50 / readings.weight_count)
    return 1 - scaled * scaled


@signal(life=["t_max", "time_factor"], episode=[("bell", np.float64), ("bell_ratio", np.float64)])
def episode_time(life: Record, episode: Record, readings: Record) -> float:
    """The paper's: 1 - exp(-(t / t_max)²)."""
    # Consecutive squares differ by consecutive odd numbers, so two products replace the exp.
    if episode.t == 1:
        episode.bell = episode.bell_ratio = math.exp(-1 / (life.t_max * life.t_max))
        life.time_factor = episode.bell * episode.bell
    elif episode.bell > 1e-20:
        episode.bell_ratio *= life.time_factor
        episode.bell *= episode.bell_ratio
    return 1 - episode.bell


@signal()
def constant(life: Record, episode: Record, readings: Record) -> float:
    """Always 1, so that the network has something to work from."""
    return 1.0


@signal()
def experience(life: Record, episode: Record, readings: Record) -> float:
    """Episodes done, as n / (n + 10)."""
    return life.episodes / (life.episodes + 10)


@signal()
def lateness(life: Record, episode: Record, readings: Record) -> float:
    """How long this episode has run, as t / (t + the usual length)."""
    return episode.t / (episode.t + life.mean_length)


@signal(TD_ERROR, life=["fast_error", "slow_error"])
def surprise(life: Record, episode: Record, readings: Record) -> float:
    """Recent |δ| against its long-run mean, as fast / (fast + slow)."""
    life.fast_error = _toward(life.fast_error, abs(readings.td_error), 0.04)
    life.slow_error = _toward(life.slow_error, abs(readings.td_error), 0.001)
    return _share(life.fast_error, life.fast_error + life.slow_error)


@signal(TD_ERROR, life=["mean_error", "error_size"])
def error_sign(life: Record, episode: Record, readings: Record) -> float:
    """Mean δ over mean |δ|: 0 when things keep turning out worse than expected, 1 when better."""
    life.mean_error = _toward(life.mean_error, readings.td_error, 0.01)
    life.error_size = _toward(life.error_size, abs(readings.td_error), 0.01)
    return _share(life.mean_error + life.error_size, 2 * life.error_size)


@signal(VISITS)
def novelty(life: Record, episode: Record, readings: Record) -> float:
    """How new this state and action are, as 1 / √(1 + visits)."""
    return 1 / math.sqrt(1 + readings.visits)


@signal(VISITS)
def revisit(life: Record, episode: Record, readings: Record) -> float:
    """The trace already on this state and action: high when the agent goes in circles."""
    return readings.trace_here


@signal(life=["mean_reward", "reward_size"])
def reward_sign(life: Record, episode: Record, readings: Record) -> float:
    """Mean reward over mean |reward|: 0 when all rewards are costs, 1 when all are gains."""
    life.mean_reward = _toward(life.mean_reward, episode.reward, 0.001)
    life.reward_size = _toward(life.reward_size, abs(episode.reward), 0.001)
    return _share(life.mean_reward + life.reward_size, 2 * life.reward_size)


@signal()
def age(life: Record, episode: Record, readings: Record) -> float:
    """Steps lived, as n / (n + 3000)."""
    return life.steps / (life.steps + 3000)


@signal()
def horizon(life: Record, episode: Record, readings: Record) -> float:
    """The usual length of an episode, as n / (n + 50)."""
    return life.mean_length / (life.mean_length + 50)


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


@signal(life=["rewarded_share"])
def reward_density(life: Record, episode: Record, readings: Record) -> float:
    """The share of recent steps whose reward was not 0."""
    rewarded = 1.0 if episode.reward else 0.0
    life.rewarded_share = _toward(life.rewarded_share, rewarded, max(0.002, 1 / life.steps))
    return life.rewarded_share


@signal(TD_ERROR, life=["lasting_error", "lasting_reward"])
def misfit(life: Record, episode: Record, readings: Record) -> float:
    """Mean |δ| against mean |reward|: it stays high where outcomes are noisy."""
    life.lasting_error = _toward(life.lasting_error, abs(readings.td_error), 0.005)
    life.lasting_reward = _toward(life.lasting_reward, abs(episode.reward), 0.005)
    return _share(life.lasting_error, life.lasting_error + life.lasting_reward)


@signal(VISITS)
def familiarity(life: Record, episode: Record, readings: Record) -> float:
    """How often this state and action have been tried, as n / (n + 30)."""
    return readings.visits / (readings.visits + 30)


@signal(life=["lowest_reward", "highest_reward"])
def reward_level(life: Record, episode: Record, readings: Record) -> float:
    """This step's reward, from 0 at the lowest of the life so far to 1 at the highest."""
    if life.steps == 1:
        life.lowest_reward = life.highest_reward = episode.reward
    life.lowest_reward = min(life.lowest_reward, episode.reward)
    life.highest_reward = max(life.highest_reward, episode.reward)
    return _share(episode.reward - life.lowest_reward, life.highest_reward - life.lowest_reward)


@signal(TD_ERROR, life=["usual_error"])
def news(life: Record, episode: Record, readings: Record) -> float:
    """The last δ against the usual |δ|: toward 0 after bad news, and toward 1 after good."""
    size = abs(readings.td_error)
    life.usual_error = _toward(life.usual_error, size, 0.01)
    return _share(readings.td_error + size + life.usual_error, 2 * (size + life.usual_error))


@signal()
def youth(life: Record, episode: Record, readings: Record) -> float:
    """1 / (1 + episodes done): tells the first few episodes apart."""
    return 1 / (1 + life.episodes)


PAPER_SIGNALS = ("quality", "trace_mass", "episode_time")
SCALE_FREE_SIGNALS = (
    "constant",
    "experience",
    "lateness",
    "surprise",
    "error_sign",
    "novelty",
    "revisit",
    "reward_sign",
)
STREAM_SIGNALS = ("constant", "experience", "lateness", "reward_sign")
SIGNAL_SETS = {"paper": PAPER_SIGNALS, "scale-free": SCALE_FREE_SIGNALS, "stream": STREAM_SIGNALS}


def as_signals(signals: str | Iterable[str]) -> tuple[str, ...]:
    """Read a set's name, or a list of names. A name that is not built in must be supplied."""
    if isinstance(signals, str):
        return SIGNAL_SETS[checks.one_of("set of signals", signals, SIGNAL_SETS)]
    names = list(signals)
    if not all(isinstance(name, str) and name for name in names):
        raise ValueError(f"signals must be names, not {names!r}")
    checks.distinct("signals", names, checks.MAX_SIGNALS)
    return tuple(names)


def as_receptors(signals: str | Iterable[str]) -> tuple[str, ...]:
    """As `as_signals`, but a name may be repeated: one per input protein."""
    if isinstance(signals, str):
        return as_signals(signals)
    names = list(signals)
    as_signals(dict.fromkeys(names) if all(isinstance(name, str) for name in names) else names)
    return tuple(names)


def needs_of(signals: Iterable[str]) -> int:
    """All that these signals need of an agent, as flags from `compiled.readings`."""
    needs = 0
    for name in signals:
        needs |= SIGNALS[name].needs if name in SIGNALS else 0
    return needs


def _reading(names: list[str]) -> Callable[..., None]:
    """One rule that reads each of these signals, if the modulator has a slot for it.

    The choice is made at run time, so that one kernel serves every modulator.
    """
    if len(names) > 1:
        first, second = _reading(names[: len(names) // 2]), _reading(names[len(names) // 2 :])

        def read_both(life: Record, episode: Record, readings: Record) -> None:
            first(life, episode, readings)
            second(life, episode, readings)

        return inlined(read_both)
    index, read = list(SIGNALS).index(names[0]), SIGNALS[names[0]].read

    def read_one(life: Record, episode: Record, readings: Record) -> None:
        slot = life.slots[index]
        if slot >= 0:
            life.inputs[slot] = clip(read(life, episode, readings), 0.0, 1.0)

    return inlined(read_one)


sense = _reading(list(SIGNALS))
