"""What an SB3 model has just experienced."""

from typing import Any

import numpy as np
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from grnm_gym.wrappers.sb3 import probes


def ends_of(scope: dict[str, Any]) -> tuple[list[bool], list[bool]]:
    """Which envs the step just taken has terminated, and which it has truncated."""
    ended = scope["dones"].tolist()
    if True not in ended:
        return ended, ended
    truncated = [info.get("TimeLimit.truncated", False) for info in scope["infos"]]
    return [done and not cut for done, cut in zip(ended, truncated, strict=True)], truncated


class Stream:
    """Reads each vector step as `Driver.step_many` takes it.

    Rewards are the env's own, whatever `VecNormalize` makes of them. TD errors are the
    learner's, one step late, and cost nothing unless they are asked for.
    """

    def __init__(self, model: Any, td_errors: bool) -> None:
        self._model, self._td_errors = model, td_errors
        self._normaliser = model.get_vec_normalize_env()
        self._on_policy = isinstance(model, OnPolicyAlgorithm)
        self.last_observations: Any = None  # where the last call of `learn` ended
        # The last step's TD error, apart from the next state's value, and that value's weight.
        self._known: np.ndarray | float = 0.0
        self._discount: np.ndarray | float = 0.0

    def read(self, scope: dict[str, Any], gamma: float) -> tuple[Any, Any, Any, Any]:
        """Return the rewards, terminations, truncations and TD errors of the step just taken."""
        rewards, (terminated, truncated) = scope["rewards"], ends_of(scope)
        td_errors = self._last_td_errors(scope, truncated, gamma) if self._td_errors else 0.0
        if self._normaliser is not None:
            rewards = self._normaliser.get_original_reward()
        return rewards, terminated, truncated, td_errors

    def _last_td_errors(self, scope: dict[str, Any], truncated: Any, gamma: float) -> np.ndarray:
        model = self._model
        if self._on_policy:
            values = predicted = scope["values"].cpu().numpy().ravel()
        else:
            values = probes.state_values(model, model._last_obs)
            predicted = probes.action_values(model, model._last_obs, scope["buffer_actions"])
        td_errors = self._known + self._discount * values
        known = scope["rewards"] - predicted
        for env in np.flatnonzero(truncated):
            last = scope["infos"][env]["terminal_observation"]
            known[env] += gamma * probes.state_values(model, last)[0]
        self._known, self._discount = known, gamma * ~scope["dones"]
        return td_errors
