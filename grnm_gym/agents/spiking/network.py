"""The spiking network's rules, for a brood of sixteen networks that step together.

Every array in a brood's record ends in an axis of `BROOD` float32 values, one for each network,
so each line below is a vector instruction or two. The networks never affect each other.
"""

from typing import Any

import numpy as np

from grnm_gym.agents.spiking.parameters import RANGES
from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.lanes import Lanes, draw, filled, load, multiply_add, store, where
from grnm_gym.compiled.streams import AGENT_STREAM, STREAM, below, random, seed_stream, uniform

Rows = tuple[Lanes, ...]

BROOD = 16
INPUTS, MIDDLE, OUTPUTS = 4, 8, 10
FIRST_MIDDLE, FIRST_OUTPUT, NEURONS = INPUTS, INPUTS + MIDDLE, INPUTS + MIDDLE + OUTPUTS
SYNAPSES = INPUTS * MIDDLE + MIDDLE * OUTPUTS
ITERATIONS = 8
MAX_MODULATORS = 4
MAX_RECEPTORS = 3
# Below this share of the threshold, no activation has reached the outputs.
SILENCE = 1e-6
# Smaller values are flushed to zero on every turn, before they become slow denormals.
NEGLIGIBLE = 1e-12

SENSITIVITY, PROBABILITY = range(2)
POTENTIAL, CURRENT, SPIKES = range(3)
INHIBITORY, MIXED, EXCITATORY = -1, 0, 1


def _rows(name: str, *shape: int, dtype: type = np.float32) -> tuple[str, type, tuple[int, ...]]:
    return name, dtype, (*shape, BROOD)


# The parameters come first, in the order of RANGES, so that a modulator can write them by row.
FIELDS = [
    *(_rows(name) for name in RANGES),
    _rows("drive", INPUTS),
    _rows("surplus"),
    _rows("potential", NEURONS),
    _rows("leak", NEURONS),
    _rows("spike", NEURONS),
    _rows("pre_trace", FIRST_OUTPUT),
    _rows("post_trace", NEURONS),
    _rows("coins", NEURONS, dtype=np.uint32),
    _rows("weight", SYNAPSES),  # by receiver, then by sender
    _rows("exists", SYNAPSES),
    _rows("level", MAX_MODULATORS),
    _rows("receptors", MAX_MODULATORS, NEURONS),  # negative where inhibitory
    _rows("effect", 2, NEURONS),  # on SENSITIVITY and on PROBABILITY
    _rows("activation", OUTPUTS),
    _rows("effort", OUTPUTS),
    _rows("winner"),
    ("secretors", np.int32, (MAX_MODULATORS, 2)),  # a range of neurons
    ("listeners", np.int32, (MAX_MODULATORS, 2)),
    ("acts_on", np.int32, (MAX_MODULATORS,)),
    ("sign", np.int32, (MAX_MODULATORS,)),
    ("modulators", np.int64),
    ("readout", np.int64),
    STREAM,
    ("padding", np.int64, (1,)),  # to whole cache lines, so that every brood's rows are aligned
]


@inlined
def _get(rows: np.ndarray, row: int) -> Lanes:
    return load(rows, row * BROOD, BROOD)


@inlined
def _set(rows: np.ndarray, row: int, values: Lanes) -> None:
    store(rows, row * BROOD, values)


@inlined
def _all(value: float) -> Lanes:
    return filled(np.float32(value), BROOD)


@inlined
def _max(a: Lanes, b: Lanes) -> Lanes:
    return where(a > b, a, b)


@inlined
def _min(a: Lanes, b: Lanes) -> Lanes:
    return where(a < b, a, b)


@inlined
def _output_synapse(middle: int, output: int) -> int:
    return INPUTS * MIDDLE + output * MIDDLE + middle


@inlined
def be_born(brood: Record, k: int, seed: np.uint64) -> None:
    """Wire network `k` of an unused brood at random."""
    seed_stream(brood, seed, AGENT_STREAM)
    for synapse in range(SYNAPSES):
        mean = brood.middle_weight[k] if synapse < INPUTS * MIDDLE else brood.output_weight[k]
        exists = random(brood) < brood.connectivity[k]
        weight = mean * (1 + brood.weight_spread[k] * uniform(brood, -1, 1))
        brood.exists[synapse, k], brood.weight[synapse, k] = exists, exists * min(weight, 1.0)
    for neuron in range(NEURONS):
        brood.coins[neuron, k] = below(brood, 2**32)
        brood.effect[SENSITIVITY, neuron, k] = brood.effect[PROBABILITY, neuron, k] = 1
    # Drawn last, so that one seed wires every architecture alike.
    for modulator in range(brood.modulators):
        for neuron in range(brood.listeners[modulator, 0], brood.listeners[modulator, 1]):
            count, either = below(brood, MAX_RECEPTORS + 1), 2 * below(brood, 2) - 1
            sign = brood.sign[modulator]
            brood.receptors[modulator, neuron, k] = count * (either if sign == MIXED else sign)


@inlined
def sense(brood: Record, k: int, observation: Any) -> None:
    """Turn an observation into the currents of network `k`'s inputs, in thresholds.

    Satiety is our addition to the paper: the further one resource's satisfaction has run ahead
    of the other's, the more disturbing it becomes.
    """
    brood.surplus[k] += np.float32(observation[1]) - np.float32(observation[3])
    for resource in range(2):
        need = np.float32(observation[2 * resource])
        satisfaction = np.float32(observation[2 * resource + 1])
        excess = max((1 - 2 * resource) * brood.surplus[k] - brood.satiety_tolerance[k], 0.0)
        gain = brood.satisfaction_gain[k] + brood.satiety_gain[k] * excess
        felt = need ** brood.need_exponent[k] if need > 0 else np.float32(0)
        brood.drive[2 * resource, k] = brood.need_gain[k] * felt
        brood.drive[2 * resource + 1, k] = gain * satisfaction


@inlined
def _fire(brood: Record, neuron: int, current: Lanes, base_leak: Lanes) -> tuple[Lanes, ...]:
    """Integrate a current. Return the spike, and the current and potential that led to it."""
    zero, one = _all(0), _all(1)
    current = current * _max(_get(brood.effect, SENSITIVITY * NEURONS + neuron), zero)
    chance = _get(brood.firing_probability, 0) * _get(brood.effect, PROBABILITY * NEURONS + neuron)
    leak = _max(_get(brood.leak, neuron), base_leak)
    potential = multiply_add(one - leak, _get(brood.potential, neuron), current)
    quiet = potential < _get(brood.threshold, 0)
    transmitted = draw(brood.coins, neuron * BROOD, BROOD) < chance
    spike = where(quiet, zero, where(transmitted, one, zero))
    leak = multiply_add(_get(brood.leak_step, 0), spike + spike - one, leak)
    _set(brood.potential, neuron, where(quiet, potential, zero))
    _set(brood.spike, neuron, spike)
    _set(brood.leak, neuron, _min(leak, one))
    return spike, current, potential


@inlined
def _four(rows: np.ndarray, first: int) -> Rows:
    """Rows as a tuple, which stays in registers while a layer is worked through."""
    return _get(rows, first), _get(rows, first + 1), _get(rows, first + 2), _get(rows, first + 3)


@inlined
def _eight(rows: np.ndarray, first: int) -> Rows:
    return _four(rows, first) + _four(rows, first + 4)


@inlined
def _gather(weights: Rows, spikes: Rows) -> Lanes:
    """Σ w s over one neuron's synapses, in two halves that the processor overlaps."""
    even, odd = weights[0] * spikes[0], weights[1] * spikes[1]
    for i in range(2, len(weights), 2):
        even = multiply_add(weights[i], spikes[i], even)
        odd = multiply_add(weights[i + 1], spikes[i + 1], odd)
    return even + odd


@inlined
def _trace_senders(brood: Record, first: int, senders: int, step: Lanes, decay: Lanes) -> None:
    """x ← (1 - decay) x + step · s."""
    for i in range(first, first + senders):
        faded = (1.0 - decay) * _get(brood.pre_trace, i)
        _set(brood.pre_trace, i, multiply_add(step, _get(brood.spike, i), faded))


@inlined
def _trace_receiver(brood: Record, neuron: int, spike: Lanes, step: Lanes, decay: Lanes) -> Lanes:
    """y ← (1 - decay) y + step · s. Return y without this spike."""
    faded = (1.0 - decay) * _get(brood.post_trace, neuron)
    _set(brood.post_trace, neuron, multiply_add(step, spike, faded))
    return faded


@inlined
def _adapt(
    brood: Record, synapse: int, weights: Rows, sent: Rows, x: Rows, fired: Lanes, y: Lanes
) -> None:
    """Anti-Hebbian STDP on one neuron's synapses: w ← w + y s_sender - x s_receiver."""
    for i in range(len(weights)):
        weight = multiply_add(0.0 - fired, x[i], multiply_add(y, sent[i], weights[i]))
        _set_weight(brood, synapse + i, weight)


@inlined
def _set_weight(brood: Record, synapse: int, weight: Lanes) -> None:
    """Weights stay in [0, 1], and at 0 where there is no synapse."""
    _set(brood.weight, synapse, _min(_max(weight, _all(0)), _get(brood.exists, synapse)))


@inlined
def _bind(brood: Record) -> None:
    """Each neuron's sensitivity and firing probability are scaled by 1 + ρ Σ n m."""
    for modulator in range(brood.modulators):
        for neuron in range(brood.listeners[modulator, 0], brood.listeners[modulator, 1]):
            _set(brood.effect, brood.acts_on[modulator] * NEURONS + neuron, _all(1))
    for modulator in range(brood.modulators):
        dose = _get(brood.receptor_strength, 0) * _get(brood.level, modulator)
        for neuron in range(brood.listeners[modulator, 0], brood.listeners[modulator, 1]):
            row = brood.acts_on[modulator] * NEURONS + neuron
            receptors = _get(brood.receptors, modulator * NEURONS + neuron)
            _set(brood.effect, row, multiply_add(receptors, dose, _get(brood.effect, row)))


@inlined
def _secrete(brood: Record) -> None:
    """m ← min(1, (1 - r) m + σ · the share of its secretors that spiked)."""
    for modulator in range(brood.modulators):
        first, last = brood.secretors[modulator, 0], brood.secretors[modulator, 1]
        spikes = _all(0)
        for neuron in range(first, last):
            spikes = spikes + _get(brood.spike, neuron)
        left = (1.0 - _get(brood.reuptake, 0)) * _get(brood.level, modulator)
        level = multiply_add(_get(brood.secretion, 0), spikes * (1 / (last - first)), left)
        _set(brood.level, modulator, _min(level, _all(1)))


@inlined
def _input_layer(brood: Record) -> None:
    for i in range(INPUTS):
        current = _get(brood.threshold, 0) * _get(brood.drive, i)
        _fire(brood, i, current, _get(brood.input_leak, 0))


@inlined
def _middle_layer(brood: Record) -> None:
    step, decay = _get(brood.middle_pre_step, 0), _get(brood.middle_pre_decay, 0)
    _trace_senders(brood, 0, INPUTS, step, decay)
    sent, x = _four(brood.spike, 0), _four(brood.pre_trace, 0)
    step, decay = _get(brood.middle_post_step, 0), _get(brood.middle_post_decay, 0)
    for j in range(MIDDLE):
        neuron, weights = FIRST_MIDDLE + j, _four(brood.weight, j * INPUTS)
        spike, _, _ = _fire(brood, neuron, _gather(weights, sent), _get(brood.middle_leak, 0))
        y = _trace_receiver(brood, neuron, spike, step, decay)
        _adapt(brood, j * INPUTS, weights, sent, x, spike, y)


@inlined
def _output_layer(brood: Record) -> None:
    step, decay = _get(brood.output_pre_step, 0), _get(brood.output_pre_decay, 0)
    _trace_senders(brood, FIRST_MIDDLE, MIDDLE, step, decay)
    sent, x = _eight(brood.spike, FIRST_MIDDLE), _eight(brood.pre_trace, FIRST_MIDDLE)
    step, decay = _get(brood.output_post_step, 0), _get(brood.output_post_decay, 0)
    for j in range(OUTPUTS):
        neuron, weights = FIRST_OUTPUT + j, _eight(brood.weight, _output_synapse(0, j))
        leak = _get(brood.output_leak, 0)
        spike, current, active = _fire(brood, neuron, _gather(weights, sent), leak)
        y = _trace_receiver(brood, neuron, spike, step, decay)
        _adapt(brood, _output_synapse(0, j), weights, sent, x, spike, y)
        if brood.readout == CURRENT:
            active = current
        elif brood.readout == SPIKES:
            active = spike * _get(brood.threshold, 0)
        _set(brood.activation, j, multiply_add(active, 1 / ITERATIONS, _get(brood.activation, j)))


@inlined
def iterate(brood: Record) -> None:
    """Pass one wave of spikes through the layers."""
    _bind(brood)
    _input_layer(brood)
    _middle_layer(brood)
    _output_layer(brood)
    _secrete(brood)


@inlined
def _normalise(brood: Record) -> None:
    """Shift each middle neuron's outgoing weights, all alike, towards their set mean."""
    for i in range(MIDDLE):
        total, count = _all(0), _all(0)
        for j in range(OUTPUTS):
            total = total + _get(brood.weight, _output_synapse(i, j))
            count = count + _get(brood.exists, _output_synapse(i, j))
        gap = _get(brood.output_weight, 0) - total / _max(count, _all(1))
        shift = _get(brood.normalisation, 0) * gap
        for j in range(OUTPUTS):
            synapse = _output_synapse(i, j)
            _set_weight(brood, synapse, _get(brood.weight, synapse) + shift)


@inlined
def _flush(rows: np.ndarray, count: int) -> None:
    for row in range(count):
        values = _get(rows, row)
        _set(rows, row, where(values < NEGLIGIBLE, _all(0), values))


@inlined
def _decide(brood: Record) -> None:
    """Set the winning output and every output's effort. A silent network chooses nothing."""
    threshold = _get(brood.threshold, 0)
    strongest, winner = threshold * SILENCE, _all(OUTPUTS)
    for j in range(OUTPUTS):
        activation = _get(brood.activation, j)
        winner = where(activation > strongest, _all(j), winner)
        strongest = _max(activation, strongest)
    _set(brood.winner, 0, winner)
    gain = where(winner < OUTPUTS, _get(brood.output_gain, 0) / threshold, _all(0))
    for j in range(OUTPUTS):
        _set(brood.effort, j, _min(gain * _get(brood.activation, j), _all(1)))


@inlined
def begin_turn(brood: Record) -> None:
    """Clear the activations. Nothing else resets between turns."""
    for j in range(OUTPUTS):
        _set(brood.activation, j, _all(0))


@inlined
def end_turn(brood: Record) -> None:
    """Normalise the weights, and read the outputs."""
    _normalise(brood)
    _decide(brood)
    _flush(brood.potential, NEURONS)
    _flush(brood.pre_trace, FIRST_OUTPUT)
    _flush(brood.post_trace, NEURONS)
    _flush(brood.level, MAX_MODULATORS)


@inlined
def think(brood: Record) -> None:
    """Run one turn on what was last sensed, and set `winner` and `effort`."""
    begin_turn(brood)
    for _ in range(ITERATIONS):
        iterate(brood)
    end_turn(brood)
