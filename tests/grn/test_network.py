"""The network and its outputs against the equations, written out plainly."""

import math

import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym import Output, checks
from grnm_gym.grn.driver import Driver


class PlainNetwork:
    def __init__(self, genome):
        self.genome, proteins = genome, genome.proteins
        self.c = [0.0] * len(proteins)
        up, down = (
            [[32 - abs(i[site] - j[0]) for j in proteins] for i in proteins] for site in (1, 2)
        )
        top_up, top_down, beta = max(map(max, up)), max(map(max, down)), genome.beta
        self.w = [
            [
                math.exp(beta * (u - top_up)) - math.exp(beta * (d - top_down))
                for u, d in zip(*rows, strict=True)
            ]
            for rows in zip(up, down, strict=True)
        ]

    def step(self, signals):
        size, inputs, outputs = len(self.c), len(signals), len(self.genome.outputs)
        c = [*signals, *self.c[inputs:]]
        sources = [*range(inputs), *range(inputs + outputs, size)]
        moved = [
            max(0, c[i] + self.genome.delta / size * sum(self.w[i][j] * c[j] for j in sources))
            for i in range(inputs, size)
        ]
        total = sum(moved) or 1
        self.c[inputs:] = [level / total for level in moved]
        return self.c[inputs : inputs + outputs]


def random_genome(rng, inputs, outputs, regulators, beta=None, delta=None):
    groups = (rng.integers(0, 32, (count, 3)).tolist() for count in (inputs, outputs, regulators))
    beta = rng.uniform(0.05, 2) if beta is None else beta
    return grnm.Genome(*groups, beta, delta or 10 ** rng.uniform(-3, 1))


# Sizes on both sides of each block that the compiled code works in.
SIZES = [(1, 1, 0), (3, 4, 6), (4, 5, 11), (5, 5, 12), (9, 17, 3), (32, 2, 47), (66, 2, 70)]


@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_the_network_follows_the_equations(sizes):
    rng, alive = np.random.default_rng(sum(sizes)), 0
    while alive < 4:  # a network whose outputs are all silent shows little
        genome = random_genome(rng, *sizes)
        network, plain = grnm.GRN(genome), PlainNetwork(genome)
        for signals in rng.random((15, sizes[0])).tolist():
            expected = plain.step(signals)
            assert network.step(signals) == pytest.approx(expected, abs=1e-9)
        alive += any(expected)


@pytest.mark.parametrize("beta", [0, 1e-300, 2, 1e308])
@pytest.mark.parametrize("delta", [5e-324, 1e-7, 1e14, 1.7e308])
def test_any_speed_and_sharpness_give_concentrations(beta, delta):
    rng = np.random.default_rng(0)
    network = grnm.GRN(random_genome(rng, 3, 4, 20, beta, delta))
    outputs = np.array([network.step(signals) for signals in rng.random((20, 3))])
    assert (outputs >= 0).all() and (outputs.sum(1) <= 1 + 1e-12).all()


def test_concentrations_last_until_reset(random_modulator):
    network = grnm.GRN(random_modulator("paper").genome)
    first, _ = network.step([0.2, 0.9, 0.5]), network.step([1, 0, 0])
    assert (network.step([0.2, 0.9, 0.5]) != first).all()
    network.reset()
    assert (network.step([0.2, 0.9, 0.5]) == first).all()


@pytest.mark.parametrize("signals", [[0.5], [0, 0, 1.1], [0, 0, float("nan")], [[0, 0, 0]]])
def test_bad_inputs_are_refused(random_modulator, signals):
    with pytest.raises(ValueError, match="inputs"):
        grnm.GRN(random_modulator("paper").genome).step(signals)


SHAPES = {
    Output("alpha"): lambda x: x,
    Output("gamma", curve="flipped_cubic"): lambda x: 1 - (1 - x) ** 3,
    Output("lam", curve="flipped_quadratic"): lambda x: 1 - (1 - x) ** 2,
    Output("epsilon", high=0.5, curve="cubic"): lambda x: x**3 / 2,
    Output("bonus", -1, 3, "quadratic"): lambda x: 4 * x**2 - 1,
    Output("rate", 1e-4, 1, "log"): lambda x: 1e-4 ** (1 - x),
    Output("multiple", 0.1, 10, "log", relative=True): lambda x: 10 ** (2 * x - 1),
}


def responses(modulator, rows):
    regulator = Driver(modulator)
    for row in rows:
        for name, value in zip(modulator.signals, row, strict=True):
            regulator.supply(name, value)
        yield regulator.step(0.0, False, False)


@pytest.mark.parametrize("regulators", [0, 5, 30])
def test_outputs_are_shaped_shares_of_the_normaliser(random_modulator, regulators):
    modulator = random_modulator(["a", "b", "c"], SHAPES, regulators=regulators)
    plain, rows = PlainNetwork(modulator.genome), np.random.default_rng(0).random((20, 3)).tolist()
    for row, values in zip(rows, responses(modulator, rows), strict=True):
        normaliser, *levels = plain.step(row)
        shares = [level / (level + normaliser + 0.001) for level in levels]
        expected = [shape(x) for shape, x in zip(SHAPES.values(), shares, strict=True)]
        assert values == pytest.approx(expected)
        assert [each.at(x) for each, x in zip(SHAPES, shares, strict=True)] == pytest.approx(values)


def test_a_silent_network_gives_each_outputs_low_end(random_modulator):
    (values,) = responses(random_modulator(["a"], SHAPES), [[0.0]])
    assert values == pytest.approx([output.low for output in SHAPES])


def test_a_linear_map_is_a_logistic_of_the_signals():
    rng = np.random.default_rng(0)
    matrix, rows = rng.normal(0, 3, (len(SHAPES), 5)), rng.random((10, 5))
    mapped = responses(grnm.LinearMap(matrix, list("abcde"), SHAPES), rows)
    for shares, values in zip(1 / (1 + np.exp(-rows @ matrix.T)), mapped, strict=True):
        expected = [shape(x) for shape, x in zip(SHAPES.values(), shares, strict=True)]
        assert values == pytest.approx(expected)


def test_a_modulator_at_every_limit_is_right(random_modulator):
    signals = [f"s{n}" for n in range(checks.MAX_SIGNALS)]
    outputs = [Output(f"o{n}") for n in range(checks.MAX_OUTPUTS)]
    regulators = checks.MAX_PROTEINS - len(signals) - len(outputs) - 1
    modulator = random_modulator(signals, outputs, regulators=regulators)
    plain, rows = PlainNetwork(modulator.genome), np.random.default_rng(0).random((3, len(signals)))
    for row, values in zip(rows.tolist(), responses(modulator, rows), strict=True):
        normaliser, *levels = plain.step(row)
        assert values == pytest.approx([level / (level + normaliser + 0.001) for level in levels])
    assert min(values) > 0


def test_a_repeated_signal_feeds_each_of_its_proteins(random_modulator):
    made = random_modulator(list("vwxyz"), ["alpha"])
    modulator = grnm.Modulator(made.genome, list("abacb"), made.outputs)
    assert grnm.Modulator.from_dict(modulator.to_dict()) == modulator
    plain, rows = PlainNetwork(made.genome), np.random.default_rng(0).random((9, 3)).tolist()
    for (a, b, c), values in zip(rows, responses(modulator, rows), strict=True):
        normaliser, level = plain.step([a, b, a, c, b])
        assert values == pytest.approx([level / (level + normaliser + 0.001)])
