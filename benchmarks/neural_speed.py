"""The time that our PPO, A2C and DQN take for a step, beside Stable-Baselines3's and SBX's.

    python -m benchmarks.neural_speed

It needs Linux and `mujoco`. SBX is installed in an environment of its own on first use.
All run on one core, in turns. Each figure is the least processor time among the turns.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import grnm_gym as grnm
from benchmarks import peers
from benchmarks.timing import one_core


class Case(NamedTuple):
    algorithm: str
    env: str
    envs: int = 1
    width: int = 64
    steps: int = 2048  # in one turn of a peer
    least: int | None = None  # the gain on SB3 that is required


CART, PENDULUM = "grnm/CartPole-v0", "grnm/Pendulum-v0"
# The peers get Gymnasium's own form of a compiled env.
ORIGINALS = {CART: "CartPole-v1", PENDULUM: "Pendulum-v1"}
CASES = [
    Case("PPO", PENDULUM, least=50),
    Case("PPO", CART, least=50),
    Case("PPO", "Pendulum-v1"),
    Case("PPO", "Reacher-v5", least=8),
    Case("PPO", PENDULUM, width=256),
    Case("PPO", PENDULUM, envs=16, steps=32_768),
    Case("A2C", CART, least=30),
    Case("A2C", CART, envs=16, steps=16_000),
    Case("DQN", CART, least=30),
    Case("DQN", CART, width=256),
    Case("DQN", CART, envs=16, steps=16_000),
]


def time_ours(case: Case) -> float:
    settings = {"n_envs": case.envs, "policy_kwargs": {"net_arch": [case.width] * 2}}
    agent = getattr(grnm, case.algorithm)(case.env, 0, **settings)
    agent.live(steps=1)
    began = time.process_time()
    agent.learn(max(case.steps, 102_400 if case.env in ORIGINALS and case.width == 64 else 10_240))
    return (time.process_time() - began) / agent.num_timesteps


def time_peer(process: Any, case: Case) -> float:
    request = [case.algorithm, ORIGINALS.get(case.env, case.env), *case[2:5]]
    print(json.dumps(request), file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peers", type=Path, default=Path(".venv-peers"), help="that environment's folder"
    )
    parser.add_argument("--no-peers", action="store_true", help="leave SBX out")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    pythons = {"stable_baselines3": Path(sys.executable)}
    if not options.no_peers:
        pythons["sbx"] = peers.install("sbx", options.peers)
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    pipes |= {"cwd": Path(__file__).parents[1], "env": os.environ | {"OMP_NUM_THREADS": "1"}}
    print("| µs a step | envs | width | ours | SB3 | SBX | × SB3 | × SBX |\n" + "|---" * 8 + "|")
    slow = []
    with one_core(), contextlib.ExitStack() as stack:
        processes = {
            name: stack.enter_context(
                subprocess.Popen([python, "-m", "benchmarks.peer_neural", name], **pipes)
            )
            for name, python in pythons.items()
        }
        for case in CASES:
            rivals = [
                p for name, p in processes.items() if (name, case.algorithm) != ("sbx", "A2C")
            ]
            turns = [
                [time_ours(case), *(time_peer(rival, case) for rival in rivals)]
                for _ in range(options.turns)
            ]
            ours, *theirs = (1e6 * min(each) for each in zip(*turns, strict=True))
            blank, label = [""] * (2 - len(theirs)), f"{case.algorithm} on `{case.env}`"
            cells = [label, case.envs, case.width, f"{ours:.3g}", *(f"{t:.0f}" for t in theirs)]
            cells += [*blank, *(f"{each / ours:.0f}" for each in theirs), *blank]
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)
            if theirs[0] / ours < (case.least or 0):
                slow.append(f"{label} is less than {case.least} times as fast as SB3")
    sys.exit("\n".join(slow) or None)


if __name__ == "__main__":
    main()
