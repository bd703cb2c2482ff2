"""The family of open fields, with discs that feed, hurt or end the episode."""

import numpy as np

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import uniform
from grnm_gym.compiled.trig import clip
from grnm_gym.envs.base import box
from grnm_gym.envs.catalogue import Protocol
from grnm_gym.envs.dynamics import Dynamics
from grnm_gym.envs.families.base import Dice, GeneratedEnv, begin_episode, disturbed
from grnm_gym.envs.moves import heading

# The columns of the world, which has a row per disc.
X, Y, RADIUS, VALUE, ENDS = range(5)


@inlined
def start(walker: Record, discs: np.ndarray) -> None:
    begin_episode(walker)
    walker.x = walker.start_x + uniform(walker, 0.0, walker.scatter)
    walker.y = walker.start_y + uniform(walker, 0.0, walker.scatter)


@inlined
def step(walker: Record, action: int, discs: np.ndarray) -> tuple[float, bool]:
    right, up = heading(action)
    walker.x = clip(
        walker.x + walker.pace * (right + uniform(walker, -walker.sway, walker.sway)), 0.0, 1.0
    )
    walker.y = clip(
        walker.y + walker.pace * (up + uniform(walker, -walker.sway, walker.sway)), 0.0, 1.0
    )
    x = 1.0 - walker.x if walker.changed else walker.x
    reward, ended = walker.step_reward, False
    for disc in range(len(discs)):
        across, along = x - discs[disc, X], walker.y - discs[disc, Y]
        if across * across + along * along < discs[disc, RADIUS] * discs[disc, RADIUS]:
            reward += discs[disc, VALUE]
            ended |= discs[disc, ENDS] != 0
    return disturbed(walker, reward), ended


@inlined
def observe(walker: Record) -> tuple[float, float]:
    return walker.x, walker.y


class RandomField(GeneratedEnv):
    """Cross a square to a goal past swamps, or forage among discs. A change mirrors the discs."""

    def __init__(self, seed: int, changes: bool = False) -> None:
        dice = Dice(seed)
        style = dice.pick("costs", "costs", "costs", "sparse", "forage", "forage")
        pace = dice.scale(0.012, 0.07) if style != "sparse" else dice.scale(0.04, 0.1)
        origin = dice.random.uniform(0, 0.3, 2)
        others = dice.count(2, 6)
        discs = np.zeros((others + 1, 5))
        discs[:, :RADIUS] = dice.random.uniform(0.1, 0.9, (others + 1, 2))
        if style == "forage":
            discs[:, RADIUS] = dice.random.uniform(1, 2, others + 1) * dice.scale(0.04, 0.12)
            discs[:, VALUE] = 0.1 + np.hypot(*(discs[:, :RADIUS] - origin).T)
            max_steps = int(dice.scale(4, 8) / pace)
            episodes = 14_000 // max_steps
        else:
            discs[:, RADIUS] = dice.random.uniform(0.06, 0.18, others + 1)
            discs[:, VALUE] = -dice.scale(1, 40) * (style == "costs" and dice.chance(0.8))
            discs[:, VALUE] *= np.hypot(*(discs[:, :RADIUS] - origin).T) > discs[:, RADIUS] + 0.1
            prize = 1.0 if style == "sparse" else dice.pick(0.0, dice.scale(10, 200))
            discs[0] = (*dice.random.uniform(0.65, 1, 2), dice.between(0.08, 0.2), prize, True)
            max_steps = int(dice.scale(12, 30) / pace)
            episodes = int(np.clip(dice.scale(1500, 4000) * pace, 20, 150))
        state = {
            "x": origin[0],
            "y": origin[1],
            "start_x": origin[0],
            "start_y": origin[1],
            "scatter": dice.pick(0.0, 0.0, 0.2),
            "pace": pace,
            "sway": dice.scale(0.05, 1.2),
            "step_reward": -1.0 if style == "costs" else 0.0,
        }
        super().__init__(
            Dynamics(start, step, observe),
            state,
            box([0, 0], [1, 1]),
            4,
            Protocol(episodes, max_steps, score="steps" if style == "sparse" else "return"),
            style == "costs",
            discs,
            tiles=dice.count(5, 12),
            reward_noise=dice.pick(0.0, 0.0, 0.0, 0.5) * (style != "sparse"),
            reward_shift=dice.pick(0.0, -0.02, -0.1, -0.5) * (style == "forage"),
            changes=changes,
        )
