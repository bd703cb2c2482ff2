"""Options that several commands share.

A command that runs lives takes a parameter `setup: Setup`, which stands for all of its fields.
"""

import ast
import contextlib
import dataclasses
import functools
import importlib
import inspect
import json
import re
import sys
from collections.abc import Callable, Container
from pathlib import Path
from typing import Annotated, Any

import gymnasium as gym
import typer

from grnm_gym import checks, files
lazy from grnm_gym.agents.catalogue import LEARNERS
lazy from grnm_gym.lives.runner import Runner, check_result_size
lazy from grnm_gym.lives.task import Task

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, typer.Option(help="One seed gives one result.")]
Runs = Annotated[int, typer.Option(help="Lives to score, each on its own seed.")]
Generations = Annotated[int, typer.Option(help="In all; a resume may raise it.")]
Resume = Annotated[bool, typer.Option("--resume", help="Continue the run in --out.")]
WorkerCount = Annotated[
    int | None, typer.Option(help="Threads or processes. [default: one a core]")
]
Scheduler = Annotated[str | None, typer.Option(help="A Dask scheduler.", metavar="ADDRESS")]
_TASK_HELP = "A Gymnasium id, or module:function that returns an env."
TaskName = Annotated[str | None, typer.Argument(metavar="TASK", help=_TASK_HELP)]
TaskNames = Annotated[list[str] | None, typer.Argument(metavar="TASK...", help=_TASK_HELP)]


def out_folder(text: str) -> Any:
    """An option for a folder to write in, which is checked before the command starts."""

    def checked(path: Path | None) -> Path | None:
        if path is not None:
            files.check_writable(path, folder=True)
        return path

    return typer.Option(help=text, callback=checked)


def _option(text: str, *flags: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, show_default=False)


RunOut = Annotated[Path, out_folder("A folder for the checkpoint, log and best.json.")]
EnvArgs = Annotated[
    list[str] | None, _option("An argument for the env; repeatable.", metavar="NAME=VALUE")
]


@dataclasses.dataclass(frozen=True)
class Setup:
    """The task's, the agent's and the workers' settings. None leaves a default in place."""

    env_arg: EnvArgs = None
    episodes: Annotated[int | None, _option("Episodes in a life.")] = None
    steps: Annotated[int | None, _option("Steps in a life, instead of episodes.")] = None
    max_steps: Annotated[int | None, _option("The step cap of an episode.")] = None
    score: Annotated[str | None, _option("What a life averages.", metavar="return|steps")] = None
    agent: Annotated[
        str | None,
        _option("One of our learners, such as sarsa or ppo, or module:function of (env, seed)."),
    ] = None
    run: Annotated[
        str | None,
        _option("module:function of (modulator, seed) that runs a life and returns its score."),
    ] = None
    alpha: Annotated[float | None, _option("The agent's step size.")] = None
    gamma: Annotated[float | None, _option("The agent's discount.")] = None
    lam: Annotated[float | None, _option("The agent's trace decay.")] = None
    epsilon: Annotated[float | None, _option("The agent's exploration rate.")] = None
    tilings: Annotated[int | None, _option("Tilings in the tile coder.")] = None
    tiles: Annotated[int | None, _option("Tiles along each axis.")] = None
    bias: Annotated[bool | None, _option("Add an always-on feature.", "--bias/--no-bias")] = None
    agent_arg: Annotated[
        list[str] | None, _option("Any other agent setting; repeatable.", metavar="NAME=VALUE")
    ] = None
    workers: WorkerCount = None
    scheduler: Scheduler = None

    def task(self, name: str | None) -> Any:
        """Return the `Task` that a command-line name stands for. With `--run` there is none."""
        settings = self._given("max_steps", "score")
        if self.env_arg:
            settings["env_args"] = parse_pairs("--env-arg", self.env_arg)
        if name is not None:
            return Task(_env(name), **settings)
        if self.run is None:
            raise ValueError("name a task, such as grnm/Maze-v0; `grnm list` shows them")
        if settings:
            raise ValueError("--env-arg, --max-steps and --score need a task; --run has its own")
        return None

    def tasks(self, names: list[str] | None) -> list[Any]:
        """Return a `Task` for each name."""
        return [self.task(name) for name in names] if names else [self.task(None)]

    def keywords(self) -> dict[str, Any]:
        """Return what was given, as keywords for `evaluate`, `evolve`, `tune` or `compare`."""
        keywords = self._given(
            *("episodes", "steps", "workers", "scheduler"),
            *("alpha", "gamma", "lam", "epsilon", "tilings", "tiles", "bias"),
        )
        for name, value in parse_pairs("--agent-arg", self.agent_arg or []).items():
            if name in keywords:
                raise ValueError(f"{name} is given twice")
            keywords[name] = value
        if self.agent is not None:
            keywords["agent"] = _agent(self.agent)
        if self.run is not None:
            keywords["run"] = load_function(self.run)
        return keywords

    def check_test_runs(self, tasks: list[Any], runs: int, entries: int = 1) -> None:
        """Refuse now, and not after a search, a closing test that could not run."""
        checks.whole("--test-runs", runs, 0)
        for task in tasks:
            check_result_size(entries * runs, self.runner(task).columns)

    def runner(self, task: Any) -> Any:
        """Return the `Runner` of a task."""
        return Runner(task, **dataclasses.replace(self, workers=None, scheduler=None).keywords())

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


def expand_setup(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command with its `setup` parameter, if any, replaced by `Setup`'s options."""
    own = dict(inspect.signature(command, eval_str=True).parameters)
    if own.pop("setup", None) is None:
        return command
    shared = inspect.signature(Setup).parameters

    @functools.wraps(command)
    def expanded(**given: Any) -> None:
        setup = Setup(**{name: given.pop(name) for name in shared})
        command(setup=setup, **given)

    parameters = [
        each.replace(kind=each.KEYWORD_ONLY) for each in (*own.values(), *shared.values())
    ]
    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded


def parse_pairs(flag: str, pairs: list[str]) -> dict[str, Any]:
    """Read NAME=VALUE words. A value is JSON, or else a Python literal, or else text."""
    values: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not (equals and name.isidentifier()):
            raise ValueError(f"{flag} takes NAME=VALUE, not {pair!r}")
        if name in values:
            raise ValueError(f"{flag} {name} is given twice")
        values[name] = _value(text)
    return values


def _value(text: str) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text)
    # Only some literals, or Python would read the maze row "..." as Ellipsis.
    if re.fullmatch(r"True|False|None|[-+]?\d*\.\d*\d|\s*[\[({'].*", text, re.DOTALL):
        with contextlib.suppress(ValueError, SyntaxError, TypeError):
            return ast.literal_eval(text)
    return text


def split_names(text: str | None, sets: Container[str] = ()) -> Any:
    """Read a,b,c as a list. The name of one of the `sets` stays as it is."""
    return text if text is None or text in sets else [name.strip() for name in text.split(",")]


def load_function(reference: str) -> Callable[..., Any]:
    """Import `module:function`, from the current folder or the installed packages."""
    module_name, _, name = reference.partition(":")
    if not (module_name and name.isidentifier()):
        raise ValueError(f"expected module:function, not {reference!r}")
    _search_current_folder()
    function = getattr(importlib.import_module(module_name.removesuffix(".py")), name, None)
    if not callable(function):
        raise ValueError(f"module {module_name} has no function {name}")
    return function


def _search_current_folder() -> None:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def _env(name: str) -> Any:
    module_name, _, rest = name.partition(":")
    if module_name and rest.isidentifier():
        return load_function(name)
    if name not in gym.registry and Path(name).is_file():
        raise ValueError(
            f"{name} is a file, not a task; give a maze as grnm/CostMaze-v0 --env-arg layout=FILE"
        )
    _search_current_folder()  # for Gymnasium's own form, module:Env-v0
    return name


def _agent(name: str) -> Any:
    if ":" in name:
        return load_function(name)
    spelt = {each.lower(): each for each in LEARNERS}.get(name.lower(), name)
    return LEARNERS[checks.one_of("agent", spelt, LEARNERS)]
