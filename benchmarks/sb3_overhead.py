"""What `NeuromodulationCallback` adds to the wall time of SB3's default PPO, A2C and DQN.

CartPole's step is cheap and there is one env, so this is the callback's worst case. The modulator
is the default with its output held at 1, so both runs of a pair do the very same learning.

    python benchmarks/sb3_overhead.py
"""

import statistics
import time

import stable_baselines3 as sb3
import torch

import grnm_gym as grnm
from grnm_gym.wrappers.sb3 import NeuromodulationCallback

PAIRS = 9
STEPS = {"PPO": 2048, "A2C": 1000, "DQN": 2000}


def seconds(algorithm: str, callback: NeuromodulationCallback | None) -> float:
    model = getattr(sb3, algorithm)("MlpPolicy", "CartPole-v1", seed=0, device="cpu")
    started = time.perf_counter()
    model.learn(STEPS[algorithm], callback=callback)
    return time.perf_counter() - started


def main() -> None:
    torch.set_num_threads(1)
    default = grnm.load("sb3")
    held = [grnm.Output("learning_rate", 1, 1, "log", relative=True)]
    neutral = grnm.Modulator(default.genome, default.signals, held)
    for algorithm in STEPS:
        seconds(algorithm, NeuromodulationCallback(neutral))  # compiles and warms up
        added = []
        for _ in range(PAIRS):
            plain = seconds(algorithm, None)
            added.append(seconds(algorithm, NeuromodulationCallback(neutral)) / plain - 1)
        low, median, high = statistics.quantiles(added)
        print(f"{algorithm}: {median:+.1%} (quartiles {low:+.1%} and {high:+.1%}, {PAIRS} pairs)")


if __name__ == "__main__":
    main()
