"""SARSA(λ) on Acrobot, with its own parameters and then under the shipped modulator."""

import gymnasium as gym

import grnm_gym as grnm

env = gym.make("grnm/Acrobot-v0")
plain = grnm.train(grnm.Sarsa(env, seed=0), env, episodes=100, seed=0)

agent = grnm.Sarsa(env, seed=0)
env = grnm.Neuromodulation(env, "generic", agent=agent)
modulated = grnm.train(agent, env, episodes=100, seed=0)

print(f"mean return with the agent's defaults: {plain.returns.mean():.0f}")
print(f"mean return when modulated:            {modulated.returns.mean():.0f}")
print("last parameters:", ", ".join(f"{k} {v:.3f}" for k, v in env.modulation.items()))

# Test the greedy policy. While the modulator is frozen, it ignores these steps.
with env.frozen():
    observation, _ = env.reset()
    total, ended = 0.0, False
    while not ended:
        action, _ = agent.predict(observation, deterministic=True)
        observation, reward, terminated, truncated, _ = env.step(action)
        total, ended = total + reward, terminated or truncated
print(f"greedy return: {total:.0f}")
