"""How long new processes take to answer."""

import compileall
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import grnm_gym

EVALUATE = ("-m", "grnm_gym", "evaluate", "grnm/MountainCar-v0")
OWN_TASK = """
import logging, gymnasium as gym, grnm_gym as grnm
from grnm_gym.compiled.streams import random

def start(walker, world):
    walker.at = 0

def step(walker, action, world):
    walker.at = max(walker.at + (1 if action == (random(walker) < 0.9) else -1), 0)
    return -1.0, walker.at == 9

def corridor():
    rules = grnm.Dynamics(start, step, lambda walker: walker.at)
    return grnm.CompiledEnv(rules, {"at": 0}, gym.spaces.Discrete(10), 2)

logging.basicConfig(level=logging.INFO)
grnm.evaluate(corridor)
"""


def run(*arguments: str, **variables: str) -> tuple[float, str]:
    """Run Python with these arguments and variables. Return its processor time and its stderr."""
    began = _children_seconds()
    command, environment = [sys.executable, *arguments], os.environ | variables
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return _children_seconds() - began, done.stderr


def fastest(*commands: tuple[str, ...], repeats: int) -> list[float]:
    """Each command's least time, with the commands taking turns."""
    # An installed package has its bytecode ready, as Gymnasium does.
    compileall.compile_dir(Path(grnm_gym.__file__).parent, quiet=1)
    rounds = [[run(*command)[0] for command in commands] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def help_loads_numba() -> bool:
    """Whether `grnm --help` imports numba."""
    _, imports = run("-X", "importtime", "-m", "grnm_gym", "--help")
    return "numba" in imports.split()


def first_evaluation() -> tuple[float, bool]:
    """The seconds that `grnm evaluate` takes with nothing cached, and whether it says why."""
    with tempfile.TemporaryDirectory() as empty:
        seconds, messages = run(*EVALUATE, NUMBA_CACHE_DIR=empty)
    return seconds, "Compiling" in messages


def own_task_twice() -> tuple[float, float, bool]:
    """The seconds that a user's script takes twice running, and whether it compiled again."""
    with tempfile.TemporaryDirectory() as empty:
        (first, _), (second, messages) = (run("-c", OWN_TASK, NUMBA_CACHE_DIR=empty) for _ in "12")
    return first, second, "Compiling" in messages


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
