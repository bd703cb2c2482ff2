"""Sutton's maze (1990), and the costly variant behind the 2015 paper's figures."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.trig import clip
from grnm_gym.envs.base import CompiledEnv
from grnm_gym.envs.catalogue import CATALOGUE
from grnm_gym.envs.drawing import FAINT, GREEN, INK, ORANGE, PAPER, Canvas
from grnm_gym.envs.dynamics import Dynamics
from grnm_gym.envs.layout import GOAL, WALL, read_layout
from grnm_gym.envs.moves import heading
from grnm_gym.files import PathLike

SUTTON_MAZE = (
    ".......#G",
    "..#....#.",
    "S.#....#.",
    "..#......",
    ".....#...",
    ".........",
)


@inlined
def start(walker: Record, cells: np.ndarray) -> None:
    walker.row, walker.column = walker.start_row, walker.start_column


@inlined
def move(walker: Record, right: int, up: int, cells: np.ndarray) -> float:
    """Move unless a wall or the edge is in the way. Return the cell that the walker is on."""
    row = min(max(walker.row - up, 0), cells.shape[0] - 1)
    column = min(max(walker.column + right, 0), cells.shape[1] - 1)
    cell = cells[row, column]
    if cell != WALL:
        walker.row, walker.column = row, column
    return cell


@inlined
def step(walker: Record, action: int, cells: np.ndarray) -> tuple[float, bool]:
    right, up = heading(action)
    arrived = move(walker, right, up, cells) == GOAL
    return (walker.goal_reward if arrived else walker.step_reward), arrived


@inlined
def observe(walker: Record) -> int:
    return walker.row * walker.width + walker.column


class Maze(CompiledEnv):
    """Find the goal of a grid maze, with no reward on the way.

    - **Actions:** 0 left, 1 right, 2 down, 3 up. A blocked move stays.
    - **Observation:** row * width + column.
    - **Reward:** 1 at the goal, else 0.
    - **Start:** at S.
    - **End:** at a G.

    Args:
        layout: Rows of `.` (open), `#` (wall), one `S` and at least one `G`; or the path of a
            text file of such rows.
        render_mode: None or "rgb_array".
    """

    metadata = {"render_fps": 8}  # noqa: RUF012
    _id, _moves, _border, _step_reward, _goal_reward = "grnm/Maze-v0", 4, 0, 0.0, 1.0

    def __init__(
        self, layout: Sequence[str] | PathLike = SUTTON_MAZE, render_mode: str | None = None
    ) -> None:
        maze = read_layout(layout)
        cells = np.pad(maze.cells, self._border, constant_values=WALL)
        row, column = (position + self._border for position in maze.start)
        state = {
            "row": row,
            "column": column,
            "start_row": row,
            "start_column": column,
            "width": cells.shape[1],
            "step_reward": self._step_reward,
            "goal_reward": self._goal_reward,
        }
        super().__init__(
            Dynamics(start, step, observe),
            state,
            spaces.Discrete(cells.size),
            actions=self._moves,
            world=cells,
            protocol=CATALOGUE[self._id].protocol._replace(best=-maze.shortest_path),
            render_mode=render_mode,
        )

    def draw(self) -> np.ndarray:
        rows, columns = self.world.shape
        margin = max(rows, columns) / 30
        shape = clip((rows + 2 * margin) / (columns + 2 * margin), 0.2, 1)
        size = (480, 16 * round(30 * shape))
        canvas = Canvas((-margin, -margin), (columns + margin, rows + margin), size)
        palette = np.array([PAPER, INK, GREEN], np.uint8)  # open, wall, goal
        canvas.cells((0, 0), (columns, rows), palette[self.world.astype(int)])
        if canvas.pixel < 1 / 8:  # Lines would swamp smaller cells.
            for x in range(columns + 1):
                canvas.line([(x, 0), (x, rows)], canvas.pixel, FAINT)
            for y in range(rows + 1):
                canvas.line([(0, y), (columns, y)], canvas.pixel, FAINT)
        radius = max(0.3, 3 * canvas.pixel)
        for field, colour in (("start_", FAINT), ("", ORANGE)):
            row, column = self.state[f"{field}row"], self.state[f"{field}column"]
            canvas.disc((column + 0.5, rows - row - 0.5), radius, colour)
        return canvas.frame()


class CostMaze(Maze):
    """The maze inside a border of walls, where every step costs.

    - **Actions:** 0 left, 1 right, 2 down, 3 up, 4 stay. A blocked move stays.
    - **Observation:** row * width + column, counting the border.
    - **Reward:** -1 on every step, the last included.
    - **Start:** at S.
    - **End:** at a G.

    Args:
        layout: As for `Maze`, without the border.
        render_mode: None or "rgb_array".
    """

    _id, _moves, _border, _step_reward, _goal_reward = "grnm/CostMaze-v0", 5, 1, -1.0, -1.0


MazeVector = Maze.vector
CostMazeVector = CostMaze.vector
