"""The public tasks on which the modulator for neural learners is judged, and its rivals there."""

from typing import Any

from grnm_gym.envs.families.base import Dice

STEPS = {"PPO": 100_000, "A2C": 100_000, "DQN": 50_000}
BASELINE = {"normalize": True}

DISCRETE = ("CartPole-v1", "Acrobot-v1", "MountainCar-v0", "LunarLander-v3")
VALIDATION = (
    *DISCRETE,
    *("Pendulum-v1", "Reacher-v5", "InvertedDoublePendulum-v5"),
    *("Swimmer-v5", "Hopper-v5", "HalfCheetah-v5"),
)
TEST = ("MountainCarContinuous-v0", "InvertedPendulum-v5", "BipedalWalker-v3", "Ant-v5")
OFF_POLICY = ("Pendulum-v1", "Reacher-v5", "InvertedDoublePendulum-v5")

# PPO's tuned settings in RL Baselines3 Zoo (Raffin, 2020), at its commit 22e3ff2.
ZOO: dict[str, dict[str, Any]] = {
    "CartPole-v1": {"n_envs": 8, "n_steps": 32, "batch_size": 256, "gae_lambda": 0.8}
    | {"gamma": 0.98, "n_epochs": 20, "learning_rate": 1e-3, "clip_range": 0.2}
    | {"decay": ["learning_rate", "clip_range"]},
    "Acrobot-v1": BASELINE | {"n_envs": 16, "n_steps": 256, "gae_lambda": 0.94, "n_epochs": 4},
    "MountainCar-v0": BASELINE | {"n_envs": 16, "n_steps": 16, "gae_lambda": 0.98, "n_epochs": 4},
    "LunarLander-v3": {"n_envs": 16, "n_steps": 1024, "gae_lambda": 0.98, "gamma": 0.999}
    | {"n_epochs": 4, "ent_coef": 0.01},
    "InvertedDoublePendulum-v5": BASELINE
    | {"n_steps": 128, "batch_size": 512, "gamma": 0.98, "learning_rate": 1.55e-4}
    | {"clip_range": 0.4, "gae_lambda": 0.8, "vf_coef": 0.7},
    "Reacher-v5": BASELINE
    | {"n_steps": 512, "batch_size": 32, "gamma": 0.9, "learning_rate": 1.04e-4, "clip_range": 0.3}
    | {"n_epochs": 5, "gae_lambda": 1.0, "max_grad_norm": 0.9, "vf_coef": 0.95},
    "Swimmer-v5": BASELINE
    | {"n_envs": 4, "n_steps": 1024, "batch_size": 256, "gamma": 0.9999, "learning_rate": 6e-4}
    | {"gae_lambda": 0.98},
}


def tuning_candidate(number: int) -> dict[str, Any]:
    """A random choice of all that the modulator moves for PPO. In odd ones the rate decays."""
    dice = Dice(number)
    return {
        "normalize": dice.pick(True, True, True, {"norm_reward": False}),
        "learning_rate": dice.scale(1e-4, 3e-3),
        "n_steps": 2 ** dice.pick(8, 9, 10, 11, 12),
        "gamma": 1 - dice.scale(0.001, 0.1),
        "gae_lambda": 1 - dice.scale(0.01, 0.2),
        "ent_coef": dice.pick(0.0, dice.scale(1e-4, 0.02)),
        "clip_range": dice.between(0.1, 0.4),
        "decay": ["learning_rate"] * (number % 2),
    }
