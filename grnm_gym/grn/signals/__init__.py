"""Signals: what a network is told about learning, each as a number in [0, 1].

A signal is one function of `(life, episode, readings)`; see `stream` and `compiled.readings`.
`@signal` registers it, with what it needs of the agent and any memory of its own. All but the
paper's three are scale-free: they need no constant per task, and ignore the size of rewards.
Shipped modulators depend on these formulas, so a changed signal needs a new name.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

import numpy as np

from grnm_gym import checks
from grnm_gym.compiled.jit import Record, inlined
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


def _reading(names: list[str]) -> Callable[..., None]:
    """One rule that reads each of these signals, if the modulator has a slot for it.

    The choice is made at run time, so that one kernel serves every modulator.
    """
    flags = flags_of(names)
    if len(names) > 1:
        first, second = _reading(names[: len(names) // 2]), _reading(names[len(names) // 2 :])

        def read_both(life: Record, episode: Record, readings: Record) -> None:
            if life.reads & flags:
                first(life, episode, readings)
                second(life, episode, readings)

        return inlined(read_both)
    index, read = list(SIGNALS).index(names[0]), SIGNALS[names[0]].read

    def read_one(life: Record, episode: Record, readings: Record) -> None:
        if life.reads & flags:
            value = clip(read(life, episode, readings), 0.0, 1.0)
            life.inputs[np.uint64(life.slots[index])] = value

    return inlined(read_one)


sense = _reading(list(SIGNALS))
