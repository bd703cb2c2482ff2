"""Our three learners on six of Gymnasium's tasks: `python -m benchmarks.gymnasium_tasks`.

The settings are round numbers that served SARSA in a few lives on seed 0, and are the same for
all three learners. Each figure is the mean return in the last tenth of a life, exploration
included, with its 95% interval.
"""

import argparse
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import find_highest_version

import grnm_gym as grnm
from grnm_gym.experiments import statistics
from grnm_gym.reports.tables import Table


def _task(name: str, episodes: int, **settings: Any) -> grnm.Task:
    env_id = f"{name}-v{find_highest_version(None, name)}"
    return grnm.Task(env_id, episodes=episodes, agent_settings=settings)


_POLE = {0: (-2.4, 2.4), 1: (-3, 3), 2: (-0.21, 0.21), 3: (-3.5, 3.5)}
TASKS = {
    "CartPole": _task("CartPole", 300, bounds=_POLE),
    "Acrobot": _task("Acrobot", 100, alpha=0.2, epsilon=0.0),
    "Taxi": _task("Taxi", 2000, alpha=0.3, lam=0.5, epsilon=0.02),
    "CliffWalking": _task("CliffWalking", 200, alpha=0.3, lam=0.5, epsilon=0.01),
    "FrozenLake": _task("FrozenLake", 2000, alpha=0.2, lam=0.0),
    "Blackjack": _task("Blackjack", 20_000, alpha=0.02, gamma=1.0),
}


class RandomPolicy:
    def __init__(self, env: gym.Env, seed: int, **_: Any) -> None:
        self.actions = env.action_space
        self.actions.seed(seed)

    def act(self, observation: Any) -> Any:
        return self.actions.sample()

    def learn(self, *step: Any) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int)
    options = vars(parser.parse_args())
    learners, rows = (grnm.Sarsa, grnm.QLearning, grnm.ExpectedSarsa), []
    for task in TASKS.values():
        tenth = (task.episodes or 0) // 10
        chance = grnm.evaluate(task, agent=RandomPolicy, episodes=tenth, **options)
        digits = 2 if abs(chance.mean) < 1 else 0
        rows.append([task.name, f"{task.episodes:,}", f"{chance.mean:.{digits}f}"])
        for learner in learners:
            returns = grnm.evaluate(task, agent=learner, **options).returns
            last_tenth = returns[:, -tenth:].mean(axis=1)
            rows[-1].append(f"{statistics.mean(last_tenth):.{digits}f}")
    header = ["task", "episodes", "random policy", *(each.__name__ for each in learners)]
    print(Table(header, rows).markdown())


if __name__ == "__main__":
    main()
