"""A search's progress on stderr: a live bar on a terminal, and plain lines anywhere else."""

import contextlib
import datetime
import math
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

Listener = Callable[[dict[str, Any]], object]

_SECONDS_BETWEEN_LINES = 2


@contextlib.contextmanager
def show_progress(done: int, generations: int, seconds: float = math.inf) -> Iterator[Listener]:
    """Yield a function that takes each generation's log record. `seconds` may end the run first."""
    console = Console(stderr=True)
    columns = SpinnerColumn(), BarColumn(12), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=console, redirect_stdout=False, refresh_per_second=4)
    task = bar.add_task(f"generation {done}", total=generations, completed=done)
    started, last_line = time.monotonic(), -math.inf

    def update(record: dict[str, Any]) -> None:
        nonlocal last_line
        now, generation = time.monotonic(), record["generation"]
        pace = max(now - started, 1e-9) / (generation - done)
        expected = max(generation, math.ceil(min(generations, done + seconds / pace)))
        text = _describe(record, expected, pace * (expected - generation))
        if console.is_terminal:
            bar.update(task, completed=generation, total=expected, description=text)
        elif generation == generations or now - last_line >= _SECONDS_BETWEEN_LINES:
            print(text, file=sys.stderr, flush=True)
            last_line = now

    with bar if console.is_terminal else contextlib.nullcontext():
        yield update


def _describe(record: dict[str, Any], generations: int, seconds_left: float) -> str:
    parts = [f"generation {record['generation']}/{generations}"]
    for name in ("best", "median", "species"):
        if name in record:
            parts.append(f"{name} {math.nan if record[name] is None else record[name]:.4g}")
    parts.append(f"{datetime.timedelta(seconds=round(seconds_left))} left")
    return "  ".join(parts)
