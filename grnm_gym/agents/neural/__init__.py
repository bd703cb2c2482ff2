"""PPO, A2C and DQN as Stable-Baselines3 defines them, in compiled code."""
