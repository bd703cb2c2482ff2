"""The spiking agent, stepped from Python."""

import secrets
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from grnm_gym import checks
from grnm_gym.agents.spiking import network
from grnm_gym.agents.spiking.design import DesignLike, as_design, checked
from grnm_gym.agents.spiking.network import INPUTS, ITERATIONS, MIDDLE, NEURONS, OUTPUTS
from grnm_gym.agents.spiking.parameters import RANGES
from grnm_gym.compiled.jit import HoldsKernels, inlined, kernel


@inlined
def need(observation: Any) -> float:
    """The greater of the two needs."""
    return max(observation[0], observation[2])


@inlined
def satisfaction(observation: Any) -> float:
    """The greater of the two satisfactions."""
    return max(observation[1], observation[3])


class SpikingAgent(HoldsKernels):
    """A network of spiking neurons that settles on whatever actions disturb it least.

    It learns as it acts, from its observations alone. Each parameter of its design is an
    attribute, which may be set at any time, unless it only shapes the wiring at birth.

    Args:
        env: One of the three bodies, or any env with the same spaces.
        seed: Seeds the wiring and the spikes.
        architecture: "none", "explore" or "exploit", with shipped parameters for the env's kind
            of action; an `Architecture`; a `SpikingDesign` or its `.json` file; or "driven", which
            goes with the modulator "reuptake".
        **parameters: Values that replace the design's.

    Attributes:
        design: What it was born from.
        spikes: (8, 22). In each iteration of the last turn, which neurons spiked: 4 inputs, 8 in
            the middle and 10 outputs.
        levels: (8, modulators). The modulators' levels after each of those iterations.
        senses: What it feels, as `custom_signals` for `Neuromodulation`.
    """

    senses: ClassVar[dict[str, Callable[[Any, Any], float]]] = {
        "need": lambda agent, step: need(step.next_observation),
        "satisfaction": lambda agent, step: satisfaction(step.next_observation),
    }

    def __init__(
        self,
        env: gym.Env,
        seed: int | None = None,
        *,
        architecture: DesignLike = "exploit",
        **parameters: float,
    ) -> None:
        self._continuous = _takes_efforts(env)
        self.design = as_design(architecture, self._continuous, **parameters)
        self._adjustable = self.design.adjustable(self._continuous)
        self._broods = self.design.broods(1)
        origin = np.uint64(secrets.randbits(64) if seed is None else checks.seed(seed))
        kernel(_spiking_birth, self._broods, origin)(self._broods, origin)
        self.spikes = np.zeros((ITERATIONS, NEURONS), np.bool_)
        self.levels = np.zeros((ITERATIONS, len(self.design.architecture.pathways)))
        vars(self).update(self.design.parameters)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in RANGES:
            checks.one_of("parameter to set in life", name, self._adjustable)
            self._broods[name] = value = checked(name, value)
        elif name in ("spikes", "levels") and name in vars(self):
            raise AttributeError(f"{name} is written by the network")
        super().__setattr__(name, value)

    @property
    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Copies of the weights into the middle layer, (8, 4), and into the outputs, (10, 8)."""
        first, second = np.split(self._broods["weight"][0, :, 0].copy(), [INPUTS * MIDDLE])
        return first.reshape(MIDDLE, INPUTS), second.reshape(OUTPUTS, MIDDLE)

    @property
    def activations(self) -> np.ndarray:
        """Each output's activation in the last turn."""
        return self._broods["activation"][0, :, 0].copy()

    def act(self, observation: Any) -> Any:
        """Run one turn. Return the strongest output (10 if all are silent), or all the efforts."""
        seen = np.array(observation, np.float32)
        if seen.shape != (INPUTS,) or not all(0 <= value <= 1 for value in seen.tolist()):
            raise ValueError(f"an observation must be 4 numbers in [0, 1], not {observation!r}")
        winner = self._turn(self._broods, seen, self.spikes, self.levels)
        return self._broods["effort"][0, :, 0].copy() if self._continuous else winner

    def learn(
        self,
        observation: Any,
        action: Any,
        reward: Any,
        next_observation: Any,
        terminated: bool,
        truncated: bool,
    ) -> None:
        """Ignore the step: the next `act` brings all that the network ever learns from."""

    @cached_property
    def _turn(self) -> Callable[..., int]:
        seen = np.zeros(INPUTS, np.float32)
        return kernel(_spiking_turn, self._broods, seen, self.spikes, self.levels)


def _takes_efforts(env: gym.Env) -> bool:
    """Whether the env's actions are continuous. Raises if a spiking agent cannot live there."""
    continuous = env.action_space == spaces.Box(0, 1, (OUTPUTS,))
    if env.observation_space != spaces.Box(0, 1, (INPUTS,)) or not (
        continuous or env.action_space == spaces.Discrete(OUTPUTS + 1)
    ):
        raise ValueError(
            "a spiking agent needs observations in Box(0, 1, (4,)), and actions in Discrete(11) or "
            f"Box(0, 1, (10,)), as grnm/Homeostasis-v0 has; not {env.observation_space} and "
            f"{env.action_space}"
        )
    return continuous


def _spiking_birth(broods: np.ndarray, seed: np.uint64) -> None:
    network.be_born(broods[0], 0, seed)


def _spiking_turn(
    broods: np.ndarray, seen: np.ndarray, spikes: np.ndarray, levels: np.ndarray
) -> int:
    brood = broods[0]
    network.sense(brood, 0, seen)
    network.begin_turn(brood)
    for iteration in range(ITERATIONS):
        network.iterate(brood)
        for neuron in range(NEURONS):
            spikes[iteration, neuron] = brood.spike[neuron, 0] > 0
        for modulator in range(brood.modulators):
            levels[iteration, modulator] = brood.level[modulator, 0]
    network.end_turn(brood)
    return int(brood.winner[0])
