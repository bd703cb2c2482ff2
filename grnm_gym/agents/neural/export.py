"""Carrying a learner over to Stable-Baselines3. Only this file needs SB3 and PyTorch."""

from typing import Any

import gymnasium as gym
import stable_baselines3
import torch
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize, unwrap_vec_normalize

from grnm_gym.agents.neural.layout import MOMENTUM, SQUARE, TARGET, WEIGHTS
from grnm_gym.agents.neural.learner_base import LearnerBase
from grnm_gym.agents.neural.stepping import copies_of


def to_sb3(agent: LearnerBase, env: Any, arguments: dict[str, Any]) -> Any:
    """See `NeuralAgent.to_sb3`."""
    settings, learner = agent.settings, agent._learner[0]
    count, normalize = settings.pop("n_envs"), settings.pop("normalize")
    if isinstance(env, gym.vector.VectorEnv):
        raise TypeError("SB3 cannot use a Gymnasium vector env; give to_sb3 one env, or a VecEnv")
    if isinstance(env, gym.Env):
        makers: Any = [lambda each=each: Monitor(each) for each in copies_of(env, count)]
        env = DummyVecEnv(makers)
    if unwrap_vec_normalize(env) is not None:
        raise ValueError("give to_sb3 an env without VecNormalize; it adds one if that is needed")
    if normalize["norm_obs"] or normalize["norm_reward"]:
        env = VecNormalize(env, gamma=agent.gamma, **normalize)
        moments = env.ret_rms
        moments.mean, moments.var = learner["return_mean"], learner["return_var"]
        moments.count = learner["return_count"]
        if normalize["norm_obs"]:
            moments = env.obs_rms
            moments.mean.flat, moments.var.flat = learner["obs_mean"], learner["obs_var"]
            moments.count = learner["obs_count"]
    policy = settings["policy_kwargs"]
    policy["activation_fn"] = getattr(torch.nn, policy["activation_fn"])
    settings["max_grad_norm"] = float(learner["max_grad_norm"])
    model = getattr(stable_baselines3, agent.algorithm)("MlpPolicy", env, **settings | arguments)

    def tensors(copy: int) -> dict[str, Any]:
        views = agent._layout.views(agent._memory, copy)
        return {
            name: torch.tensor(view.copy(), device=model.device) for name, view in views.items()
        }

    weights = tensors(WEIGHTS)
    if not agent.actor_critic:
        weights |= {k.replace("q_net", "q_net_target", 1): v for k, v in tensors(TARGET).items()}
        model.exploration_rate, model._n_calls = agent.exploration_rate, int(learner["rounds"])
    model.policy.load_state_dict(weights)
    model.num_timesteps = agent.num_timesteps
    momenta, squares = tensors(MOMENTUM), tensors(SQUARE)
    for name, parameter in model.policy.named_parameters():
        if name in squares:
            state = {"exp_avg": momenta[name], "exp_avg_sq": squares[name]}
            state = {"square_avg": squares[name]} if learner["use_rms_prop"] else state
            step = torch.tensor(float(learner["descents"]))
            model.policy.optimizer.state[parameter] = {"step": step, **state}
    return model
