"""The network's dynamics."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from grnm_gym import checks
from grnm_gym.compiled.jit import HoldsKernels, Record, aligned_zeros, inlined, kernel, records
from grnm_gym.compiled.lanes import (
    Lanes,
    bits,
    filled,
    load,
    multiply_add,
    store,
    take_lowest,
    total,
    where,
)
from grnm_gym.grn.genome import Genome
from grnm_gym.grn.sources import Sources

BLOCK = 16  # proteins that are updated together
WORD = 64  # proteins that one number has a bit for

# Within these limits no sum overflows and no reciprocal does; beyond them nothing would differ.
_FASTEST = 1e300
_LARGEST_WEIGHT = 1e100
_TRACE_AMOUNT = 1e-290

# `levels` holds the concentrations of the outputs (the normaliser last), then of the regulators.
NETWORK_FIELDS = [
    ("levels", np.float64, (checks.MAX_PROTEINS + BLOCK,)),
    ("raw_levels", np.float64, (checks.MAX_PROTEINS,)),
    ("inputs", np.float64, (checks.MAX_PROTEINS,)),
    ("input_count", np.int64),
    ("output_count", np.int64),
    ("regulator_count", np.int64),
    ("signal_count", np.int64),  # the inputs that a gate passes on; `input_count` need no gate
    ("gate_count", np.int64),
    ("gates", np.uint8, (checks.MAX_GATES, checks.MAX_FACTORS)),  # a count, then as many inputs
    # These have a bit for each regulator, signal or gate.
    ("present", np.int64, (checks.MAX_PROTEINS // WORD,)),  # the regulators whose level is above 0
    ("behind", np.int64, (checks.MAX_GATES,)),  # the signals behind each gate
    ("needed", np.int64, (checks.MAX_GATES,)),  # its factors
    ("factors", np.int64),  # those of any gate
    ("factors_on", np.int64),  # those of them that are above 0
    ("open_gates", np.int64),
]


def affinities(genome: Genome) -> np.ndarray:
    """W[i, j]: how protein j regulates the i-th after the inputs, in `Genome.proteins` order."""
    proteins = np.array(genome.proteins)
    # u - max u is the smallest distance minus this one, so the tag range p drops out.
    tags, sites = proteins[:, 0], proteins.T[1:]
    ordered = np.sort(tags)
    beside = ordered.take(np.add.outer(ordered.searchsorted(sites), [-1, 0]), mode="clip")
    smallest = np.abs(sites[..., None] - beside).min((1, 2), keepdims=True)
    shortfall = smallest - np.abs(sites[:, len(genome.inputs) :, None] - tags)
    with np.errstate(over="ignore"):
        enhancing, inhibiting = np.exp(genome.beta * shortfall)
    return enhancing - inhibiting


def weights_of(genome: Genome) -> np.ndarray:
    """δ/N · W, from the inputs and then the regulators, to the outputs and then the regulators."""
    first_regulator = len(genome) - len(genome.regulators)
    sources = [*range(len(genome.inputs)), *range(first_regulator, len(genome))]
    return affinities(genome).take(sources, 1) * (min(genome.delta, _FASTEST) / len(genome))


def as_matrix(name: str, values: ArrayLike) -> np.ndarray:
    """Check a matrix of weights, and return a copy that cannot be edited."""
    try:
        matrix = np.array(values, np.float64)
        valid = matrix.ndim == 2 and (np.abs(matrix) < _LARGEST_WEIGHT).all()
    except ValueError, TypeError, OverflowError:
        valid = False
    if not valid:
        raise ValueError(f"{name} must be rows of finite numbers, all of one length")
    matrix.flags.writeable = False
    return matrix


def pack(weights: np.ndarray, regulators: int, sources: Sources | None = None) -> np.ndarray:
    """Weights as `react` reads them: for each block of targets, a row per regulator and input.

    The normaliser follows the other outputs, and each gate has a row for every signal.
    """
    outputs, inputs = np.subtract(weights.shape, regulators)
    weights = weights.take([*range(1, outputs), 0, *range(outputs, len(weights))], 0)
    from_inputs, from_regulators = weights[:, :inputs], weights[:, inputs:]
    if sources is None or not sources.gates:
        return in_blocks(from_regulators, from_inputs)
    rows = sources.pooled(from_inputs)
    return in_blocks(from_regulators, rows[0, : sources.ungated].T, *rows[1:].transpose(0, 2, 1))


def in_blocks(*matrices: np.ndarray) -> np.ndarray:
    """Lay out (targets, sources) matrices side by side, as `add_rows` reads them."""
    joined = np.hstack(matrices)
    blocks = aligned_zeros((-(-len(joined) // BLOCK), joined.shape[1], BLOCK))
    for block, first in zip(blocks, range(0, len(joined), BLOCK), strict=True):
        block[:, : len(joined) - first] = joined[first : first + BLOCK].T
    return blocks.ravel()


def as_bits(places: Iterable[int]) -> np.int64:
    """The number that has a bit for each of these places, which are below 64."""
    return np.uint64(sum(1 << place for place in set(places))).view(np.int64)


@inlined
def first_bits(count: int) -> int:
    """A bit for each of the first `count` places, or for all 64."""
    return ~(-1 << count) if count < WORD else -1


@inlined
def add_rows(
    sums: Lanes, weights: np.ndarray, row: int, sources: np.ndarray, first: int, chosen: int
) -> Lanes:
    """For each bit j of `chosen`, add row `row` + j of the weights times source `first` + j."""
    others = filled(0.0, BLOCK)  # two sums in turn, so that neither waits for the other
    while chosen:
        j, chosen = take_lowest(chosen)
        sums = multiply_add(_row(weights, row + j), sources[np.uint64(first + j)], sums)
        if chosen:
            j, chosen = take_lowest(chosen)
            others = multiply_add(_row(weights, row + j), sources[np.uint64(first + j)], others)
    return sums + others


@inlined
def _row(weights: np.ndarray, row: int) -> Lanes:
    return load(weights, row * BLOCK, BLOCK)


@inlined
def _find_present(network: Record) -> None:
    """Most regulators are silent, and their rows would add nothing."""
    first, present = 0, 0
    while first < network.regulator_count:
        levels = load(network.levels, network.output_count + first, BLOCK)
        found = bits(levels > 0.0) & first_bits(network.regulator_count - first)
        present = (present if first % WORD else 0) | found << first % WORD
        network.present[np.uint64(first // WORD)], first = present, first + BLOCK


@inlined
def _find_open_gates(network: Record) -> None:
    on, left = 0, network.factors
    while left:
        j, left = take_lowest(left)
        on |= (network.inputs[np.uint64(j)] > 0) << j
    if on != network.factors_on:  # which is seldom
        network.factors_on, network.open_gates = on, 0
        for gate in range(network.gate_count):
            network.open_gates |= (network.needed[gate] & ~on == 0) << gate


@inlined
def _add_gated_rows(sums: Lanes, weights: np.ndarray, row: int, network: Record) -> Lanes:
    inputs, left = network.inputs, network.open_gates
    while left:
        index, left = take_lowest(left)
        opening, factors = 1.0, network.gates[np.uint64(index)]
        for factor in range(len(factors) - 1):
            if factor < factors[0]:
                opening *= inputs[factors[1 + factor]]
        rows, chosen = row + index * network.signal_count, network.behind[np.uint64(index)]
        behind = add_rows(filled(0.0, BLOCK), weights, rows, inputs, 0, chosen)
        sums = multiply_add(behind, opening, sums)
    return sums


@inlined
def react(network: Record, weights: np.ndarray) -> float:
    """c[i] ← max(0, c[i] + δ/N · Σ W[i, j] c[j]), then divide by the sum unless it is 0.

    Returns that sum, and leaves the undivided concentrations in `raw_levels`.
    """
    outputs, regulators, inputs = network.output_count, network.regulator_count, network.input_count
    _find_present(network)
    _find_open_gates(network)
    regulated, row, amounts = outputs + regulators, 0, filled(0.0, BLOCK)
    for first in range(0, regulated, BLOCK):
        levels, j = load(network.levels, first, BLOCK), 0
        while j < regulators:
            present = network.present[np.uint64(j // WORD)]
            levels = add_rows(levels, weights, row + j, network.levels, outputs + j, present)
            j += WORD
        row, j = row + regulators, 0
        while j < inputs:
            levels = add_rows(levels, weights, row + j, network.inputs, j, first_bits(inputs - j))
            j += WORD
        levels = _add_gated_rows(levels, weights, row + inputs, network)
        row += inputs + network.gate_count * network.signal_count
        levels = where(levels > _TRACE_AMOUNT, levels, 0.0)
        store(network.raw_levels, first, levels)
        amounts += levels
    amount = total(amounts)
    share = 1.0 / amount if amount > 0 else 0.0
    for first in range(0, regulated, BLOCK):
        store(network.levels, first, load(network.raw_levels, first, BLOCK) * share)
    return amount


class GRN(HoldsKernels):
    """A genome's network, running. Concentrations start at 0 and last until `reset`."""

    def __init__(self, genome: Genome) -> None:
        if not isinstance(genome, Genome):
            raise TypeError(f"expected a Genome, not {genome!r}")
        self.genome = genome
        self._weights = pack(weights_of(genome), len(genome.regulators))
        self._network = records(NETWORK_FIELDS)
        self._network["input_count"] = len(genome.inputs)
        self._network["output_count"] = len(genome.outputs)
        self._network["regulator_count"] = len(genome.regulators)
        self._order = np.roll(np.arange(len(genome.outputs)), 1)

    def step(self, inputs: Sequence[float] | np.ndarray) -> np.ndarray:
        """Set the inputs' concentrations, each in [0, 1], and return the outputs' after a step."""
        values = np.array(inputs, np.float64)
        if values.shape != (len(self.genome.inputs),):
            raise ValueError(f"expected {len(self.genome.inputs)} inputs, not {inputs!r}")
        if not all(0.0 <= value <= 1.0 for value in values.tolist()):
            raise ValueError(f"inputs must be between 0 and 1, not {inputs!r}")
        outputs = np.empty(len(self._order))
        self._step(self._network, self._weights, values, self._order, outputs)
        return outputs

    def reset(self) -> None:
        """Set every concentration back to 0."""
        self._network["levels"] = 0.0

    @cached_property
    def _step(self) -> Callable[..., None]:
        return kernel(
            _network_step, self._network, *[self._weights] * 2, self._order, self._weights
        )


def _network_step(
    networks: np.ndarray,
    weights: np.ndarray,
    inputs: np.ndarray,
    order: np.ndarray,
    outputs: np.ndarray,
) -> None:
    network = networks[0]
    for j in range(len(inputs)):
        network.inputs[j] = inputs[j]
    react(network, weights)
    for i in range(len(outputs)):
        outputs[i] = network.levels[order[i]]
