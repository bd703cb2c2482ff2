"""Compiled miniatures of SB3's PPO, A2C and DQN, cheap enough to evolve a modulator on."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from grnm_gym.compiled.jit import Record, inlined, kernel, records
from grnm_gym.compiled.streams import STREAM, below, random
from grnm_gym.envs import plane
from grnm_gym.studies.sb3 import mlp
from grnm_gym.wrappers import update_signals as pace
from grnm_gym.wrappers.update_signals import PROBES, WINDOW

ALGORITHMS = ("PPO", "A2C", "DQN")
GAMMA = 0.99
_MAX_ENVS = 8

_COUNTS = "envs rollout steps done epochs batch adam target_interval off_policy probes"
_LIFE = [
    STREAM,
    ("task", plane.PLANE),
    *[(name, np.int64) for name in _COUNTS.split()],
    ("gae_lambda", np.float64),
    ("states", np.float64, (_MAX_ENVS, plane.STATE)),
    *[(name, np.float64, _MAX_ENVS) for name in ("earned", "last_return", "credit")],
    ("probe", np.float64, (PROBES, plane.STATE)),
    ("before", np.float64, (PROBES, mlp.MAX_OUTPUTS)),
    ("after", np.float64, (PROBES, mlp.MAX_OUTPUTS)),
    ("td_errors", np.float64, PROBES),
]
_TRANSITION = [
    *[(name, np.float64, plane.STATE) for name in ("state", "next")],
    *[(name, np.float64) for name in ("reward", "chance", "value", "advantage")],
    *[(name, np.int32) for name in ("action", "terminated", "ended", "turn")],
]


class Miniature:
    """One run of an algorithm on a random task, advanced a window at a time.

    `problem` picks the task and the algorithm's settings; `seed` picks the run.
    """

    def __init__(self, problem: int, seed: int) -> None:
        self.algorithm = ALGORITHMS[problem % len(ALGORITHMS)]
        self.kind = plane.KINDS[problem % len(plane.KINDS)]
        self._lives, self._nets = records(_LIFE), records(mlp.MLP, 2)
        self.life = life = self._lives[0]
        rng = np.random.default_rng(problem)
        plane.draw(life["task"], self.kind, rng)
        for name, value in _settings(self.algorithm, rng).items():
            life[name] = value
        rng = np.random.default_rng([problem, seed])
        life["stream"] = rng.integers(2**63)
        self._actions, inputs = life["task"]["actions"], life["task"]["inputs"]
        self.off_policy = bool(life["off_policy"])
        mlp.initialise(self._nets[0], inputs, self._actions, None if self.off_policy else 0.01, rng)
        mlp.initialise(self._nets[1], inputs, 1, 1.0, rng)
        if self.off_policy:
            self._nets[1] = self._nets[0]
        rollout = int(life["envs"] * life["rollout"])
        self._memory = records(_TRANSITION, int(life["steps"]) if self.off_policy else rollout)
        self._updates = 1 if self.algorithm == "PPO" else WINDOW
        self.windows = int(life["steps"]) // (rollout * self._updates)
        self._advance = kernel(_advance, self._lives, self._nets, self._memory, 1.0, 1, nogil=True)
        self.pace = pace.Pace(pace.UPDATE_RULES[ALGORITHMS.index(self.algorithm)])
        self._before, self._after = (life[k][:, : self._actions] for k in ("before", "after"))

    def advance(self, rate: float, multiplier: float = 1.0) -> None:
        """Learn for one window at `rate * multiplier`, and bring `pace` up to date."""
        life = self.life
        self._advance(self._lives, self._nets, self._memory, rate * multiplier, self._updates)
        before = self._before[: life["probes"]]
        shift = pace.centred(self._after[: len(before)] - before)
        if self.off_policy:
            self.pace.read(shift / pace.td_unit(life["td_errors"]), multiplier)
        else:
            self.pace.read(shift, multiplier, pace.certainty_of(before))
        self.pace.signals["budget_used"] = float(life["done"] / life["steps"])

    @property
    def score(self) -> float:
        """The mean over all steps of the return of the step's episode, as in the real trials."""
        life = self.life
        unfinished = life["last_return"] @ life["states"][:, 4]
        return float((life["credit"].sum() + unfinished) / life["done"])


def _settings(algorithm: str, rng: np.random.Generator) -> dict[str, Any]:
    if algorithm == "PPO":
        rollout = rng.choice([32, 64, 128])
        shape = {"envs": 8, "rollout": rollout, "batch": rng.choice([64, 128]), "steps": 12_288}
        return shape | {"epochs": rng.choice([4, 8]), "adam": 1, "gae_lambda": 0.95}
    if algorithm == "A2C":
        envs = rng.choice([2, 4, 8])
        shape = {"envs": envs, "rollout": 5, "batch": 5 * envs, "steps": rng.choice([16e3, 32e3])}
        return shape | {"epochs": 1, "gae_lambda": 1.0}
    shape = {"envs": 4, "rollout": rng.choice([1, 2]), "batch": 32}
    shape["steps"] = 8000 * shape["rollout"]
    return shape | {"adam": 1, "off_policy": 1, "target_interval": rng.choice([128, 256, 512])}


def _advance(
    lives: np.ndarray, nets: np.ndarray, memory: np.ndarray, rate: float, updates: int
) -> None:
    life = lives[0]
    if life.done == 0:
        for env in range(life.envs):
            plane.start(life.task, life.states[env], life)
    for update in range(updates):
        _collect(life, nets, memory)
        if update == 0:
            _choose_probes(life, nets, memory)
            _read_probes(life, nets[0], life.before)
        if life.off_policy:
            _fit_values(life, nets, memory, rate)
        else:
            _estimate_advantages(life, nets[1], memory)
            _improve_policy(life, nets, memory, rate)
    _read_probes(life, nets[0], life.after)


@inlined
def _predict(life: Record, net: Record, state: np.ndarray) -> float:
    """Run the network, and return its largest output: the state's value, if it holds values."""
    plane.observe(life.task, state, net.input)
    mlp.forward(net)
    return net.output[_greedy(net)]


@inlined
def _greedy(net: Record) -> int:
    best = 0
    for action in range(1, net.outputs):
        if net.output[action] > net.output[best]:
            best = action
    return best


@inlined
def _softmax(net: Record) -> None:
    top, mass = net.output[_greedy(net)], 0.0
    for action in range(net.outputs):
        net.output[action] = math.exp(max(net.output[action] - top, -50.0))
        mass += net.output[action]
    for action in range(net.outputs):
        net.output[action] /= mass


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@inlined
def _act(life: Record, net: Record, state: np.ndarray) -> int:
    _predict(life, net, state)
    if life.off_policy:
        epsilon = max(0.05, 1 - 9.5 * life.done / life.steps)
        return below(life, net.outputs) if random(life) < epsilon else _greedy(net)
    _softmax(net)
    action, left = 0, random(life) - net.output[0]
    while left > 0 and action < net.outputs - 1:
        action += 1
        left -= net.output[action]
    return action


@inlined
def _collect(life: Record, nets: np.ndarray, memory: np.ndarray) -> None:
    for i in range(life.rollout * life.envs):
        env = i % life.envs
        state, step = life.states[env], memory[life.done % len(memory)]
        _copy(state, step.state)
        step.action = _act(life, nets[0], state)
        step.chance = nets[0].output[step.action]
        step.reward, step.terminated = plane.move(life.task, state, step.action, life)
        step.ended = step.terminated or state[4] >= life.task.cap
        _copy(state, step.next)
        life.earned[env] += step.reward
        if step.ended:
            life.credit[env] += life.earned[env] * state[4]
            life.last_return[env], life.earned[env] = life.earned[env], 0.0
            plane.start(life.task, state, life)
        life.done += 1
        if life.off_policy and life.done % life.target_interval == 0:
            _copy(nets[0].weights, nets[1].weights)


@inlined
def _td_error(life: Record, nets: np.ndarray, step: Record) -> float:
    future = _predict(life, nets[1], step.next)
    target = step.reward + (0.0 if step.terminated else GAMMA * future)
    _predict(life, nets[0], step.state)
    return target - nets[0].output[step.action]


@inlined
def _fit_values(life: Record, nets: np.ndarray, memory: np.ndarray, rate: float) -> None:
    """DQN's update: one minibatch of the Huber loss."""
    net = nets[0]
    for _ in range(life.batch):
        step = memory[below(life, life.done)]
        error = -min(1.0, max(-1.0, _td_error(life, nets, step))) / life.batch
        for action in range(net.outputs):
            net.error[action] = error if action == step.action else 0.0
        mlp.backward(net)
    mlp.descend(net, rate, min(1.0, 10 / math.sqrt(mlp.squared_gradient(net))), True, 1e-8)


@inlined
def _estimate_advantages(life: Record, critic: Record, memory: np.ndarray) -> None:
    for i in range(len(memory) - 1, -1, -1):
        step, later = memory[i], i + life.envs
        step.turn, step.value = i, _predict(life, critic, step.state)
        if step.terminated:
            future = 0.0
        elif step.ended or later >= len(memory):
            future = _predict(life, critic, step.next)
        else:
            future = memory[later].value + life.gae_lambda * memory[later].advantage
        step.advantage = step.reward + GAMMA * future - step.value


@inlined
def _improve_policy(life: Record, nets: np.ndarray, memory: np.ndarray, rate: float) -> None:
    """PPO's update. With one epoch, one batch and raw advantages it is A2C's."""
    for _ in range(life.epochs):
        for i in range(len(memory)):
            other = memory[below(life, i + 1)]
            memory[i].turn, other.turn = other.turn, memory[i].turn
        for first in range(0, len(memory), life.batch):
            mean, spread = 0.0, 1.0
            if life.epochs > 1:
                square = 0.0
                for i in range(first, first + life.batch):
                    mean += memory[memory[i].turn].advantage / life.batch
                    square += memory[memory[i].turn].advantage ** 2 / life.batch
                spread = math.sqrt(max(square - mean**2, 0.0)) + 1e-8
            for i in range(first, first + life.batch):
                step = memory[memory[i].turn]
                _add_gradients(life, nets, step, (step.advantage - mean) / spread)
            norm = math.sqrt(mlp.squared_gradient(nets[0]) + mlp.squared_gradient(nets[1]))
            for net in range(2):
                mlp.descend(nets[net], rate, min(1.0, 0.5 / norm), life.adam == 1, 1e-5)


@inlined
def _add_gradients(life: Record, nets: np.ndarray, step: Record, advantage: float) -> None:
    actor, critic = nets[0], nets[1]
    _predict(life, actor, step.state)
    _softmax(actor)
    chances = actor.output
    ratio = chances[step.action] / step.chance
    if ratio <= 1.2 if advantage > 0 else ratio >= 0.8:
        for action in range(actor.outputs):
            pull = chances[action] - (action == step.action)
            actor.error[action] = advantage * ratio * pull / life.batch
        mlp.backward(actor)
    value = _predict(life, critic, step.state)
    critic.error[0] = (value - step.value - step.advantage) / life.batch
    mlp.backward(critic)


@inlined
def _choose_probes(life: Record, nets: np.ndarray, memory: np.ndarray) -> None:
    life.probes = min(PROBES, len(memory))
    for i in range(life.probes):
        step = memory[below(life, life.done) if life.off_policy else i * len(memory) // life.probes]
        _copy(step.state, life.probe[i])
        if life.off_policy:
            life.td_errors[i] = _td_error(life, nets, step)


@inlined
def _read_probes(life: Record, net: Record, outputs: np.ndarray) -> None:
    for i in range(life.probes):
        _predict(life, net, life.probe[i])
        _copy(net.output, outputs[i])
