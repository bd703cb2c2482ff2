"""Learning curves of our PPO, A2C and DQN beside Stable-Baselines3's, on Gymnasium's own envs.

    python -m benchmarks.neural_curves --folder curves

It needs `mujoco`. Each run is saved in the folder as it ends, so a second call goes on from there.
"""

import argparse
import json
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from scipy import stats

import grnm_gym as grnm
from grnm_gym import files


class Case(NamedTuple):
    algorithm: str
    env: str
    steps: int
    normalize: bool = False
    settings: dict[str, Any] = {}  # noqa: RUF012

    @property
    def name(self) -> str:
        return f"{self.algorithm} on {self.env}"


# At its defaults, SB3's DQN learns nothing in so few steps.
QUICK_DQN = {"learning_rate": 1e-3, "target_update_interval": 250, "exploration_fraction": 0.2}
CASES = [
    Case("PPO", "CartPole-v1", 20_480),
    Case("PPO", "Acrobot-v1", 30_720),
    Case("PPO", "Pendulum-v1", 61_440, normalize=True),
    Case("PPO", "Reacher-v5", 40_960),
    Case("PPO", "Hopper-v5", 51_200, normalize=True),
    Case("A2C", "CartPole-v1", 20_000),
    Case("A2C", "Hopper-v5", 20_000, normalize=True),
    Case("DQN", "CartPole-v1", 20_000, settings=QUICK_DQN),
]
PARTS = 5


def run_sb3(case: Case, seed: int) -> tuple[list[float], list[int]]:
    import stable_baselines3 as sb3
    import torch
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    torch.set_num_threads(1)
    monitor = Monitor(gym.make(case.env))
    env: Any = DummyVecEnv([lambda: monitor])
    env = VecNormalize(env) if case.normalize else env
    getattr(sb3, case.algorithm)("MlpPolicy", env, seed=seed, **case.settings).learn(case.steps)
    return monitor.get_episode_rewards(), monitor.get_episode_lengths()


def run_ours(case: Case, seed: int) -> tuple[list[float], list[int]]:
    env = gym.make(case.env)
    agent = getattr(grnm, case.algorithm)(env, seed, normalize=case.normalize, **case.settings)
    history = grnm.train(agent, env, steps=case.steps, seed=seed)
    return history.returns.tolist(), history.lengths.tolist()


RUNNERS = {"SB3": run_sb3, "ours": run_ours}


def curve(case: Case, side: str, seed: int, folder: Path) -> np.ndarray:
    """The mean return of the episodes that end in each fifth of one run."""
    path = folder / f"{side}-{case.algorithm}-{case.env}-{seed}.json"
    if not path.exists():
        files.write_atomically(path, json.dumps(RUNNERS[side](case, seed)).encode())
    returns, lengths = map(np.array, json.loads(path.read_text()))
    parts = (np.cumsum(lengths) - 1) * PARTS // case.steps
    return np.array([returns[parts == part].mean() for part in range(PARTS)])


def half_interval(values: np.ndarray) -> np.ndarray:
    return stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)


def report(curves: dict[str, dict[str, np.ndarray]]) -> None:
    print("| | steps | SB3 | ours | ours less SB3 | fifths that differ |\n" + "|---" * 6 + "|")
    for case in CASES:
        theirs, ours = (curves[case.name][side] for side in RUNNERS)
        means = theirs.mean(1), ours.mean(1)
        cells = [f"{each.mean():.1f} ± {half_interval(each):.1f}" for each in means]
        gap = stats.ttest_ind(means[1], means[0], equal_var=False).confidence_interval()
        differ = np.sum(stats.ttest_ind(ours, theirs, equal_var=False).pvalue < 0.05)
        row = [case.name, f"{case.steps:,}", *cells, f"{gap.low:.1f} to {gap.high:.1f}", differ]
        print("| " + " | ".join(map(str, row)) + " |")


def draw(curves: dict[str, dict[str, np.ndarray]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((12, 5.6), layout="constrained")
    for case, axes in zip(CASES, figure.subplots(2, 4).flat, strict=True):
        steps = (np.arange(PARTS) + 0.5) * case.steps / PARTS / 1000
        for (side, runs), colour in zip(curves[case.name].items(), ("C1", "C0"), strict=True):
            mean, half = runs.mean(0), half_interval(runs)
            axes.plot(steps, mean, "o-", color=colour, label=f"{side}, {len(runs)} seeds")
            axes.fill_between(steps, mean - half, mean + half, color=colour, alpha=0.2, lw=0)
        axes.set_title(case.name)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False)
    figure.supxlabel("thousands of steps")
    figure.supylabel("mean return, with its 95% interval")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--sb3-seeds", type=int, default=5)
    parser.add_argument("--our-seeds", type=int, default=12)
    options = parser.parse_args()
    counts = {"SB3": options.sb3_seeds, "ours": options.our_seeds}
    curves = {
        case.name: {
            side: np.array([curve(case, side, seed, options.folder) for seed in range(count)])
            for side, count in counts.items()
        }
        for case in CASES
    }
    report(curves)
    draw(curves, options.folder / "neural-curves.png")


if __name__ == "__main__":
    main()
