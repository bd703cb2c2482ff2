"""PPO, A2C and DQN: their arguments, their networks, and what they have stored."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from grnm_gym import checks
from grnm_gym.agents.neural import policy_gradient, q_learning
from grnm_gym.agents.neural.agent import NeuralAgent
from grnm_gym.agents.neural.arguments import Schedule
from grnm_gym.agents.neural.inputs import EPSILON
from grnm_gym.agents.neural.loop import NEVER


class Rollout(NamedTuple):
    """The last rollout of PPO or A2C. Each array starts with the axes (steps, envs).

    They are views, which the next rollout overwrites. Changing `rewards` changes the update.

    Attributes:
        observations: Flat, and normalised if the learner normalises.
        actions: Flat, before they were clipped. A discrete action is its index.
        rewards: Normalised if the learner normalises. They hold no bootstrapped value.
        values: The critic's, of each observation.
        next_values: Of what followed: 0 at termination, the final observation's at a time-out.
        advantages: By GAE. They are worked out again from γ and λ as the update starts.
        log_probs: Of the actions.
        terminated: Whether the step ended its episode.
        truncated: Whether it reached a time limit.
        skipped: Whether a vector env spent it on a reset. Such steps are not learned from.
    """

    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    values: np.ndarray
    next_values: np.ndarray
    advantages: np.ndarray
    log_probs: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    skipped: np.ndarray


class Replay(NamedTuple):
    """Steps from DQN's buffer, oldest first, as the envs gave them. Observations are flat."""

    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    next_observations: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray


class _ActorCritic(NeuralAgent):
    rules: ClassVar[Any] = policy_gradient
    actor_critic = True

    @property
    def rollout(self) -> Rollout:
        """The steps that the next update learns from, for `before_update` to read."""
        stored, observed = self._learner["stored"].item(), self._learner["observed"].item()
        shape = (stored // self.n_envs, self.n_envs)
        table = self._table[:stored].reshape(*shape, self._table.shape[1])
        steps = self._steps[:stored].reshape(shape)
        names = "reward value next_value advantage log_prob terminated truncated skipped"
        # Compiled code trusts a discrete observation or action as an index.
        table.flags.writeable = False
        return Rollout(
            table[..., :observed], table[..., observed:], *(steps[n] for n in names.split())
        )

    @property
    def action_std(self) -> np.ndarray:
        """The spread of each continuous action. Empty for discrete ones."""
        count = 0 if self._learner["choices"].item() else self._learner["controls"].item()
        return np.exp(self._memory[self._layout.log_std :][:count])

    def _networks(self, outputs: int) -> list[dict[str, int]]:
        widths = self.policy_kwargs["net_arch"]
        return [
            _numbered("mlp_extractor.policy_net", widths["pi"]) | {"action_net": outputs},
            _numbered("mlp_extractor.value_net", widths["vf"]) | {"value_net": 1},
        ]


class PPO(_ActorCritic):
    """Proximal policy optimization. Its arguments and defaults are those of SB3's `PPO`.

    Args:
        env: An env, its id, or a Gymnasium vector env. Both spaces must be `Box` or `Discrete`.
        seed: Seeds the first weights and all that the learner draws.
        n_envs: How many copies of a single env to learn from at once.
        normalize: True scales observations and rewards as `VecNormalize` does. A dict may set
            its `norm_obs`, `norm_reward`, `clip_obs` and `clip_reward`.
        policy_kwargs: May hold `net_arch`, `activation_fn`, `ortho_init` and `log_std_init`.
    """

    algorithm, update_rule = "PPO", "clipped"
    tuned = ("learning_rate", "n_steps", "gamma", "gae_lambda", "ent_coef")

    def __init__(
        self,
        env: Any,
        seed: int | None = None,
        *,
        learning_rate: Schedule = 3e-4,
        n_steps: int = 2048,
        batch_size: int = 64,
        n_epochs: int = 10,
        gamma: float = 0.99,
        gae_lambda: float = 0.95,
        clip_range: Schedule = 0.2,
        clip_range_vf: Schedule | None = None,
        normalize_advantage: bool = True,
        ent_coef: float = 0.0,
        vf_coef: float = 0.5,
        max_grad_norm: float = 0.5,
        target_kl: float | None = None,
        policy_kwargs: Mapping[str, Any] | None = None,
        n_envs: int | None = None,
        normalize: bool | Mapping[str, Any] = False,
        **others: Any,
    ) -> None:
        self._build(env, seed, _keywords(locals()), others)

    def _constants(self) -> dict[str, Any]:
        return {"proximal": True, "epsilon": 1e-5}


class A2C(_ActorCritic):
    """Advantage actor-critic. Its arguments and defaults are those of SB3's `A2C`; see `PPO`."""

    algorithm, update_rule = "A2C", "unclipped"
    tuned = PPO.tuned

    def __init__(
        self,
        env: Any,
        seed: int | None = None,
        *,
        learning_rate: Schedule = 7e-4,
        n_steps: int = 5,
        gamma: float = 0.99,
        gae_lambda: float = 1.0,
        ent_coef: float = 0.0,
        vf_coef: float = 0.5,
        max_grad_norm: float = 0.5,
        rms_prop_eps: float = 1e-5,
        use_rms_prop: bool = True,
        normalize_advantage: bool = False,
        policy_kwargs: Mapping[str, Any] | None = None,
        n_envs: int | None = None,
        normalize: bool | Mapping[str, Any] = False,
        **others: Any,
    ) -> None:
        self._build(env, seed, _keywords(locals()), others)
        if not use_rms_prop and rms_prop_eps != 1e-5:
            raise ValueError("rms_prop_eps has no effect with use_rms_prop=False")

    def _constants(self) -> dict[str, Any]:
        one_batch = {"n_epochs": 1, "batch_size": NEVER}
        unclipped = {"clip_range_vf": math.inf, "target_kl": math.inf}
        optimizer = {"use_rms_prop": self.use_rms_prop, "epsilon": self.rms_prop_eps}
        return one_batch | unclipped | optimizer


class DQN(NeuralAgent):
    """Deep Q-learning. Its arguments and defaults are those of SB3's `DQN`; see `PPO`.

    Its actions must be `Discrete`, and `policy_kwargs` may hold `net_arch` and `activation_fn`.
    """

    algorithm, update_rule = "DQN", "replayed"
    tuned = (
        *("learning_rate", "target_update_interval", "train_freq", "gamma"),
        *("exploration_fraction", "exploration_final_eps"),
    )
    rules: ClassVar[Any] = q_learning
    actor_critic = False

    def __init__(
        self,
        env: Any,
        seed: int | None = None,
        *,
        learning_rate: Schedule = 1e-4,
        buffer_size: int = 1_000_000,
        learning_starts: int = 100,
        batch_size: int = 32,
        tau: float = 1.0,
        gamma: float = 0.99,
        train_freq: int | tuple[int, str] = 4,
        gradient_steps: int = 1,
        target_update_interval: int = 10_000,
        exploration_fraction: float = 0.1,
        exploration_initial_eps: float = 1.0,
        exploration_final_eps: float = 0.05,
        max_grad_norm: float = 10,
        policy_kwargs: Mapping[str, Any] | None = None,
        n_envs: int | None = None,
        normalize: bool | Mapping[str, Any] = False,
        **others: Any,
    ) -> None:
        self._build(env, seed, _keywords(locals()), others)

    @property
    def exploration_rate(self) -> float:
        """The present chance of a random action, which follows from the three settings for it."""
        return self._learner["exploration_rate"].item()

    def replay(self, last: int) -> Replay:
        """A copy of the newest steps in the buffer: `last` of them, or all if there are fewer."""
        learner = self._learner[0]
        stored = int(learner["stored"])
        count = min(checks.whole("last", last), stored)
        return self._replayed((learner["position"] + np.arange(-count, 0)) % max(stored, 1))

    def sample(self, count: int, random: np.random.Generator) -> Replay:
        """Steps drawn from the buffer, and normalised as an update would have them."""
        learner = self._learner[0]
        batch = self._replayed(random.integers(learner["stored"], size=count))
        if learner["norm_obs"]:
            mean, scale = (
                learner[name][: learner["observed"]] for name in ("obs_mean", "obs_scale")
            )
            for seen in (batch.observations, batch.next_observations):
                seen[:] = ((seen - mean) * scale).clip(-learner["clip_obs"], learner["clip_obs"])
        if learner["norm_reward"]:
            rewards = batch.rewards / math.sqrt(learner["return_var"] + EPSILON)
            batch.rewards[:] = rewards.clip(-learner["clip_reward"], learner["clip_reward"])
        return batch

    def _replayed(self, rows: np.ndarray) -> Replay:
        observed = self._learner["observed"].item()
        table, steps = self._table[rows], self._steps[rows]
        before, actions, after = table[:, :observed], table[:, observed], table[:, observed + 1 :]
        ends = steps["terminated"], steps["truncated"]
        return Replay(before, actions.astype(np.int64), steps["reward"], after, *ends)

    def _networks(self, outputs: int) -> list[dict[str, int]]:
        return [_numbered("q_net.q_net", [*self.policy_kwargs["net_arch"], outputs])]

    def _constants(self) -> dict[str, Any]:
        return {"buffer_size": self.buffer_size, "epsilon": 1e-8}


def _keywords(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in arguments.items() if k not in ("self", "env", "seed", "others")}


def _numbered(prefix: str, widths: list[int]) -> dict[str, int]:
    """In SB3's networks, an activation lies between each layer and the next."""
    return {f"{prefix}.{2 * depth}": width for depth, width in enumerate(widths)}
