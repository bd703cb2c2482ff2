"""The moves that grid and field tasks share."""

from grnm_gym.compiled.jit import inlined

LEFT, RIGHT, DOWN, UP, STAY = range(5)


@inlined
def heading(action: int) -> tuple[int, int]:
    """How far an action goes to the right, and how far up."""
    return int(action == RIGHT) - int(action == LEFT), int(action == UP) - int(action == DOWN)
