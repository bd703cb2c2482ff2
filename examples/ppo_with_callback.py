"""Add the callback to a PPO script whose learning rate is ten times too low; see what it did."""

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import safe_mean

from grnm_gym.wrappers.sb3 import NeuromodulationCallback


def train(callback=None):
    env = make_vec_env("CartPole-v1", n_envs=8)
    model = PPO("MlpPolicy", env, 3e-5, n_steps=64, n_epochs=4, stats_window_size=20, seed=0)
    model.learn(4096, callback=callback)
    return safe_mean([episode["r"] for episode in model.ep_info_buffer])


callback = NeuromodulationCallback()
plain, modulated = train(), train(callback)

# The same values go to SB3's logger, and so to TensorBoard, under neuromodulation/.
print("timesteps  learning rate  multiple")
for row in callback.history:
    rate, multiple = row["learning_rate"], row["learning_rate_multiple"]
    print(f"{row['timesteps']:9}  {rate:13.2e}  {multiple:8.2f}")
print(f"mean of the last 20 returns: {plain:.0f} without the callback, {modulated:.0f} with it")
