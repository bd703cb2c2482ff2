from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csgraph

from grnm_gym.checks import MAX_MAZE_CELLS
from grnm_gym.envs.layout import GOAL, OPEN, WALL, read_layout

SAMPLE = Path(__file__).parents[1] / "samples" / "maze.txt"
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def test_the_saved_sample():
    cells, start, steps = read_layout(SAMPLE)
    assert (cells.shape, start, steps) == ((5, 8), (0, 0), 15)
    assert (cells[0, 1], cells[0, 3], cells[4, 7]) == (OPEN, WALL, GOAL)
    assert gym.make("grnm/Maze-v0", layout=str(SAMPLE)).observation_space.n == 40


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.rstrip(),
        lambda text: text.lower(),
        lambda text: "\n\n  " + text.replace("\n", " \t\n\n  "),
    ],
)
def test_a_file_reads_the_same_however_it_was_typed(retype, tmp_path):
    file = tmp_path / "my maze.txt"
    file.write_bytes(retype(SAMPLE.read_text()).encode())
    np.testing.assert_equal(tuple(read_layout(file)), tuple(read_layout(SAMPLE)))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "is empty"),
        (["S.", "", ".G."], "line 3 of the maze has 3 cells, but line 1 has 2"),
        (["S.", "xG"], "line 2 of the maze has 'x'"),
        (["S G"], "line 1 of the maze has ' '"),
        (["..G"], "exactly one start S, and has 0"),
        (["SSG"], "exactly one start S, and has 2"),
        (["S.."], "no goal"),
        (["S#", "#G"], "no way"),
        (["S" + "." * MAX_MAZE_CELLS + "G"], "the limit is"),
    ],
)
def test_mistakes_are_named(rows, message):
    with pytest.raises(ValueError, match=message):
        read_layout(rows)


def test_unreadable_files_are_named(tmp_path):
    file = tmp_path / "maze.txt"
    with pytest.raises(FileNotFoundError, match=r"maze\.txt"):
        read_layout(file)
    file.write_text("S.G", encoding="utf-16")
    with pytest.raises(ValueError, match=r"maze\.txt is not UTF-8"):
        read_layout(file)


@pytest.mark.parametrize("seed", range(4))
def test_shortest_paths_agree_with_scipy(seed):
    rng, solvable = np.random.default_rng(seed), []
    for _ in range(50):
        grid = rng.choice([".", "#"], (rng.integers(1, 9), rng.integers(3, 9)), p=[0.55, 0.45])
        start, *goals = rng.choice(grid.size, 3, replace=False)
        grid.flat[[start, *goals]] = ["S", "G", "G"]
        places, free = np.argwhere(grid), grid.ravel() != "#"
        joined = (abs(places[:, None] - places).sum(axis=2) == 1) & free & free[:, None]
        expected = csgraph.shortest_path(joined, indices=start)[goals].min()
        solvable.append(np.isfinite(expected))
        if solvable[-1]:
            assert read_layout(["".join(row) for row in grid]).shortest_path == expected
        else:
            with pytest.raises(ValueError, match="no way"):
                read_layout(["".join(row) for row in grid])
    assert 0 < sum(solvable) < 50


@seeded
@given(
    st.lists(st.tuples(st.integers(0, 44), st.integers(0, 2), st.binary(max_size=3)), max_size=3)
)
def test_a_damaged_file_gives_a_working_maze_or_an_error_that_names_it(tmp_path_factory, edits):
    content = bytearray(SAMPLE.read_bytes())
    for position, removed, added in edits:
        content[position : position + removed] = added
    file = tmp_path_factory.getbasetemp() / "damaged.txt"
    file.write_bytes(content)
    try:
        env = gym.make("grnm/Maze-v0", layout=file)
    except ValueError as error:
        assert "damaged.txt" in str(error)
    else:
        env.reset(seed=0)
        assert all(env.step(action)[0] in env.observation_space for action in [0, 3, 1, 1, 2, 2])


@seeded
@given(st.lists(st.text("...#SGsg \n\tßſ\u2028", max_size=4) | st.text(max_size=3), max_size=4))
def test_any_rows_give_a_valid_layout_or_a_value_error(rows):
    try:
        cells, start, steps = read_layout(rows)
    except ValueError as error:
        assert "the maze" in str(error)
    else:
        assert cells[start] == OPEN and GOAL in cells and 0 < steps < cells.size
