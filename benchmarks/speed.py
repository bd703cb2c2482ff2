"""Prints the tables of docs/results/speed.md, as Markdown: `python -m benchmarks.speed`."""

import argparse
import os
import platform
import sys
import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym

import grnm_gym as grnm
from benchmarks import peers, startup
from benchmarks.timing import Work, one_core, seconds_per_step
from benchmarks.workloads import (
    dynamics_alone,
    evaluating,
    random_modulators,
    stepping,
    training,
    vector_stepping,
)
from grnm_gym.envs.catalogue import CATALOGUE

CAR = "grnm/MountainCar-v0"
TAXI = max(name for name in gym.registry if name.startswith("Taxi-v"))
PAIRS = {"MountainCar": "MountainCar-v0", "Acrobot": "Acrobot-v1"}
SIZES = (4, 64, 1024)
Row = tuple[str, ...]


class Target(NamedTuple):
    """A bound on a figure, from below or from above."""

    least: float | None = None
    most: float | None = None

    def cells(self, figure: float) -> Row:
        if self.least is not None:
            return f"≥ {self.least:g}", "yes" if figure >= self.least else "**no**"
        if self.most is not None:
            return f"≤ {self.most:g}", "yes" if figure <= self.most else "**no**"
        return "", ""


def row(name: str, seconds: float, figure: float, unit: str, **bound: float) -> Row:
    return name, duration(seconds), f"{rounded(figure)}{unit}", *Target(**bound).cells(figure)


def rounded(figure: float) -> str:
    return f"{float(f'{figure:.3g}'):g}"


def duration(seconds: float) -> str:
    unit, size = next(
        each for each in (("ns", 1e-9), ("µs", 1e-6), ("s", 1)) if seconds < 1e3 * each[1]
    )
    return f"{rounded(seconds / size)} {unit}"


class Bench:
    """Measures rows, each thing once, so that a figure is the same wherever it appears."""

    def __init__(self, peers_folder: Path | None) -> None:
        self._folder = peers_folder
        self._times: dict[tuple[Any, ...], float] = {}
        self.yardstick = seconds_per_step(stepping(PAIRS["MountainCar"]), seconds=2)

    def time(self, prepare: Callable[..., Work], *arguments: Any, **settings: Any) -> float:
        key = (prepare, repr(arguments), repr(settings))
        if key not in self._times:
            self._times[key] = seconds_per_step(prepare(*arguments, **settings))
        return self._times[key]

    def peer(self, name: str) -> dict[str, float]:
        return {} if self._folder is None else peers.measure(name, self._folder)

    def per_yardstick(self, name: str, seconds: float, **bound: float) -> Row:
        return row(name, seconds, self.yardstick / seconds, " a yardstick", **bound)

    def learning(self) -> Iterator[Row]:
        fixed = self.time(evaluating, CAR, [None])
        yield self.per_yardstick("Compiled, fixed parameters", fixed, least=200)
        times = {size: self.time(evaluating, CAR, random_modulators(size)) for size in (13, 40)}
        yield self.per_yardstick("Compiled, 13 proteins", times[13], least=120)
        yield self.per_yardstick("Compiled, 40 proteins", times[40], least=75)
        default = self.time(evaluating, CAR, random_modulators(24, "scale-free", "default"))
        yield self.per_yardstick("Compiled, 24 proteins, scale-free signals", default)
        yield self.per_yardstick('Compiled, `"blackbox"`', self.time(evaluating, CAR, ["blackbox"]))
        generic = self.time(evaluating, CAR, ["generic"])
        yield self.per_yardstick('Compiled, `"generic"`', generic, least=75)
        generic = self.time(evaluating, TAXI, ["generic"])
        yield self.per_yardstick(f"The same on Gymnasium's `{TAXI}`", generic, least=40)
        loop = self.time(training, CAR, random_modulators(13)[0])
        yield row("Python loop, 13 proteins", loop, loop / self.yardstick, " yardsticks", most=0.75)
        loop = self.time(training, CAR, "generic")
        yield row('Python loop, `"generic"`', loop, loop / self.yardstick, " yardsticks")
        for seconds in self.peer("mushroom").values():
            yield row("MushroomRL, fixed parameters", seconds, seconds / fixed, " × our compiled")

    def scaling(self) -> Iterator[Row]:
        short = self.time(evaluating, CAR, [None], lam=0.5)
        yield row("λ = 0.5", short, 1, " × λ = 0.5")
        for lam in (0, 0.9, 1):
            seconds = self.time(evaluating, CAR, [None], lam=lam)
            yield row(f"λ = {lam}", seconds, seconds / short, " × λ = 0.5", most=1.2)
        small = self.time(evaluating, CAR, [None])
        for tiles in (32, 100, 320):
            seconds = self.time(evaluating, CAR, [None], tiles=tiles, steps=3_000_000)
            name = f"{3 * 10 * tiles**2:,} weights"
            yield row(name, seconds, seconds / small, " × 3,000 weights", most=1.5)

    def envs(self) -> Iterator[Row]:
        gymnax = self.peer("gymnax")
        for name, theirs in PAIRS.items():
            ours = f"grnm/{name}-v0"
            seconds = self.time(stepping, ours)
            gain = self.time(stepping, theirs) / seconds
            yield row(f"{name}, `gym.make`", seconds, gain, " × Gymnasium's speed", least=3)
            for count in SIZES:
                label, seconds = f"{name}, {count} envs", self.time(vector_stepping, ours, count)
                if gymnax:
                    gain = gymnax[f"{name} {count}"] / seconds
                    bound = {"least": 2} if count == SIZES[-1] else {}
                    yield row(label, seconds, gain, " × gymnax's speed", **bound)
                else:
                    yield self.per_yardstick(label, seconds)

    def tasks(self) -> Iterator[Row]:
        for env_id in CATALOGUE:
            learning = ["", "", ""]
            # SARSA cannot tile CartPole's unbounded velocities without being told their bounds.
            discrete = isinstance(gym.make(env_id).action_space, gym.spaces.Discrete)
            if discrete and env_id != "grnm/CartPole-v0":
                learning = [
                    duration(self.time(dynamics_alone, env_id)),
                    duration(self.time(evaluating, env_id, [None])),
                    duration(self.time(evaluating, env_id, random_modulators(13))),
                ]
            vectors = (duration(self.time(vector_stepping, env_id, count)) for count in SIZES)
            yield f"`{env_id}`", *learning, duration(self.time(stepping, env_id)), *vectors


def threads() -> Iterator[Row]:
    modulator = random_modulators(13)[:1]
    works = (evaluating(CAR, modulator, 6_000_000, workers) for workers in (1, 2))
    one, two = (seconds_per_step(work, 2, time.perf_counter) for work in works)
    yield row("Two threads, 13 proteins", two, one / two, " × one thread's speed", least=1.8)


def starting() -> Iterator[Row]:
    ours, theirs = startup.fastest(("-c", "import grnm_gym"), ("-c", "import gymnasium"), repeats=9)
    yield row("`import grnm_gym`", ours, ours / theirs, " × `import gymnasium`", most=1.3)
    helping, warm = startup.fastest(("-m", "grnm_gym", "--help"), startup.EVALUATE, repeats=3)
    yield _promise("`grnm --help`", helping, "loads no numba", not startup.help_loads_numba())
    yield row("`grnm evaluate`, 100 runs", warm, warm, " s", most=2)
    cold, announced = startup.first_evaluation()
    told = " s, and says why" if announced else " s, **in silence**"
    yield row("The same, first ever", cold, cold, told, most=6)
    first, second, compiled_again = startup.own_task_twice()
    yield row("`evaluate` on a task of your own, first ever", first, first, " s")
    yield _promise("The same, in a second process", second, "compiles nothing", not compiled_again)


def _promise(name: str, seconds: float, promise: str, kept: bool) -> Row:
    return name, duration(seconds), "", promise, "yes" if kept else "**no**"


def print_table(header: Row, rows: Iterator[Row]) -> None:
    print()
    for cells in (header, ("---",) * len(header)):
        print("| " + " | ".join(cells) + " |")
    for cells in rows:
        print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parts = ["learning", "scaling", "envs", "tasks", "threads", "start-up"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="tables to print")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--peers", type=Path, default=Path(".venv-peers"), help="their folder")
    where.add_argument("--no-peers", dest="peers", action="store_const", const=None)
    options = parser.parse_args()
    if options.peers is not None:
        for peer in peers.INSTALLS:
            peers.install(peer, options.peers)
    if os.getloadavg()[0] > 0.5:
        print("The machine has been busy, which may distort these figures.", file=sys.stderr)

    with one_core():
        bench = Bench(options.peers)
    print(
        f"grnm-gym {grnm.__version__}, Python {platform.python_version()}, numba "
        f"{version('numba')}, Gymnasium {gym.__version__}. "
        f"One yardstick is {duration(bench.yardstick)}."
    )
    verdict = ("measured", "target", "met")
    learners = ("rules alone", "fixed", "13 proteins")
    tables = {
        "learning": (("Learning Mountain Car", "a step", *verdict), bench.learning()),
        "scaling": (("Compiled, fixed parameters", "a step", *verdict), bench.scaling()),
        "envs": (("Envs", "a step of one env", *verdict), bench.envs()),
        "tasks": (("A step of", *learners, "1 env", *(f"{n} envs" for n in SIZES)), bench.tasks()),
        "threads": (("Two cores", "a step", *verdict), threads()),
        "start-up": (("Start-up", "time", *verdict), starting()),
    }
    for part in options.only:
        if part == "threads":
            print_table(*tables[part])
        else:
            with one_core():
                print_table(*tables[part])


if __name__ == "__main__":
    main()
