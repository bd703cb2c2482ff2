"""Add a modulator to a hand-written Q-learner with one line, without changing the learner.

The learner's own settings are not tuned. Use `grnm.compare` to test against tuned ones.
"""

import gymnasium as gym
import numpy as np

import grnm_gym as grnm


class QLearner:
    def __init__(self, env, seed):
        self.q = np.zeros((env.observation_space.n, env.action_space.n))
        self.rng = np.random.default_rng(seed)
        self.lr, self.discount, self.eps = 0.3, 0.99, 0.1

    def choose(self, state):
        if self.rng.random() < self.eps:
            return self.rng.integers(self.q.shape[1])
        return self.q[state].argmax()

    def update(self, state, action, reward, following, terminated):
        future = 0.0 if terminated else self.discount * self.q[following].max()
        self.q[state, action] += self.lr * (reward + future - self.q[state, action])


def mean_return(seed, modulated, episodes=100):
    env = gym.make("CliffWalking-v1", max_episode_steps=1000)
    agent = QLearner(env, seed)
    if modulated:
        env = grnm.Neuromodulation(env, agent=agent, attributes={"alpha": "lr", "epsilon": "eps"})
    total = 0.0
    for _ in range(episodes):
        state, _ = env.reset(seed=seed)
        ended = False
        while not ended:
            action = agent.choose(state)
            following, reward, terminated, truncated, _ = env.step(action)
            agent.update(state, action, reward, following, terminated)
            state, total, ended = following, total + reward, terminated or truncated
    return total / episodes


for modulated in (False, True):
    returns = [mean_return(seed, modulated) for seed in range(3)]
    print("modulated:" if modulated else "as written:", *(f"{each:.0f}" for each in returns))
