"""Stable-Baselines3's PPO at its defaults, with the one added argument. Needs the sb3 extra."""

from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

from grnm_gym.wrappers.sb3 import NeuromodulationCallback

model = PPO("MlpPolicy", "CartPole-v1", seed=0, device="cpu")
callback = NeuromodulationCallback()
model.learn(2048, callback=callback)

print("steps  learning rate  rollout  gamma")
for row in callback.history:
    print("{timesteps:5}  {learning_rate:13.2e}  {n_steps:7}  {gamma:.3f}".format(**row))
print(f"final return: {evaluate_policy(model, model.get_env(), n_eval_episodes=3)[0]:.0f}")
