"""Reading and checking a maze's layout."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grnm_gym.checks import MAX_MAZE_CELLS
from grnm_gym.files import PathLike, read_text

OPEN, WALL, GOAL = 0, 1, 2
_SYMBOLS = {".": OPEN, "S": OPEN, "#": WALL, "G": GOAL}


class Layout(NamedTuple):
    """A checked maze: its cells, its start as (row, column), and its shortest path's length."""

    cells: np.ndarray
    start: tuple[int, int]
    shortest_path: int


def read_layout(source: Sequence[str] | PathLike) -> Layout:
    """Read rows, a text of several lines, or the path of a text file.

    Letter case, blank lines and spaces around a row do not matter.
    """
    name = "the maze"
    if isinstance(source, os.PathLike) or (isinstance(source, str) and "\n" not in source):
        name, source = str(source), read_text(source, max_bytes=8 * MAX_MAZE_CELLS)
    lines = source.splitlines() if isinstance(source, str) else source
    if not isinstance(lines, Sequence | np.ndarray) or not all(isinstance(x, str) for x in lines):
        raise TypeError("layout must be a list of strings, one per row, or a text file's path")
    rows = {number: line.strip() for number, line in enumerate(lines, 1) if line.strip()}
    cells = _cells(rows, name)
    symbols = "".join(rows.values()).upper()
    if symbols.count("S") != 1:
        raise ValueError(f"{name} needs exactly one start S, and has {symbols.count('S')}")
    if "G" not in symbols:
        raise ValueError(f"{name} has no goal G")
    start = divmod(symbols.index("S"), cells.shape[1])
    steps = shortest_path(cells, start)
    if steps is None:
        raise ValueError(f"{name} has no way from its start S to a goal G")
    return Layout(cells, start, steps)


def shortest_path(cells: np.ndarray, start: tuple[int, int]) -> int | None:
    """The fewest moves from `start` to a goal, or None if walls close every way."""
    width = cells.shape[1] + 2
    unseen = np.pad(cells, 1, constant_values=WALL).ravel().tolist()
    frontier, steps = [(start[0] + 1) * width + start[1] + 1], 0
    while frontier:
        reached, frontier, steps = frontier, [], steps + 1
        for cell in (here + move for here in reached for move in (-1, 1, -width, width)):
            if unseen[cell] == GOAL:
                return steps
            if unseen[cell] != WALL:
                unseen[cell] = WALL
                frontier.append(cell)
    return None


def _cells(rows: dict[int, str], name: str) -> np.ndarray:
    if not rows:
        raise ValueError(f"{name} is empty")
    size = sum(map(len, rows.values()))
    if size > MAX_MAZE_CELLS:
        raise ValueError(f"{name} has {size:,} cells, and the limit is {MAX_MAZE_CELLS:,}")
    first, first_row = next(iter(rows.items()))
    for number, row in rows.items():
        stray = next((symbol for symbol in row if symbol not in ".#SGsg"), None)
        if stray is not None:
            raise ValueError(
                f"line {number} of {name} has {stray!r}; "
                "use . for open ground, # for a wall, S for the start and G for a goal"
            )
        if len(row) != len(first_row):
            raise ValueError(
                f"line {number} of {name} has {len(row)} cells, "
                f"but line {first} has {len(first_row)}"
            )
    return np.array([[_SYMBOLS[symbol] for symbol in row.upper()] for row in rows.values()])
