"""A modulator for a training loop of your own, which hands over its arrays."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from grnm_gym import checks
from grnm_gym.agents.neural import arguments
from grnm_gym.grn.loading import ModulatorLike, resolve
from grnm_gym.wrappers.hyperparameters import Wiring
from grnm_gym.wrappers.rollout_signals import DEFAULTS
from grnm_gym.wrappers.update_driver import EVERY, SCHEDULED, UpdateDriver
from grnm_gym.wrappers.update_signals import peak_of

_RULES = {"PPO": "clipped", "A2C": "unclipped", "DQN": "replayed"}
_SPACES = gym.spaces.Box | gym.spaces.Discrete | gym.spaces.MultiDiscrete | gym.spaces.MultiBinary
_CHECKS: dict[str, Any] = arguments.LIVE | {
    "reward_scale": checks.positive,
    "exploration_rate": lambda name, value: checks.real(name, value, 0, 1),
}


class UpdateModulation:
    """Gives any PPO, A2C or DQN loop its settings, in return for each rollout's arrays.

    Args:
        action_space: That of one env.
        total_timesteps: The budget, in steps of all envs together.
        settings: Your loop's own, under SB3's names. Only those that you give are driven, and the
            others are taken to be SB3's defaults. `learning_rate`, `clip_range` and
            `exploration_rate` may be functions of the share of the budget that remains. Add
            `"reward_scale": 1` if your loop multiplies each rollout's rewards by it.
        n_envs: How many envs step together.
        algorithm: "PPO", "A2C" or "DQN".
        modulator: A shipped name, a `.json` path or a `Modulator`, that steps once per update.
        hold: Settings that keep your values.
        custom_signals: For each signal of your own, a function of this object that returns a
            number in [0, 1].

    Attributes:
        settings: Your settings as they now stand. Those at the start are for the first rollout.
    """

    def __init__(
        self,
        action_space: gym.Space,
        total_timesteps: int,
        settings: Mapping[str, Any],
        *,
        n_envs: int = 1,
        algorithm: str = "PPO",
        modulator: ModulatorLike = "sb3",
        hold: Iterable[str] = (),
        custom_signals: Mapping[str, Callable[[Any], float]] | None = None,
    ) -> None:
        if not isinstance(action_space, _SPACES):
            raise TypeError(f"action_space must be a Gymnasium space of actions: {action_space!r}")
        self._budget = checks.whole("total_timesteps", total_timesteps, high=checks.MAX_COUNT)
        self._envs = checks.whole("n_envs", n_envs, high=checks.MAX_VECTOR_ENVS)
        self._rule = _RULES[checks.one_of("algorithm", algorithm, _RULES)]
        self._given = {
            checks.one_of("setting", n, DEFAULTS[self._rule]): v for n, v in settings.items()
        }
        self.modulator = resolve(modulator)
        self._wiring = wiring = Wiring(self.modulator, None, hold, custom_signals)
        if not wiring.per_update:
            raise ValueError(
                f"{self.modulator.label} does not step once per update; "
                'use "sb3", or wrap your env in Neuromodulation'
            )
        self._wires = wiring.wires(self, self._given)
        rate = peak_of(lambda left: self._own(left).get("learning_rate", 0.0))
        self._updates = UpdateDriver(wiring, self._wires, self._rule, n_envs, action_space, rate)
        self._unread: list[list[np.ndarray]] = []
        self._taken = 0
        self.settings: dict[str, Any] = {}
        self._respond(self._own(1.0))

    @property
    def signals(self) -> dict[str, float]:
        """The signals that the network last read."""
        return self._updates.network.signals

    def update(
        self,
        rewards: Any,
        terminated: Any,
        truncated: Any,
        values: Any = None,
        log_probs: Any = None,
        approx_kl: Any = None,
    ) -> dict[str, Any]:
        """Take in the steps since the last call, and return the settings to go on with.

        Call it between collecting a rollout and computing its advantages. Each array is shaped
        (steps, envs), and says what the step in that row gave. Tensors on the CPU will do.

        Args:
            rewards: Before `reward_scale` and without any bootstrapped value.
            terminated: Whether the step ended its episode.
            truncated: Whether it reached a time limit.
            values: For PPO and A2C, the critic's value of the observation that was acted on.
            log_probs: For PPO and A2C, of the action that was taken.
            approx_kl: For PPO, from the end of the previous update. None before the first.
        """
        arrays = {"rewards": rewards, "terminated": terminated, "truncated": truncated}
        if self._rule != "replayed":
            arrays |= {"values": values, "log_probs": log_probs}
        rows = [
            self._checked(name, each, len(np.atleast_1d(rewards))) for name, each in arrays.items()
        ]
        if self._rule == "clipped" and self._taken:
            if approx_kl is None:
                raise ValueError("PPO's modulator needs approx_kl, from the previous update")
            self._updates.note_kl(float(approx_kl))
        self._unread.append(rows)
        self._taken += rows[0].size
        own = self._own(max(0.0, 1 - self._taken / self._budget))
        if self._rule != "replayed" or self._taken - self._updates.timesteps >= EVERY:
            self._updates.read(own, *map(np.concatenate, zip(*self._unread, strict=True)))
            self._unread.clear()
            return self._respond(own)
        return self._settle(own)

    def _checked(self, name: str, given: Any, steps: int) -> np.ndarray:
        if given is None:
            raise ValueError(f"this algorithm's modulator needs {name}")
        array = np.asarray(given).astype(np.float64)
        array = array[:, None] if array.ndim == self._envs == 1 else array
        if array.shape != (steps, self._envs) or not steps:
            raise ValueError(
                f"{name} must be shaped (steps, envs) = {(steps, self._envs)}, not {array.shape}"
            )
        if not np.isfinite(array).all():
            raise ValueError(f"{name} must be finite, not {array[~np.isfinite(array)][0]}")
        return array

    def _own(self, left: float) -> dict[str, float]:
        return {
            name: _CHECKS[name](
                name, value(left) if callable(value) and name in SCHEDULED else value
            )
            for name, value in self._given.items()
        }

    def _respond(self, own: Mapping[str, float]) -> dict[str, Any]:
        for name, function in self._wiring.custom.items():
            self._updates.network.supply(name, function(self))
        self._updates.respond(own, self._budget, self._budget - self._taken)
        return self._settle(own)

    def _settle(self, own: Mapping[str, float]) -> dict[str, Any]:
        kept = {name: None if value == math.inf else value for name, value in own.items()}
        self.settings = kept | {name: self._updates.value(name, own[name]) for name in self._wires}
        return self.settings
