"""The built-in envs, and the protocol by which a learner is scored on each."""

from typing import NamedTuple

import gymnasium as gym


class Protocol(NamedTuple):
    """How a task is run and scored.

    Attributes:
        episodes: Episodes in a life.
        max_steps: The step at which an episode is truncated.
        t_max: The expected length of an episode, for the `episode_time` signal.
        score: What is averaged over a life: "return", or "steps" (negated, so higher is better).
        best: The score that regret is measured from. A convention, not a proven optimum.
    """

    episodes: int
    max_steps: int
    t_max: float | None = None
    score: str = "return"
    best: float | None = None


class Entry(NamedTuple):
    """A built-in env: the module and class under `grnm_gym.envs`, and its protocol."""

    location: str
    protocol: Protocol
    summary: str


CATALOGUE = {
    "grnm/MountainCar-v0": Entry(
        "mountain_car:MountainCar",
        Protocol(25, 2500, 200, best=-105),
        "Rock a weak car out of a valley",
    ),
    "grnm/Maze-v0": Entry(
        "maze:Maze",
        Protocol(30, 3000, 100, score="steps", best=-14),
        "Find the one rewarded cell of a maze",
    ),
    "grnm/PuddleWorld-v0": Entry(
        "puddle_world:PuddleWorld",
        Protocol(40, 2000, 300, best=-150),
        "Cross a field around two puddles",
    ),
    "grnm/Acrobot-v0": Entry(
        "acrobot:Acrobot",
        Protocol(30, 1000, 300, best=-70),
        "Swing a two-link arm above its bar",
    ),
    "grnm/CostMaze-v0": Entry(
        "maze:CostMaze",
        Protocol(30, 3000, 100, best=-14),
        "Leave a maze in which every step costs",
    ),
    "grnm/RewardField-v0": Entry(
        "reward_field:RewardField",
        Protocol(40, 500, 300, best=1000),
        "Forage among discs of rising value",
    ),
    "grnm/SwingPendulum-v0": Entry(
        "swing_pendulum:SwingPendulum",
        Protocol(30, 1000, 600, best=950),
        "Swing a pendulum up and hold it there",
    ),
    "grnm/CartPole-v0": Entry(
        "cart_pole:CartPole",
        Protocol(200, 500, 500, best=500),
        "Keep a pole upright on a cart",
    ),
    "grnm/Pendulum-v0": Entry(
        "pendulum:Pendulum",
        Protocol(500, 200, 200, best=-150),
        "Swing a pendulum up with a continuous torque",
    ),
    "grnm/MountainCarContinuous-v0": Entry(
        "mountain_car:MountainCarContinuous",
        Protocol(100, 999, 200, best=95),
        "Drive out of a valley on as little fuel as possible",
    ),
    "grnm/Homeostasis-v0": Entry(
        "homeostasis:Homeostasis",
        Protocol(1, 1000, 1000, best=3000),
        "Find which actions give a body energy and water",
    ),
    "grnm/HomeostasisContinuous-v0": Entry(
        "homeostasis:HomeostasisContinuous",
        Protocol(1, 1000, 1000, best=7000),
        "Balance ten efforts to gain energy and water",
    ),
    "grnm/UseItOrLoseIt-v0": Entry(
        "homeostasis:UseItOrLoseIt",
        Protocol(1, 1000, 1000, best=3000),
        "Gain energy and water from actions that fade when dropped",
    ),
}

# Gymnasium's own tasks that our results use.
GYMNASIUM_PROTOCOLS = {
    "CliffWalking": Protocol(100, 1000, best=-13),
    "Taxi": Protocol(500, 200, best=7.9),
    "FrozenLake": Protocol(1000, 100, best=0.74),
}


def protocol_of(env: gym.Env) -> Protocol | None:
    """Return the protocol of an env however it was made or wrapped, or None if it has none."""
    core = env.unwrapped
    own = getattr(core, "protocol", None)
    if isinstance(own, Protocol):
        return own
    if core.spec is not None and core.spec.namespace is None:
        return GYMNASIUM_PROTOCOLS.get(core.spec.name)
    return None


def register_envs() -> None:
    """Tell Gymnasium the built-in ids."""
    for env_id, entry in CATALOGUE.items():
        gym.register(
            env_id,
            entry_point=f"grnm_gym.envs.{entry.location}",
            vector_entry_point=f"grnm_gym.envs.{entry.location}Vector",
            max_episode_steps=entry.protocol.max_steps,
        )
