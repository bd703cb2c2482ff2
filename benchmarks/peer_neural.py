"""Times SB3 or SBX, whichever module is named. Reads a case on each line, and prints its time."""

import functools
import importlib
import json
import sys
import time
from typing import Any

from stable_baselines3.common.env_util import make_vec_env


@functools.lru_cache(1)
def warm_model(line: str) -> tuple[Any, int]:
    algorithm, env, envs, width, steps = json.loads(line)
    cls = getattr(importlib.import_module(sys.argv[1]), algorithm)
    # SBX's DQN is wider than SB3's by default.
    model = cls(
        "MlpPolicy", make_vec_env(env, envs), policy_kwargs={"net_arch": [width] * 2}, seed=0
    )
    if sys.argv[1] == "sbx":  # It compiles on first use.
        model.learn(steps)
    return model, steps


if __name__ == "__main__":
    for line in sys.stdin:
        model, steps = warm_model(line)
        began = time.process_time()
        model.learn(steps)
        print((time.process_time() - began) / model.num_timesteps, flush=True)
