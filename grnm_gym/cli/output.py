"""What commands print: results on stdout; progress, notes and errors on stderr."""

import contextlib
import io
import logging
import re
import sys
import sysconfig
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import msgspec
import numpy as np
import typer
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from grnm_gym.checks import AgentAttributeError, DivergenceError
from grnm_gym.files import as_json

_USER_ERRORS = (
    ValueError,
    TypeError,
    OSError,
    ImportError,
    AgentAttributeError,
    DivergenceError,
    gym.error.Error,
    typer.TyperException,
)
# Gymnasium colours its warnings even in a pipe.
_GYMNASIUMS_MARKS = re.compile(r"\x1b\[[\d;]*m(WARN: )?")
_LIBRARIES = (
    Path(__file__).parents[1],
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
)


def use_utf8() -> None:
    """Write results as UTF-8. On Windows a pipe's usual encoding has no Greek letters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)


def print_json(document: Any) -> None:
    """Print strict JSON. NumPy values become lists and numbers; NaN and infinity become null."""
    encoded = msgspec.json.encode(as_json(document))
    print(msgspec.json.format(encoded, indent=2).decode())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table whose cells stay text. In a pipe it is plain, and no line is wrapped."""
    table = Table(box=None, pad_edge=False)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as printed:
        console.print(table)
    print(*map(str.rstrip, printed.get().splitlines()), sep="\n")


def mean_and_error(scores: np.ndarray) -> str:
    """Return the mean and its standard error, as text."""
    with np.errstate(invalid="ignore"):
        mean = scores.mean()
    if len(scores) < 2 or not np.isfinite(mean):
        return f"{mean:.4g}"
    return f"{mean:.4g} ± {scores.std(ddof=1) / len(scores) ** 0.5:.2g}"


def note(message: str) -> None:
    """Print a line to stderr."""
    print(message, file=sys.stderr, flush=True)


class _Notes(logging.Handler):
    # Looks up sys.stderr on each record, since a live display redirects it.
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    note("warning: " + _GYMNASIUMS_MARKS.sub("", str(message)))


@contextlib.contextmanager
def logging_to_stderr() -> Iterator[None]:
    """Show the package's INFO records, and warnings, as plain lines."""
    logger, handler = logging.getLogger("grnm_gym"), _Notes()
    level = logger.level
    # Dask logs pages of tracebacks for a lost scheduler, which our error says in one line.
    dask = logging.getLogger("distributed.client")
    dask.disabled = True
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        dask.disabled = False


def is_user_error(error: Exception) -> bool:
    """Say whether one line will do. An error in the user's own code needs its traceback."""
    # The text includes the frames of a worker process, which the traceback object does not.
    files = re.findall(r'File "([^"<]+)"', "".join(traceback.format_exception(error)))
    return isinstance(error, _USER_ERRORS) and all(
        any(Path(file).is_relative_to(library) for library in _LIBRARIES) for file in files
    )


def report_error(error: Exception) -> int:
    """Print the error as one line, and return the exit status: 2 for bad usage, else 1."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        message = f"{error.filename}: {error.strerror}"
    else:
        message = getattr(error, "format_message", error.__str__)()
    note("error: " + " ".join(message.split()))
    return getattr(error, "exit_code", 1)
