"""The rules of a modulator at work: read the signals, step the network, shape the outputs."""

import functools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from grnm_gym import checks
from grnm_gym.compiled.jit import Record, inlined, records
from grnm_gym.compiled.lanes import Lanes, filled, load, multiply_add, store, where
from grnm_gym.compiled.readings import TUNABLE
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.network import BLOCK, NETWORK_FIELDS, add_rows, as_bits, first_bits, react
from grnm_gym.grn.outputs import Output
from grnm_gym.grn.signals import SIGNALS, flags_of
from grnm_gym.grn.signals.moves import LEAST_TABLE_RATE
from grnm_gym.grn.sources import sources_of
from grnm_gym.grn.stream import EPISODE_FIELDS, FIRST_LENGTH, LIFE_FIELDS

GROUP = 4  # outputs that are shaped together
_OWN_SIGNALS = frozenset(("own_alpha", "own_epsilon", "countable", "uncountable"))
_PER_OUTPUT = (checks.MAX_OUTPUTS,)

# Someone else's learning rate has a scale of its own. α = 0.5 stands for its starting value.
NEUTRAL_ALPHA = 0.5
SLOWEST_MULTIPLE = 0.02

# The starting value of each driven parameter, by output. None asks for the bare multiple.
Starts = Mapping[str, float | None]
# What a modulator that reads the starting values takes them to be, where it is not told.
TEXTBOOK = {"alpha": 0.1, "gamma": 0.99, "lam": 0.9, "epsilon": 0.1}

# What changes as a life goes on, apart from the network's concentrations.
MEMORY_FIELDS = LIFE_FIELDS + [field for each in SIGNALS.values() for field in each.life_fields]
LIFE = np.dtype(
    [
        *NETWORK_FIELDS[:3],
        *((name, np.float64, _PER_OUTPUT) for name in ("x0", "x1", "x2", "x3", "floor", "ceiling")),
        ("values", np.float64, _PER_OUTPUT),
        *NETWORK_FIELDS[3:],
        *MEMORY_FIELDS,
        ("slots", np.int64, (len(SIGNALS),)),  # each built-in signal's input, or -1
        ("reads", np.int64),  # a bit for each that has one
        ("steep", np.float64, _PER_OUTPUT),  # 1 for a switch
        ("switches", np.bool_),
        ("logarithmic", np.int64),  # a bit per output
        ("logistic", np.bool_),
    ],
    align=True,
)
EPISODE = np.dtype(
    EPISODE_FIELDS + [field for each in SIGNALS.values() for field in each.episode_fields],
    align=True,
)


class Scaling(NamedTuple):
    """A parameter is `offset` + `factor` × its output, kept within [floor, ceiling]."""

    factor: float
    floor: float
    ceiling: float
    offset: float = 0.0


def scalings_of(modulator: BaseModulator, starts: Starts, foreign: bool = False) -> list[Scaling]:
    """How each output becomes its parameter's value. `foreign` means someone else's agent."""
    starts = {**assumed_starts(modulator), **starts}
    multiples = starts.keys() & modulator.multiples(foreign)
    return [
        _multiple(output, starts[output.name])
        if output.name in multiples
        else Scaling(1.0, output.low, output.high)
        for output in modulator.outputs
    ]


def assumed_starts(modulator: BaseModulator) -> Mapping[str, float]:
    """The starting values that a modulator assumes for parameters that it does not drive."""
    return TEXTBOOK if "own_epsilon" in modulator.signals else {}


def _multiple(output: Output, start: float | None) -> Scaling:
    if output.curve == "complement" and start is not None:
        return Scaling(checks.real(f"the starting {output.name}", start, 0, 1) - 1, 0.0, 1.0, 1.0)
    if start == 0 and output.name == "epsilon":  # an agent that never explores goes on so
        return Scaling(1.0, 0.0, 0.0)
    if start == 0:
        raise ValueError(f"{output.name} is driven as a multiple of its starting value, which is 0")
    unit = 1.0 if start is None else start
    if output.relative:
        factor, ends = unit, (unit * output.low, unit * output.high)
    else:
        factor, ends = unit / NEUTRAL_ALPHA, (unit * SLOWEST_MULTIPLE, unit / NEUTRAL_ALPHA)
    # A multiple never takes one of our parameters past 1.
    limit = 1.0 if output.name in TUNABLE and start is not None and start <= 1 else math.inf
    return Scaling(factor, min(*ends, limit), min(max(ends), limit))


def new_life(
    modulator: BaseModulator, starts: Starts, t_max: float | None = None, foreign: bool = False
) -> np.ndarray:
    """The record of a modulator that has seen nothing, as every loop that runs one starts it."""
    life = records(LIFE)
    if modulator.signals:
        scalings = tuple(scalings_of(modulator, starts, foreign))
        life.view(np.uint8)[:] = _blank_life(modulator.inputs, modulator.outputs, scalings, t_max)
        life["logistic"], life["regulator_count"] = modulator.logistic, modulator.regulators
    if not _OWN_SIGNALS.isdisjoint(modulator.signals):
        alpha, epsilon = (starts.get(name) or TEXTBOOK[name] for name in ("alpha", "epsilon"))
        life["table_like"] = LEAST_TABLE_RATE <= alpha <= 1
        life["alpha_level"], life["epsilon_level"] = 1 + np.log10(np.abs([alpha, epsilon])) / 3
    return life


@functools.lru_cache(maxsize=256)
def _blank_life(
    receptors: tuple[str, ...],
    outputs: tuple[Output, ...],
    scalings: tuple[Scaling, ...],
    t_max: float | None,
) -> np.ndarray:
    """All of the record that the genomes of one evolution share, as bytes."""
    life = records(LIFE)
    signals, ungated, gates, slots = sources_of(receptors)
    if t_max is not None:
        life["t_max"] = checks.real("t_max", t_max, 1, 1e9)
    elif "episode_time" in signals:
        raise ValueError(
            "the signal 'episode_time' needs t_max=, the expected length of an episode"
        )
    life["input_count"], life["output_count"] = ungated, len(outputs) + 1
    life["signal_count"], life["gate_count"] = len(signals), len(gates)
    for index, factors in enumerate(gates):
        life["gates"][0, index, : 1 + len(factors)] = len(factors), *factors
        life["needed"][0, index] = as_bits(factors)
        life["behind"][0, index] = as_bits(signal for gate, signal in slots if gate == index + 1)
    life["factors"] = np.bitwise_or.reduce(life["needed"][0])
    life["steep"][0, : len(outputs)] = [output.steep for output in outputs]
    life["reads"], life["switches"] = flags_of(signals), life["steep"].any()
    life["slots"] = [signals.index(name) if name in signals else -1 for name in SIGNALS]
    life["mean_length"] = FIRST_LENGTH
    for index, (output, scaling) in enumerate(zip(outputs, scalings, strict=True)):
        terms = list(output.polynomial())
        if output.logarithmic and scaling.factor > 0:
            life["logarithmic"] |= 1 << index
            terms[0] += math.log(scaling.factor)
        elif output.logarithmic:
            raise ValueError(f"output {output.name!r} needs a starting value above 0")
        else:
            terms = [term * scaling.factor for term in terms]
            terms[0] += scaling.offset
        names = ("x0", "x1", "x2", "x3", "floor", "ceiling")
        for name, value in zip(names, (*terms, scaling.floor, scaling.ceiling), strict=True):
            life[name][0, index] = value
    return life.view(np.uint8)


@inlined
def respond(life: Record, weights: np.ndarray) -> None:
    """Step the network from `life.inputs`, and set `life.values`."""
    outputs = life.output_count - 1
    if life.logistic:
        _map_linearly(life, weights)
        return
    # x = c / (c + normaliser + 0.001), from the undivided c: they are ready one division sooner.
    amount = react(life, weights)
    rest = life.raw_levels[np.uint64(outputs)] + 0.001 * (amount if amount > 0 else 1.0)
    for first in range(0, outputs, GROUP):
        raw = load(life.raw_levels, first, GROUP)
        store(life.values, first, _shaped(life, first, raw / (raw + rest)))


@inlined
def _shaped(life: Record, first: int, x: Lanes) -> Lanes:
    if life.switches:
        on, off = _eighth_power(x), _eighth_power(1.0 - x)
        x = where(load(life.steep, first, GROUP) > 0.0, on / (on + off), x)
    low = multiply_add(load(life.x1, first, GROUP), x, load(life.x0, first, GROUP))
    high = multiply_add(load(life.x3, first, GROUP), x, load(life.x2, first, GROUP))
    values = multiply_add(high, x * x, low)
    if life.logarithmic:
        store(life.values, first, values)
        for index in range(first, first + GROUP):
            if life.logarithmic >> index & 1:
                life.values[index] = math.exp(life.values[index])
        values = load(life.values, first, GROUP)
    floor, ceiling = load(life.floor, first, GROUP), load(life.ceiling, first, GROUP)
    values = where(values > floor, values, floor)
    return where(values < ceiling, values, ceiling)


@inlined
def _eighth_power(x: Lanes) -> Lanes:
    square = x * x
    return (square * square) * (square * square)


@inlined
def _map_linearly(life: Record, weights: np.ndarray) -> None:
    sums = add_rows(filled(0.0, BLOCK), weights, 0, life.inputs, 0, first_bits(life.input_count))
    store(life.levels, 0, sums)
    for index in range(life.output_count - 1):
        life.levels[index] = 1 / (1 + math.exp(-life.levels[index]))
    for first in range(0, life.output_count - 1, GROUP):
        store(life.values, first, _shaped(life, first, load(life.levels, first, GROUP)))
