"""Signals: what a network is told about learning, each as a number in [0, 1].

A signal is one function of `(life, episode, readings)`; see `stream` and `compiled.readings`.
`@signal` registers it, with what it needs of the agent and any memory of its own. All but the
paper's three are scale-free: they need no constant per task, and ignore the size of rewards.
Shipped modulators depend on these formulas, so a changed signal needs a new name.
"""

from collections.abc import Collection, Iterable

import numpy as np

from grnm_gym import checks
from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.pipeline import for_each_flag
from grnm_gym.compiled.trig import clip
from grnm_gym.grn.signals.base import SIGNALS as SIGNALS

# Importing registers them. Those that are read together lie together, for `sense` to skip at once.
from grnm_gym.grn.signals import paper, progress, rewards, learning, foresight, moves  # noqa: F401  # isort: skip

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


def needs_of(signals: Iterable[str]) -> int:
    """All that these signals need of an agent, as flags from `compiled.readings`."""
    needs = 0
    for name in signals:
        needs |= SIGNALS[name].needs if name in SIGNALS else 0
    return needs


def flags_of(signals: Collection[str]) -> int:
    """A bit for each built-in signal among these."""
    return sum(1 << index for index, name in enumerate(SIGNALS) if name in signals)


@inlined
def _keep(index: int, value: float, life: Record, episode: Record, readings: Record) -> None:
    life.inputs[np.uint64(life.slots[np.uint64(index)])] = clip(value, 0.0, 1.0)


_read = for_each_flag([each.read for each in SIGNALS.values()], _keep)


@inlined
def sense(life: Record, episode: Record, readings: Record) -> None:
    """Put each built-in signal that the modulator reads in its slot of `life.inputs`."""
    _read(life.reads, (life, episode, readings))
