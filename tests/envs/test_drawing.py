import gymnasium as gym
import numpy as np
import pytest

from grnm_gym.envs.drawing import GREEN, INK, ORANGE, PAPER, Canvas


def test_shapes_land_where_task_units_say_with_y_upward_and_no_stretch():
    canvas = Canvas((0, 0), (10, 10), (200, 100))
    canvas.disc((2, 7), 1.5, INK)
    cover = (PAPER[0] - canvas.frame()[..., 0]) / (PAPER[0] - INK[0])
    centre = [np.average(axis + 0.5, weights=cover) for axis in np.indices(cover.shape)]
    assert centre == pytest.approx([30, 70], abs=0.3)
    assert cover.sum() == pytest.approx(np.pi * 15**2, rel=0.03)
    assert ((cover > 0.1) & (cover < 0.9)).sum() > 40, "the edge is not smoothed"


def test_a_maze_is_drawn_with_its_first_row_on_top():
    env = gym.make("grnm/Maze-v0", layout=["S#", ".G"], render_mode="rgb_array")
    env.reset()
    quarters = env.render()[120::240, 120::240].reshape(4, 3)
    np.testing.assert_array_equal(quarters, [ORANGE, INK, PAPER, GREEN])


@pytest.mark.parametrize("layout", [["S" + "." * 5000 + "G"], ["S", *"." * 5000, "G"]])
def test_the_walker_shows_in_a_maze_with_cells_smaller_than_pixels(layout):
    env = gym.make("grnm/Maze-v0", layout=layout, render_mode="rgb_array")
    env.reset()
    assert (env.render() == ORANGE).all(axis=2).any()
