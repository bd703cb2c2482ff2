"""Questions put to an SB3 model's networks. None draws a random number that training would use."""

import math
from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import obs_as_tensor
from torch import distributions

from grnm_gym.wrappers import update_signals as pace

_COMPARED_ACTIONS = 4


@torch.no_grad()
def take_probe(model: Any) -> dict[str, Any]:
    """Note the model's preferences on observations that it is about to learn from."""
    return _probe_policy(model) if isinstance(model, OnPolicyAlgorithm) else _probe_values(model)


@torch.no_grad()
def shift_since(model: Any, probe: dict[str, Any]) -> np.ndarray:
    """How far each preference has moved since the probe was taken."""
    if isinstance(model, OnPolicyAlgorithm):
        now = _parameters(_distributions(model, probe["observations"]))
    else:
        now = _preferences(model, probe["observations"], probe["actions"])
    return (now - probe["before"]) / probe["unit"]


@torch.no_grad()
def state_values(model: Any, observations: Any) -> np.ndarray:
    """What the model expects from each of a batch of observations, as the env gave them."""
    return _expected(model, model.policy.obs_to_tensor(observations)[0]).cpu().numpy().ravel()


@torch.no_grad()
def action_values(model: Any, observations: Any, actions: np.ndarray) -> np.ndarray:
    """An off-policy model's values for these actions, scaled as in its replay buffer."""
    chosen = torch.as_tensor(actions, device=model.device).reshape(len(actions), -1)
    return _chosen(model, model.policy.obs_to_tensor(observations)[0], chosen).cpu().numpy().ravel()


def _expected(model: Any, observations: Any, target: bool = False) -> torch.Tensor:
    if isinstance(model, OnPolicyAlgorithm):
        return model.policy.predict_values(observations)
    if isinstance(model, DQN):
        return (model.q_net_target if target else model.q_net)(observations).amax(1, keepdim=True)
    critic = model.critic_target if target else model.critic
    return critic.q1_forward(observations, model.policy._predict(observations, deterministic=True))


def _chosen(model: Any, observations: Any, actions: torch.Tensor) -> torch.Tensor:
    if isinstance(model, DQN):
        return model.q_net(observations).gather(1, actions.long())
    return model.critic.q1_forward(observations, actions.float())


def _probe_policy(model: Any) -> dict[str, Any]:
    buffer = model.rollout_buffer
    steps, envs = pace.probed_rows(buffer.buffer_size, buffer.n_envs)
    stored = buffer.observations
    if isinstance(stored, dict):
        chosen = {key: values[steps, envs] for key, values in stored.items()}
    else:
        chosen = stored[steps, envs]
    first = _distributions(model, chosen)
    before = _parameters(first)
    unit: np.ndarray | float = 1.0
    certainty = 0.0
    # In these units a small shift of root mean square c has a KL divergence of about c² / 2.
    if isinstance(first[0], distributions.Normal):
        unit = pace.gaussian_unit(first[0].scale.cpu().numpy())
    elif isinstance(first[0], distributions.Bernoulli):
        unit = 2 / math.sqrt(before.shape[1])
    else:
        unit = 1 / math.sqrt(len(first))
        certainty = sum(pace.certainty_of(p.logits.cpu().numpy()) for p in first) / len(first)
    return {"observations": chosen, "before": before, "unit": unit, "certainty": certainty}


def _distributions(model: Any, observations: Any) -> list[Any]:
    found = model.policy.get_distribution(obs_as_tensor(observations, model.device)).distribution
    return found if isinstance(found, list) else [found]


def _parameters(parts: list[Any]) -> np.ndarray:
    if isinstance(parts[0], distributions.Normal):
        return parts[0].loc.cpu().numpy()
    if isinstance(parts[0], distributions.Bernoulli):
        return parts[0].logits.cpu().numpy()
    return np.hstack([pace.centred(part.logits.cpu().numpy()) for part in parts])


def _probe_values(model: Any) -> dict[str, Any]:
    # SB3's buffers sample from NumPy's global stream, which must be left as it was found.
    stream = np.random.get_state()  # noqa: NPY002
    try:
        batch = model.replay_buffer.sample(pace.PROBES, env=model.get_vec_normalize_env())
    finally:
        np.random.set_state(stream)  # noqa: NPY002
    observations, actions = batch.observations, batch.actions
    discounts = model.gamma if batch.discounts is None else batch.discounts
    future = (1 - batch.dones) * discounts * _expected(model, batch.next_observations, target=True)
    td_errors = batch.rewards + future - _chosen(model, observations, actions)
    probe = {"observations": _as_arrays(observations), "actions": _as_arrays(actions)}
    before, unit = _preferences(model, **probe), pace.td_unit(_as_arrays(td_errors))
    return probe | {"before": before, "unit": unit, "certainty": 0.0}


def _preferences(model: Any, observations: Any, actions: Any) -> np.ndarray:
    observations = obs_as_tensor(observations, model.device)
    if isinstance(model, DQN):
        return pace.centred(_as_arrays(model.q_net(observations)))
    actions = torch.as_tensor(actions, device=model.device)
    values = [_chosen(model, observations, actions.roll(i, 0)) for i in range(_COMPARED_ACTIONS)]
    return pace.centred(_as_arrays(torch.hstack(values)))


def _as_arrays(tensors: Any) -> Any:
    if isinstance(tensors, dict):
        return {key: _as_arrays(each) for key, each in tensors.items()}
    return tensors.cpu().numpy()
