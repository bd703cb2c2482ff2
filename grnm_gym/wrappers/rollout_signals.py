"""The signals of a network that steps once per update, read from any learner's plain arrays.

None changes with the scale of rewards. Shipped modulators depend on these formulas, so a changed
signal needs a new name.
"""

import math
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from grnm_gym.compiled.jit import Record, inlined, kernel, records

# SB3's defaults for PPO, A2C and DQN, by update rule.
_ON_POLICY = {"gamma": 0.99, "ent_coef": 0.0, "reward_scale": 1.0}
DEFAULTS: dict[str, dict[str, float]] = {
    "clipped": _ON_POLICY
    | {"learning_rate": 3e-4, "n_steps": 2048, "gae_lambda": 0.95}
    | {"clip_range": 0.2, "batch_size": 64, "target_kl": math.inf},
    "unclipped": _ON_POLICY | {"learning_rate": 7e-4, "n_steps": 5, "gae_lambda": 1.0},
    "replayed": {"gamma": 0.99, "learning_rate": 1e-4, "target_update_interval": 10_000}
    | {"gradient_steps": 1, "exploration_rate": 0.05, "train_freq": 4, "tau": 1.0},
}
SIGNALS = {
    "steps_taken": "The steps so far, on a log scale.",
    "budget": "The steps of the whole training, on a log scale.",
    "own_rate": "The learner's own learning rate against SB3's default, on a log scale.",
    "own_rollout": "Its own rollout's size, likewise.",
    "own_target_lag": "Its own target interval divided by τ, on a log scale.",
    "own_replay_ratio": "Its own gradient steps for each env step, on a log scale.",
    "continuous_actions": "1 for a Box of actions, and else 0.",
    "action_size": "The count of numbers in an action, on a log scale.",
    "episode_length": "The length of recent episodes, on a log scale.",
    "terminating": "The share of recent episodes that terminated.",
    "reward_balance": "0 where rewards are equal costs, and 1 where they are equal gains.",
    "reward_flatness": "The share of steps whose reward repeats the one before.",
    "policy_entropy": "How random the policy is; 0.75 for a new one.",
    "explained_variance": "The share of its targets' variance that the critic explains.",
    "horizon_gap": "How much a horizon four times as long would change the advantages.",
    "kl_per_rate": "How far an update would move the policy at its own rate, on a log scale.",
}

_MEMORY = 4096  # steps that a running mean mostly covers
_EPISODE_MEMORY = 20
_LONGER = 4  # times the horizon, for `horizon_gap`
_UNIT_GAUSSIAN_ENTROPY = 0.5 * math.log(2 * math.pi * math.e)

_TOTALS = "steps return_mean return_variance largest_reward episodes length terminated kl_level"
_MEANS = "reward reward2 flat surprisal near near2 far far2 near_far target target2"
_TALLY = np.dtype([(name, np.float64) for name in f"{_TOTALS} {_MEANS} kl_steps".split()])
_RUN = np.dtype([(name, np.float64) for name in ("discounted", "length", "last_reward")])
# The rows of a rollout, each shaped (steps, envs).
_REWARD, _TERMINATED, _TRUNCATED, _VALUE, _LOG_PROB = range(5)


class RolloutSignals:
    """What one learner has experienced so far."""

    def __init__(self, update_rule: str, envs: int, action_space: Any) -> None:
        self._rule, self._envs = update_rule, envs
        self._tally, self._runs = records(_TALLY), records(_RUN, envs)
        self._continuous = isinstance(action_space, gym.spaces.Box)
        self._controls = math.prod(action_space.shape)
        choices = getattr(action_space, "nvec", getattr(action_space, "n", 2))
        if isinstance(action_space, gym.spaces.MultiBinary):
            choices = np.full(self._controls, 2)
        self._most_entropy = float(np.log(choices).sum()) or 1.0
        given = (self._tally, self._runs, np.zeros((5, 1, envs)), 0.0, 0.0, 0.0, 0.0)
        self._read = kernel(_read_rollout, *given)

    @property
    def return_spread(self) -> float:
        """The standard deviation of discounted sums of rewards, as `VecNormalize` divides by."""
        tally = self._tally[0]
        return _spread(*(float(tally[n]) for n in ("return_variance", "largest_reward")))

    def read(
        self, rows: np.ndarray, own_gamma: float, gamma: float, gae_lambda: float, scale: float
    ) -> None:
        """Take in a rollout's rewards, terminations, truncations, values and log-probabilities.

        `scale` is the spread of returns that the critic has been learning, or 0 for the env's own.
        """
        self._read(self._tally, self._runs, rows, own_gamma, gamma, gae_lambda, scale)

    def note_kl(self, kl_per_rate: float, steps: int) -> None:
        """Take in how far an update on so many steps moved the policy."""
        tally = self._tally[0]
        tally["kl_steps"] += steps
        weight = min(1.0, steps / min(tally["kl_steps"], _MEMORY / 2))
        tally["kl_level"] += weight * (_level(kl_per_rate / 0.01, 4) - 0.5 - tally["kl_level"])

    def end_episodes(self) -> None:
        """Note that every env has been reset."""
        self._runs[:] = 0

    def state(self) -> dict[str, Any]:
        """All that it has gathered, in Python's types."""
        tally = dict(zip(_TALLY.names or (), self._tally.item(), strict=True))
        return {"tally": tally, "runs": {n: self._runs[n].tolist() for n in _RUN.names or ()}}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Go back to what `state` gave, for any number of envs."""
        for name, value in state["tally"].items():
            self._tally[name] = value
        for name, values in state["runs"].items():
            self._runs[name] = values if len(values) == self._envs else 0

    def signals(self, own: Mapping[str, float], steps: float, budget: float) -> dict[str, float]:
        """Every signal, for a learner with these settings of its own, so far into its budget."""
        usual, envs = DEFAULTS[self._rule], self._envs
        signals = dict.fromkeys(SIGNALS, 0.5) | {
            rule: float(rule == self._rule) for rule in DEFAULTS
        }
        signals |= {
            "steps_taken": _level((steps + 5000) / 1e5, 4),
            "budget": _level(budget / 1e5, 4),
            "budget_used": min(1.0, steps / budget),
            "own_rate": _level(own["learning_rate"] / usual["learning_rate"], 6),
            "continuous_actions": float(self._continuous),
            "action_size": min(1.0, math.log(self._controls, 16)),
        }
        if self._rule == "replayed":
            lag = own["target_update_interval"] / max(own["tau"], 1e-9)
            signals["own_target_lag"] = _level(lag / 1000, 6)
            signals["own_replay_ratio"] = _level(4 * replay_ratio(own, envs), 4)
        else:
            signals["own_rollout"] = _level(own["n_steps"] * envs / usual["n_steps"], 6)
        return signals | self._experienced()

    def _experienced(self) -> dict[str, float]:
        t = dict(zip(_TALLY.names or (), self._tally.item(), strict=True))
        if not t["steps"]:
            return {"policy_entropy": 0.75, "explained_variance": 0.0, "reward_flatness": 0.0}
        near, far, target = (t[f"{name}2"] - t[name] ** 2 for name in ("near", "far", "target"))
        shared = t["near_far"] - t["near"] * t["far"]
        if self._continuous:
            entropy = 0.75 + (t["surprisal"] / self._controls - _UNIT_GAUSSIAN_ENTROPY) / 4
        else:
            entropy = 0.75 * t["surprisal"] / self._most_entropy
        length = t["length"] if t["episodes"] else max(200.0, self._runs["length"].max())
        signals = {
            "episode_length": _level(length / 200, 4),
            "terminating": t["terminated"],
            "reward_balance": 0.5 + 0.5 * t["reward"] / (math.sqrt(t["reward2"]) or 1.0),
            "reward_flatness": t["flat"],
            "policy_entropy": entropy,
            "explained_variance": 1 - near / target if target > 0 else 0.0,
            "horizon_gap": 1 - shared**2 / (near * far) if near > 0 < far else 0.0,
            "kl_per_rate": 0.5 + t["kl_level"],
        }
        return {name: min(1.0, max(0.0, value)) for name, value in signals.items()}


def replay_ratio(own: Mapping[str, float], envs: int) -> float:
    """DQN's gradient steps for each env step."""
    return 1.0 if own["gradient_steps"] < 0 else own["gradient_steps"] / own["train_freq"] / envs


def _level(ratio: float, decades: int) -> float:
    """A log scale that has a ratio of 1 in the middle."""
    return min(1.0, max(0.0, 0.5 + math.log10(ratio) / decades)) if ratio > 0 else 0.0


@inlined
def _spread(variance: float, largest_reward: float) -> float:
    """The floor keeps a scaled reward within 10, as `VecNormalize`'s clip does."""
    spread = max(math.sqrt(variance), largest_reward / 10)
    return spread if spread > 0 else 1.0


@inlined
def _count_step(tally: Record, run: Record, reward: float, discount: float) -> None:
    tally.steps, run.length = tally.steps + 1, run.length + 1
    # Each step weighs as much as its number, so a wild start is soon forgotten.
    weight, run.discounted = 2 / (tally.steps + 1), discount * run.discounted + reward
    gap = run.discounted - tally.return_mean
    tally.return_mean += weight * gap
    tally.return_variance = (1 - weight) * (tally.return_variance + weight * gap**2)
    tally.largest_reward = max((1 - weight / 2) * tally.largest_reward, abs(reward))
    recent = 1 / min(tally.steps, _MEMORY)
    tally.reward += recent * (reward - tally.reward)
    tally.reward2 += recent * (reward**2 - tally.reward2)
    # Within a hundredth, since a normaliser makes equal rewards drift.
    tally.flat += recent * ((abs(reward - run.last_reward) <= abs(reward) / 100) - tally.flat)
    run.last_reward = reward


@inlined
def _count_episode(tally: Record, run: Record, terminated: float) -> None:
    tally.episodes += 1
    recent = 1 / min(tally.episodes, _EPISODE_MEMORY)
    tally.length += recent * (run.length - tally.length)
    tally.terminated += recent * (terminated - tally.terminated)
    run.length = run.discounted = 0.0


def _read_rollout(
    tallies: np.ndarray,
    runs: np.ndarray,
    rows: np.ndarray,
    own_gamma: float,
    gamma: float,
    gae_lambda: float,
    scale: float,
) -> None:
    tally, steps = tallies[0], rows.shape[1]
    seen = tally.steps
    for t in range(steps):
        for env in range(len(runs)):
            _count_step(tally, runs[env], rows[_REWARD, t, env], min(own_gamma, 0.999))
            if rows[_TERMINATED, t, env] or rows[_TRUNCATED, t, env]:
                _count_episode(tally, runs[env], rows[_TERMINATED, t, env])
    factor = scale / _spread(tally.return_variance, tally.largest_reward) if scale else 1.0
    longer = 1 - (1 - gamma) / _LONGER
    # The advantages by GAE: `near` under γ, and `far` under a longer horizon.
    for env in range(len(runs)):
        near = far = 0.0
        for t in range(steps - 1, -1, -1):
            value, ended = rows[_VALUE, t, env], rows[_TERMINATED, t, env]
            if ended:
                near = far = factor * rows[_REWARD, t, env] - value
            elif rows[_TRUNCATED, t, env] or t == steps - 1:  # the next value is not known here
                near = far = 0.0
            else:
                rest, following = factor * rows[_REWARD, t, env] - value, rows[_VALUE, t + 1, env]
                near = rest + gamma * (following + gae_lambda * near)
                far = rest + longer * (following + gae_lambda * far)
            seen += 1
            # Steps come env by env, so a rollout longer than the memory must weigh them evenly.
            recent = 1 / min(seen, _MEMORY + seen - (tally.steps - steps * len(runs)))
            tally.surprisal += recent * (-rows[_LOG_PROB, t, env] - tally.surprisal)
            tally.near += recent * (near - tally.near)
            tally.near2 += recent * (near**2 - tally.near2)
            tally.far += recent * (far - tally.far)
            tally.far2 += recent * (far**2 - tally.far2)
            tally.near_far += recent * (near * far - tally.near_far)
            tally.target += recent * (near + value - tally.target)
            tally.target2 += recent * ((near + value) ** 2 - tally.target2)
