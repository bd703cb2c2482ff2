"""A single-file PPO in CleanRL's style, with no SB3. The marked lines add the modulator."""

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import grnm_gym as grnm

STEPS, ENVS, BATCH, EPOCHS = 6000, 4, 128, 4
own = {"learning_rate": 2.5e-4, "n_steps": 128, "gamma": 0.99, "gae_lambda": 0.95}
own |= {"ent_coef": 0.01, "clip_range": 0.2, "batch_size": BATCH, "reward_scale": 1}

torch.manual_seed(0)
torch.set_num_threads(1)
envs = gym.make_vec("CartPole-v1", ENVS, "sync", {"autoreset_mode": "SameStep"})
envs = gym.wrappers.vector.RecordEpisodeStatistics(envs, buffer_length=20)
actor, critic = (nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, n)) for n in (2, 1))
parameters = [*actor.parameters(), *critic.parameters()]
optimizer = torch.optim.Adam(parameters, eps=1e-5)

modulation = grnm.UpdateModulation(envs.single_action_space, STEPS, own, n_envs=ENVS)  # added
now, approx_kl = modulation.settings, None  # added

seen, taken = torch.tensor(envs.reset(seed=0)[0]), 0
while taken < STEPS:
    rows = []
    with torch.no_grad():
        for _ in range(now["n_steps"]):
            policy = Categorical(logits=actor(seen))
            action = policy.sample()
            following, *outcome, _ = envs.step(action.numpy())
            row = (seen, action, policy.log_prob(action), critic(seen)[:, 0])
            rows.append((*row, *map(torch.tensor, outcome)))
            seen, taken = torch.tensor(following), taken + ENVS
        next_value = critic(seen)[:, 0]
    observations, actions, log_probs, values, rewards, terminated, truncated = map(
        torch.stack, zip(*rows, strict=True)
    )

    now = modulation.update(rewards, terminated, truncated, values, log_probs, approx_kl)  # added
    rewards = rewards.float() * now["reward_scale"]  # added
    optimizer.param_groups[0]["lr"] = now["learning_rate"]  # added

    advantages, advantage = torch.zeros_like(rewards), 0
    for t in reversed(range(len(rewards))):
        discount = now["gamma"] * ~(terminated[t] | truncated[t])
        delta = rewards[t] + discount * next_value - values[t]
        advantages[t] = advantage = delta + discount * now["gae_lambda"] * advantage
        next_value = values[t]

    samples = [x.flatten(0, 1) for x in (observations, actions, log_probs, values, advantages)]
    for _ in range(EPOCHS):
        for batch in torch.randperm(rewards.numel()).split(BATCH):
            observation, action, log_prob, value, advantage = (x[batch] for x in samples)
            policy = Categorical(logits=actor(observation))
            log_ratio = policy.log_prob(action) - log_prob
            ratio, gain = log_ratio.exp(), (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            clipped = ratio.clamp(1 - now["clip_range"], 1 + now["clip_range"])
            loss = -torch.min(gain * ratio, gain * clipped) - now["ent_coef"] * policy.entropy()
            loss += 0.5 * (critic(observation)[:, 0] - value - advantage) ** 2
            optimizer.zero_grad()
            loss.mean().backward()
            nn.utils.clip_grad_norm_(parameters, 0.5)
            optimizer.step()
            approx_kl = (ratio - 1 - log_ratio).mean().item()

print(f"mean return of the last episodes: {np.mean(envs.return_queue):.0f}")
