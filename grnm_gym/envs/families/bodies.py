"""The physics of the control family: seven kinds of body, on one record.

Each moves by one tick under `control`, and returns its reward and whether it has terminated. All
that a learner sees is in `position` and `velocity`; an angle is shown as its cosine and sine.
"""

from math import pi, sqrt

from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import uniform
from grnm_gym.compiled.trig import clip, sine_cosine, wrap_angle

MASSES, PENDULUM, CART_POLE, CAR, LANDER, ARM, CRAWLER = range(7)
SLOTS, TICK = 8, 0.05
_PITCH, _SPEED = 6, 7  # a crawler's slots, after those of its joints


@inlined
def _gust(body: Record) -> float:
    return uniform(body, -body.gusts, body.gusts)


@inlined
def _push(body: Record, slot: int, force: float) -> None:
    body.velocity[slot] += TICK * (force - body.damping * body.velocity[slot] + _gust(body))
    body.position[slot] += TICK * body.velocity[slot]


@inlined
def _hits_wall(body: Record, slot: int, wall: float) -> bool:
    hit = abs(body.position[slot]) > wall
    if hit:
        body.position[slot], body.velocity[slot] = clip(body.position[slot], -wall, wall), 0.0
    return hit


@inlined
def _turn(body: Record, joint: int, torque: float) -> None:
    speed = body.velocity[joint] + TICK * (torque - body.damping * body.velocity[joint])
    body.velocity[joint] = clip(speed + TICK * _gust(body), -8.0, 8.0)
    body.angle[joint] = wrap_angle(body.angle[joint] + TICK * body.velocity[joint])
    body.position[2 * joint], body.position[2 * joint + 1] = sine_cosine(body.angle[joint])


@inlined
def _masses(body: Record) -> tuple[float, bool]:
    """A ring of coupled masses, each to be kept at the middle."""
    cost, fallen = 0.0, False
    for mass in range(body.joints):
        other = (mass + 1) % body.joints
        drive = body.power * (body.control[mass] + 0.4 * body.coupling * body.control[other])
        drift = body.gravity * body.position[mass] + body.coupling * body.position[other]
        _push(body, mass, drive + drift)
        fallen |= _hits_wall(body, mass, 2.0)
        cost += body.position[mass] ** 2 / body.joints
    return -body.shaping * cost, fallen and body.falls != 0


@inlined
def _pendulum(body: Record) -> tuple[float, bool]:
    """To be swung up. Without shaping it pays only near the top."""
    _turn(body, 0, body.gravity * body.position[0] + body.power * body.control[0])
    cost = body.angle[0] ** 2 + 0.1 * body.velocity[0] ** 2
    return body.bonus * (abs(body.angle[0]) < 0.6) - body.shaping * cost, False


@inlined
def _cart_pole(body: Record) -> tuple[float, bool]:
    """A pole to be balanced or, if it cannot fall, swung up."""
    force, cosine = body.power * body.control[0], body.position[1]
    _turn(body, 0, body.gravity * body.position[0] - 1.5 * force * cosine)
    _push(body, 2, force)
    fallen = _hits_wall(body, 2, 2.4) or abs(body.angle[0]) > body.size
    return body.shaping * (cosine - 0.1 * body.position[2] ** 2), fallen and body.falls != 0


@inlined
def _car(body: Record) -> tuple[float, bool]:
    """Too weak to drive straight out of its valley."""
    slope, _ = sine_cosine(pi * body.position[0])
    _push(body, 0, body.power * body.control[0] - body.gravity * slope)
    arrived = body.position[0] > body.size
    _hits_wall(body, 0, 1.0)
    return body.bonus * arrived + body.shaping * abs(body.velocity[0]), arrived


@inlined
def _distress(body: Record) -> float:
    far = sqrt(body.position[0] ** 2 + body.position[1] ** 2)
    return far + sqrt(body.velocity[0] ** 2 + body.velocity[1] ** 2) + abs(body.position[2])


@inlined
def _lander(body: Record) -> tuple[float, bool]:
    """To come down slowly and upright on a pad. Hovering is a trap on the way."""
    before, thrust = _distress(body), body.power * max(body.control[0], 0.0)
    sine, cosine = sine_cosine(body.position[2])
    _push(body, 0, -thrust * sine)
    _push(body, 1, thrust * cosine - body.gravity)
    _push(body, 2, body.coupling * body.control[1])
    lost = max(abs(body.position[0]), abs(body.position[1] - 1), abs(body.position[2])) > 1.5
    down, after = body.position[1] <= 0, _distress(body)
    ending = body.bonus * (1 if down and after < body.size else -1) if down or lost else 0.0
    return body.shaping * (before - after) + ending, down or lost


@inlined
def _arm(body: Record) -> tuple[float, bool]:
    """Two links, whose tip is to reach the target in slots 4 and 5."""
    _turn(body, 0, body.power * body.control[0])
    _turn(body, 1, body.power * (body.control[1] - body.coupling * body.control[0]))
    sine, cosine = sine_cosine(wrap_angle(body.angle[0] + body.angle[1]))
    body.position[6] = 0.5 * (body.position[1] + cosine) - body.position[4]
    body.position[7] = 0.5 * (body.position[0] + sine) - body.position[5]
    distance = sqrt(body.position[6] ** 2 + body.position[7] ** 2)
    return body.bonus * (distance < body.size) - body.shaping * distance, False


@inlined
def _crawler(body: Record) -> tuple[float, bool]:
    """A wave down its joints drives it on. If it can fall, the same moves tip it over."""
    for joint in range(body.joints):
        _push(body, joint, body.power * body.control[joint] - body.gravity * body.position[joint])
        _hits_wall(body, joint, 1.0)
    thrust = 0.0
    for joint in range(1, body.joints):
        thrust += body.position[joint - 1] * body.velocity[joint] / body.joints
        thrust -= body.position[joint] * body.velocity[joint - 1] / body.joints
    fallen = False
    if body.falls:
        tipping = body.coupling * (body.position[_PITCH] + body.control[0] - body.control[1] / 2)
        _push(body, _PITCH, tipping + body.damping * body.velocity[_PITCH] / 2)
        thrust += 3 * body.position[_PITCH]  # a lunge is the quick way to some reward
        fallen = abs(body.position[_PITCH]) > 0.5
    body.velocity[_SPEED] += (thrust - body.velocity[_SPEED]) / body.size
    return body.shaping * body.velocity[_SPEED], fallen


@inlined
def place(body: Record) -> None:
    """Put a body at the start of an episode."""
    for slot in range(SLOTS):
        body.position[slot] = body.velocity[slot] = 0.0
    for joint in range(2):
        body.angle[joint] = wrap_angle(body.first_angle + uniform(body, -1, 1) * body.scatter)
    if body.kind == PENDULUM or body.kind == CART_POLE or body.kind == ARM:
        for joint in range(body.joints):
            _turn(body, joint, 0.0)
    else:
        for slot in range(body.joints):
            body.position[slot] = uniform(body, -body.scatter, body.scatter)
    if body.kind == LANDER:
        body.position[1] = 1.4
    elif body.kind == ARM:
        body.position[4], body.position[5] = uniform(body, -0.7, 0.7), uniform(body, -0.7, 0.7)


@inlined
def move(body: Record) -> tuple[float, bool]:
    """One tick of whichever kind of body this is."""
    if body.kind == MASSES:
        return _masses(body)
    if body.kind == PENDULUM:
        return _pendulum(body)
    if body.kind == CART_POLE:
        return _cart_pole(body)
    if body.kind == CAR:
        return _car(body)
    if body.kind == LANDER:
        return _lander(body)
    return _arm(body) if body.kind == ARM else _crawler(body)
