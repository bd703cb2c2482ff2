"""The vectorised network against the method's equations, written out in NumPy."""

import gymnasium as gym
import numpy as np
import pytest

import grnm_gym as grnm
from grnm_gym import Architecture, Pathway
from grnm_gym.agents.spiking.architecture import PRESETS

LAYERS = {"input": slice(0, 4), "middle": slice(4, 12), "output": slice(12, 22)}
GROUPS = LAYERS | {"energy": slice(0, 2), "water": slice(2, 4)}
LIVELY = {
    "threshold": 0.83,
    "input_leak": 0.02,
    "middle_leak": 0.05,
    "output_leak": 0.01,
    "leak_step": 0.03,
    "firing_probability": 0.7,
    "need_gain": 1.13,
    "need_exponent": 1.5,
    "satisfaction_gain": 0.21,
    "connectivity": 0.8,
    "middle_weight": 0.5,
    "output_weight": 0.3,
    "weight_spread": 0.9,
    "normalisation": 0.4,
    "middle_pre_step": 0.011,
    "middle_pre_decay": 0.3,
    "middle_post_step": 0.017,
    "middle_post_decay": 0.2,
    "output_pre_step": 0.023,
    "output_pre_decay": 0.4,
    "output_post_step": 0.013,
    "output_post_decay": 0.1,
    "satiety_gain": 0.3,
    "satiety_tolerance": 0.2,
    "output_gain": 1.5,
}
FOUR = (
    Pathway("input", "output", "mixed", "probability"),
    Pathway("output", "input", "excitatory", "sensitivity"),
    Pathway("middle", "middle", "inhibitory", "probability"),
    Pathway("water", "output", "inhibitory", "sensitivity"),
)


def lively(architecture, seed=0, **changes):
    design = grnm.SpikingDesign(Architecture(), LIVELY).rewired(architecture)
    env = gym.make("grnm/HomeostasisContinuous-v0")
    return grnm.SpikingAgent(env, seed, architecture=design, **changes)


class Plain:
    """One network in float64. It takes its wiring and its coins' seeds from a newborn agent."""

    def __init__(self, agent):
        born = agent._broods[0]
        self.p, self.architecture = agent.design.parameters, agent.design.architecture
        self.w = dict(zip(("middle", "output"), map(np.float64, agent.weights), strict=True))
        self.exists = {layer: w > 0 for layer, w in self.w.items()}
        self.coins, self.receptors = born["coins"][:, 0].copy(), born["receptors"][:, :, 0].copy()
        self.v, self.x, self.y = np.zeros((3, 22))
        self.leak = np.repeat([self.p[f"{layer}_leak"] for layer in LAYERS], [4, 8, 10])
        self.m, self.surplus = np.zeros(len(self.architecture.pathways)), 0.0

    def turn(self, seen):
        p, drive = self.p, np.zeros(4)
        self.surplus += seen[1] - seen[3]
        excess = np.array([self.surplus, -self.surplus]) - p.get("satiety_tolerance", 0)
        drive[::2] = p["need_gain"] * seen[::2] ** p["need_exponent"]
        drive[1::2] = (p["satisfaction_gain"] + p.get("satiety_gain", 0) * excess.clip(0)) * seen[
            1::2
        ]
        spikes, levels, activity = zip(*(self.iterate(drive) for _ in range(8)), strict=True)
        w, exists = self.w["output"], self.exists["output"]
        gap = p["output_weight"] - w.sum(axis=0) / exists.sum(axis=0)
        self.w["output"] = (w + p["normalisation"] * gap).clip(0, 1) * exists
        efforts = p["output_gain"] * np.mean(activity, axis=0) / p["threshold"]
        return np.array(spikes), np.array(levels), efforts.clip(0, 1)

    def iterate(self, drive):
        p, s = self.p, np.zeros(22)
        factor = {"sensitivity": np.ones(22), "probability": np.ones(22)}
        for k, pathway in enumerate(self.architecture.pathways):
            factor[pathway.acts_on] += p["receptor_strength"] * self.receptors[k] * self.m[k]
        self.coins = self.coins * np.uint32(747796405) + np.uint32(1013904223)
        transmitted = (self.coins >> 8) / 2**24 < p["firing_probability"] * factor["probability"]
        senders = None
        for layer, j in LAYERS.items():
            current = p["threshold"] * drive if senders is None else self.w[layer] @ s[senders]
            current = current * factor["sensitivity"][j].clip(0)
            v = (1 - self.leak[j]) * self.v[j] + current
            s[j] = (v >= p["threshold"]) & transmitted[j]
            self.v[j] = np.where(v >= p["threshold"], 0, v)
            self.leak[j] = (self.leak[j] + p["leak_step"] * (2 * s[j] - 1)).clip(
                p[f"{layer}_leak"], 1
            )
            if senders is not None:
                self.learn(layer, senders, j, s)
            senders = j
        for k, pathway in enumerate(self.architecture.pathways):
            secreted = p["secretion"] * s[GROUPS[pathway.secretors]].mean()
            self.m[k] = min(1, (1 - p["reuptake"]) * self.m[k] + secreted)
        activity = {"potential": v, "current": current, "spikes": s[12:] * p["threshold"]}
        return s, self.m.copy(), activity[self.architecture.readout]

    def learn(self, layer, i, j, s):
        p = self.p
        self.x[i] = (1 - p[f"{layer}_pre_decay"]) * self.x[i] + p[f"{layer}_pre_step"] * s[i]
        self.y[j] *= 1 - p[f"{layer}_post_decay"]
        change = np.outer(self.y[j], s[i]) - np.outer(s[j], self.x[i])
        self.w[layer] = (self.w[layer] + change).clip(0, 1) * self.exists[layer]
        self.y[j] += p[f"{layer}_post_step"] * s[j]


@pytest.mark.parametrize(
    "architecture",
    [
        *PRESETS.values(),
        Architecture(FOUR),
        Architecture(FOUR[:2], readout="current", satiety=False),
        Architecture(FOUR[2:], readout="spikes"),
    ],
)
def test_every_spike_level_weight_and_effort_follows_the_equations(architecture):
    agent = lively(architecture)
    plain, counts, born = Plain(agent), np.zeros(22), agent.weights
    for seen in np.random.default_rng(0).random((25, 4), np.float32):
        efforts = agent.act(seen)
        spikes, levels, expected = plain.turn(np.float64(seen))
        np.testing.assert_array_equal(agent.spikes, spikes)
        np.testing.assert_allclose(agent.levels, levels, atol=1e-5)
        np.testing.assert_allclose(efforts, expected, atol=1e-4)
        counts += spikes.sum(axis=0)
    for now, before, expected in zip(agent.weights, born, plain.w.values(), strict=True):
        np.testing.assert_allclose(now, expected, atol=1e-4)
        assert np.abs(now - before).max() > 0.01
    assert all(counts[layer].sum() > 20 for layer in LAYERS.values())


def test_wiring_and_receptors_are_drawn_as_stated():
    born = np.concatenate([lively(Architecture(FOUR), seed)._broods for seed in range(100)])
    exists, weights = born["exists"][..., 0] > 0, born["weight"][..., 0]
    assert exists.mean() == pytest.approx(0.8, abs=0.02)
    assert not weights[~exists].any()
    outer = weights[:, 32:][exists[:, 32:]]
    assert (outer.min(), outer.mean(), outer.max()) == pytest.approx((0.03, 0.3, 0.57), abs=0.01)
    expected = {"excitatory": range(4), "inhibitory": range(-3, 1), "mixed": range(-3, 4)}
    for pathway, receptors in zip(FOUR, born["receptors"][..., 0].swapaxes(0, 1), strict=True):
        listening = receptors[:, GROUPS[pathway.listeners]]
        assert set(listening.flat) == set(expected[pathway.receptors])
        assert np.abs(listening).sum() == np.abs(receptors).sum()


def test_a_neuron_at_threshold_spikes_with_its_probability_and_independently():
    agent = lively(Architecture(), need_gain=8, satisfaction_gain=8, firing_probability=0.3)
    spikes = []
    for _ in range(1000):
        agent.act(np.ones(4))
        spikes.extend(agent.spikes[:, :4].copy())
    spikes = np.array(spikes)
    np.testing.assert_allclose(spikes.mean(axis=0), 0.3, atol=0.026)
    correlations = np.corrcoef(np.hstack([spikes[1:], spikes[:-1]]).T)
    assert np.abs(correlations - np.eye(8)).max() < 0.06
