"""Two families of balancing tasks: a ball on a ridge, and a pole on a cart."""

import numpy as np

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import uniform
from grnm_gym.compiled.trig import clip, sine_cosine
from grnm_gym.envs.base import box
from grnm_gym.envs.catalogue import Protocol
from grnm_gym.envs.dynamics import Dynamics
from grnm_gym.envs.families.base import Dice, GeneratedEnv, begin_episode, disturbed

TRACK, TILT = 2.4, 0.21


@inlined
def start_ball(ball: Record, world: np.ndarray) -> None:
    begin_episode(ball)
    ball.x, ball.velocity = ball.start + uniform(ball, -0.1, 0.1), 0.0


@inlined
def step_ball(ball: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    push = ball.force * (1 - action if ball.changed else action - 1)
    push += ball.slope * ball.x + uniform(ball, -ball.gusts, ball.gusts)
    ball.velocity = clip(ball.velocity + ball.tick * (push - 0.1 * ball.velocity), -2.0, 2.0)
    ball.x += ball.tick * ball.velocity
    outside = abs(ball.x) > 1
    if outside:
        ball.x, ball.velocity = clip(ball.x, -1.0, 1.0), -0.9 * ball.velocity
    closeness = max(0.0, 1 - abs(ball.x) / ball.reach)
    reward = ball.step_reward + ball.closeness_reward * closeness + ball.fall_reward * outside
    return disturbed(ball, reward), outside and ball.falls != 0


@inlined
def observe_ball(ball: Record) -> tuple[float, float]:
    return ball.x, ball.velocity


class RandomRidge(GeneratedEnv):
    """Keep a ball on a ridge, between two drops or two walls. A change reverses the controls."""

    def __init__(self, seed: int, changes: bool = False) -> None:
        dice = Dice(seed)
        style = dice.pick("survive", "fall", "hold", "hold", "hold")
        holds = style == "hold"
        force = dice.between(0.35, 1.3)
        state = {
            "x": 0.0,
            "velocity": 0.0,
            "start": dice.pick(0.0, 0.5, 0.85) * holds,
            "force": force,
            "slope": dice.between(0.3, 1.5),
            "gusts": force * dice.pick(0.0, dice.between(0.5, 3.0)),
            "tick": dice.scale(0.04, 0.2),
            "reach": dice.scale(0.25, 1.0),
            "step_reward": float(style == "survive"),
            "closeness_reward": float(holds),
            "fall_reward": -float(style == "fall"),
            "falls": not holds,
        }
        max_steps = dice.count(200, 800) if holds else dice.count(150, 400)
        super().__init__(
            Dynamics(start_ball, step_ball, observe_ball),
            state,
            box([-1, -2], [1, 2]),
            3,
            Protocol(int(dice.scale(9000, 24_000)) // max_steps, max_steps),
            costly=False,
            tiles=dice.count(5, 14),
            reward_noise=dice.pick(0.0, 0.0, 0.0, 0.5) * holds,
            reward_shift=dice.pick(0.0, -0.3, -0.5, -1.0) * holds,
            changes=changes,
        )


@inlined
def start_cart(cart: Record, world: np.ndarray) -> None:
    begin_episode(cart)
    cart.x, cart.velocity = uniform(cart, -0.05, 0.05), uniform(cart, -0.05, 0.05)
    cart.angle, cart.spin = uniform(cart, -0.05, 0.05), uniform(cart, -0.05, 0.05)


@inlined
def step_cart(cart: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    """The equations of Barto, Sutton and Anderson (1983), without friction, for a unit mass."""
    sine, cosine = sine_cosine(cart.angle)
    push = cart.force if action != cart.changed else -cart.force
    shove = push + cart.pole_share * cart.length * cart.spin * cart.spin * sine
    turn = (9.8 * sine - cosine * shove) / (
        cart.length * (4 / 3 - cart.pole_share * cosine * cosine)
    )
    cart.x, cart.angle = cart.x + 0.02 * cart.velocity, cart.angle + 0.02 * cart.spin
    cart.velocity += 0.02 * (shove - cart.pole_share * cart.length * turn * cosine)
    cart.spin += 0.02 * turn
    fallen = abs(cart.x) > TRACK or abs(cart.angle) > TILT
    return disturbed(cart, cart.step_reward + cart.fall_reward * fallen), fallen


@inlined
def observe_cart(cart: Record) -> tuple[float, float, float, float]:
    return (
        clip(cart.x, -TRACK, TRACK),
        clip(cart.velocity, -3.0, 3.0),
        clip(cart.angle, -TILT, TILT),
        clip(cart.spin, -3.5, 3.5),
    )


class RandomCartPole(GeneratedEnv):
    """A cart-pole with another motor and pole. A change reverses the controls."""

    def __init__(self, seed: int, changes: bool = False) -> None:
        dice = Dice(seed)
        paid = dice.chance(0.7)
        state = dict.fromkeys(("x", "velocity", "angle", "spin"), 0.0) | {
            "force": dice.scale(5, 14),
            "length": dice.scale(0.3, 1.0),
            "pole_share": dice.between(0.05, 0.3),
            "step_reward": float(paid),
            "fall_reward": -dice.pick(0.0, 0.0, 10.0) if paid else -1.0,
        }
        max_steps = dice.count(150, 400)
        super().__init__(
            Dynamics(start_cart, step_cart, observe_cart),
            state,
            box([-TRACK, -3, -TILT, -3.5], [TRACK, 3, TILT, 3.5]),
            2,
            Protocol(int(dice.scale(14_000, 30_000)) // max_steps, max_steps),
            costly=False,
            tiles=dice.count(4, 8),
            changes=changes,
        )
