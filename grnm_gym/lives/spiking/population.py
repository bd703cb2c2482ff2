"""Whole lives of many spiking agents, in one compiled loop."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from grnm_gym import checks
from grnm_gym.agents.spiking.agent import need, satisfaction
from grnm_gym.agents.spiking.design import DesignLike, as_design
from grnm_gym.agents.spiking.network import BROOD, be_born, sense, think
from grnm_gym.compiled.jit import HoldsKernels, Record, assign, inlined, kernel
from grnm_gym.compiled.observed import as_observed
from grnm_gym.compiled.streams import ENV_STREAM, random, seed_stream
from grnm_gym.envs import homeostasis
from grnm_gym.envs.catalogue import CATALOGUE
from grnm_gym.envs.homeostasis import observe, start, step, step_continuous
from grnm_gym.grn import signals
from grnm_gym.grn.loading import ModulatorLike, resolve
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.response import respond
from grnm_gym.grn.stream import note_step
from grnm_gym.lives.seeds import run_seeds
from grnm_gym.lives.spiking.measures import DEAD, Lives
from grnm_gym.lives.spiking.modulation import Regulation, regulation_by
from grnm_gym.lives.workers import raise_if_stopped

BODIES = [name for name, entry in CATALOGUE.items() if entry.location.startswith("homeostasis:")]

# One call of the kernel takes about this many turns, so that Ctrl-C is prompt.
_TURNS_PER_CALL = 1_000_000
_BROODS_PER_CALL = 64


class Habitat(HoldsKernels):
    """One of the three bodies, in which populations of spiking agents live.

    A life is what `train` gives for one episode, with the life's seed for both env and agent.

    Args:
        task: The id of the env.
        turns: The length of a life. The default is the env's 1000.
        blind: Feed the agents random observations, as a control.
        **env_args: For the env.
    """

    def __init__(
        self,
        task: str = "grnm/Homeostasis-v0",
        turns: int | None = None,
        blind: bool = False,
        **env_args: Any,
    ) -> None:
        self.task, self.env_args = checks.one_of("task for spiking agents", task, BODIES), env_args
        if "max_episode_steps" in env_args:
            raise TypeError("give the length of a life as turns, not as max_episode_steps")
        turns = CATALOGUE[task].protocol.max_steps if turns is None else turns
        self.turns = checks.whole("turns", turns, high=checks.MAX_EPISODE_STEPS)
        self.blind = checks.flag("blind", blind)
        env = gym.make(task, **env_args).unwrapped
        assert isinstance(env, homeostasis.Body)
        self.continuous = isinstance(env, homeostasis.HomeostasisContinuous)
        self._body, self._world = env.states, env.world
        self._t_max = CATALOGUE[task].protocol.t_max
        if self._body["swap_at"][0] >= self.turns:
            raise ValueError(f"swap_at must be less than a life's {self.turns} turns")

    def describe(self) -> dict[str, Any]:
        """What determines the lives, as JSON values."""
        return {"task": self.task, "turns": self.turns, "blind": self.blind, **self.env_args}

    def lives(
        self,
        design: DesignLike,
        seeds: ArrayLike,
        modulator: Modulator | None = None,
        record: bool = False,
    ) -> Lives:
        """Run one life for each seed.

        Args:
            design: As for `SpikingAgent`'s architecture.
            seeds: One for each life.
            modulator: Drives the agents' parameters, as `Neuromodulation` would.
            record: Keep every turn's action and changes.
        """
        design = as_design(design, self.continuous)
        count, kept = np.size(seeds), self.turns if record else 0
        checks.whole("the number of agents", count, high=checks.MAX_SPIKING_AGENTS)
        checks.whole("the number of recorded turns", count * kept, 0, checks.MAX_RESULT_EPISODES)
        seeds = np.array([checks.seed(seed) for seed in np.ravel(seeds).tolist()], np.uint64)
        regulation = regulation_by(modulator, design, self.continuous, self._t_max)
        bodies = np.repeat(self._body, count)
        effects = np.full((count, kept), DEAD, np.int8)
        changes = np.zeros((count, kept, 2), np.float32)
        batch = BROOD * min(max(_TURNS_PER_CALL // (BROOD * self.turns), 1), _BROODS_PER_CALL)
        for first in range(0, count, batch):
            raise_if_stopped()
            part = slice(first, first + batch)
            broods = design.broods(math.ceil(len(seeds[part]) / BROOD))
            rows = broods.view(np.float32).reshape(len(broods), -1, BROOD)
            arguments = (broods, rows, bodies[part], seeds[part], effects[part], changes[part])
            self._run(*arguments, self._world, self.turns, self.continuous, self.blind, regulation)
        chose = record and not self.continuous
        return Lives.of(bodies, effects if chose else None, changes if record else None)

    def _run(self, *arguments: Any) -> None:
        if "_kernel" not in vars(self):
            self._kernel = kernel(_spiking_lives, *arguments, nogil=True)
        self._kernel(*arguments)


def _spiking_lives(
    broods: np.ndarray,
    rows: np.ndarray,
    bodies: np.ndarray,
    seeds: np.ndarray,
    effects: np.ndarray,
    changes: np.ndarray,
    world: np.ndarray,
    turns: int,
    continuous: bool,
    blind: bool,
    regulation: Regulation,
) -> None:
    fresh, lives, episodes, readings, weights, slots, driven = regulation
    for index in range(len(broods)):
        brood, first = broods[index], index * BROOD
        size = min(BROOD, len(bodies) - first)
        for k in range(size):
            be_born(brood, k, seeds[first + k])
            seed_stream(bodies[first + k], seeds[first + k], ENV_STREAM)
            start(bodies[first + k], world)
            sense(brood, k, _seen(bodies[first + k], blind))
            if len(driven):
                assign(lives[k], fresh[0])
                assign(episodes[k], episodes[BROOD])
        alive = (1 << size) - 1  # a bit for each agent
        for turn in range(turns):
            think(brood)
            for k in range(size):
                if not alive >> k & 1:
                    continue
                body = bodies[first + k]
                if continuous:
                    reward, died = step_continuous(body, brood.effort[:, k], world)
                else:
                    reward, died = step(body, int(brood.winner[k]), world)
                alive ^= died << k
                seen = _seen(body, blind)
                if len(driven):
                    life = lives[k]
                    for sensed, value in enumerate((need(seen), satisfaction(seen))):
                        if slots[sensed] >= 0:
                            life.inputs[slots[sensed]] = value
                    note_step(life, episodes[k], reward)
                    signals.sense(life, episodes[k], readings[0])
                    respond(life, weights)
                    for output in range(len(driven)):
                        rows[index, driven[output], k] = life.values[output]
                sense(brood, k, seen)
                if effects.size:
                    effects[first + k, turn] = body.last_effect
                    changes[first + k, turn, 0] = body.energy_change
                    changes[first + k, turn, 1] = body.water_change
            if not alive:
                break


@inlined
def _seen(body: Record, blind: bool) -> tuple[float, ...]:
    if blind:
        return as_observed((random(body), random(body), random(body), random(body)))
    return as_observed(observe(body))


def evaluate_spiking(
    task: str = "grnm/Homeostasis-v0",
    architecture: DesignLike = "exploit",
    *,
    modulator: ModulatorLike | None = None,
    agents: int = 450,
    seed: int = 0,
    **settings: Any,
) -> Lives:
    """Let fresh spiking agents live one life each, and record every turn.

    Args:
        task: "grnm/Homeostasis-v0", "grnm/HomeostasisContinuous-v0" or "grnm/UseItOrLoseIt-v0".
        architecture: As for `SpikingAgent`.
        modulator: One that drives the agents' parameters, or its file.
        agents: How many. The paper has 450.
        seed: One seed gives one result.
        **settings: `turns`, `blind` for random observations, and the env's arguments.
    """
    habitat = Habitat(task, **settings)
    checks.whole("agents", agents, high=checks.MAX_SPIKING_AGENTS)
    driver: Any = None if modulator is None else resolve(modulator)
    return habitat.lives(architecture, run_seeds(seed, agents, "evaluate"), driver, record=True)
