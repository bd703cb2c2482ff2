"""What `NeuromodulationCallback` adds to the time of SB3's default PPO, A2C and DQN.

CartPole's step is cheap and there is one env, so this is a hard case for the callback. It compares
the time inside the callback with the rest of the same run, which a busy machine slows alike.

    python -m benchmarks.sb3_overhead
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import stable_baselines3 as sb3
import torch

from grnm_gym.wrappers.sb3 import NeuromodulationCallback

RUNS = 3
STEPS = {"PPO": 2048, "A2C": 1000, "DQN": 2000}
HOOKS = ("on_rollout_start", "on_step", "on_rollout_end", "on_training_end")


def overhead(algorithm: str, steps: int) -> float:
    inside = 0.0

    def timed(hook: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            nonlocal inside
            started = time.thread_time()
            answer = hook(*arguments)
            inside += time.thread_time() - started
            return answer

        return call

    class Timed(NeuromodulationCallback):
        def _on_training_start(self) -> None:
            timed(super()._on_training_start)()
            for name in HOOKS:  # only now, since the start wraps them
                setattr(self, name, timed(getattr(self, name)))

    callback = Timed()
    model = getattr(sb3, algorithm)("MlpPolicy", "CartPole-v1", seed=0, device="cpu")
    started = time.thread_time()
    model.learn(steps, callback=callback)
    return inside / (time.thread_time() - started - inside)


def main() -> None:
    torch.set_num_threads(1)
    overhead("A2C", 100)  # compiles
    for algorithm, steps in STEPS.items():
        added = sorted(overhead(algorithm, steps) for _ in range(RUNS))
        print(f"{algorithm}: {statistics.median(added):+.1%} ({added[0]:+.1%} to {added[-1]:+.1%})")


if __name__ == "__main__":
    main()
