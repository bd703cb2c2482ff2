"""The energy-and-water body of Parussel and Cañamero (2007)."""

import numpy as np
from gymnasium import spaces

from grnm_gym import checks
from grnm_gym.compiled.jit import Record, inlined
from grnm_gym.compiled.streams import below
from grnm_gym.envs import drawing
from grnm_gym.envs.base import CompiledEnv, box
from grnm_gym.envs.catalogue import CATALOGUE
from grnm_gym.envs.dynamics import Dynamics

# Effects 0-4 change energy by -2 to 2, effects 5-9 change water likewise, and the last is to idle.
PER_RESOURCE, EFFECTS, INACTIVE = 5, 10, 10
IDLE_COST = 2.0
START_LEVEL = 100.0
NEVER = -1


@inlined
def amount_of(effect: int) -> int:
    """How much an effect changes its resource."""
    return effect % PER_RESOURCE - 2


@inlined
def fitness(body: Record) -> float:
    """What the paper's evolution maximises."""
    return body.energy + body.water + body.age - abs(body.energy - body.water)


@inlined
def start(body: Record, world: np.ndarray) -> None:
    body.energy = body.water = START_LEVEL
    body.energy_change = body.water_change = 0.0
    body.feels_energy = body.feels_water = True
    body.age = body.fading = 0
    body.last_action = body.last_effect = INACTIVE
    for action in range(EFFECTS):
        body.effects[action], body.potency[action], body.efforts[action] = action, 1.0, 0.0
        if body.shuffle:
            other = below(body, action + 1)
            body.effects[action], body.effects[other] = body.effects[other], action


@inlined
def _swap_if_due(body: Record) -> None:
    """Give each action the opposite of its effect."""
    if body.age == body.swap_at:
        for action in range(EFFECTS):
            body.effects[action] -= 2 * amount_of(body.effects[action])


@inlined
def _digest(body: Record, energy: float, water: float) -> tuple[float, bool]:
    before = fitness(body)
    body.energy_change, body.water_change = energy, water
    body.energy += energy
    body.water += water
    body.age += 1
    _swap_if_due(body)
    return fitness(body) - before, (body.energy <= 0) | (body.water <= 0)


@inlined
def _fade(body: Record, action: int) -> None:
    """An action fades from when it is dropped until it is worth under 1; then it is restored."""
    if action != body.last_action and body.last_action != INACTIVE:
        body.fading |= 1 << body.last_action
    if body.fading:
        for other in range(EFFECTS):
            if body.fading >> other & 1:
                body.potency[other] *= body.ratio
                if abs(amount_of(body.effects[other])) * body.potency[other] < 1:
                    body.potency[other] = 1.0
                    body.fading ^= 1 << other


@inlined
def step(body: Record, action: int, world: np.ndarray) -> tuple[float, bool]:
    if 0 < body.ratio < 1:
        _fade(body, action)
    body.last_action = action
    if action == INACTIVE:
        body.last_effect = INACTIVE
        body.feels_energy = body.feels_water = True
        return _digest(body, -IDLE_COST, -IDLE_COST)
    effect = body.last_effect = body.effects[action]
    amount = amount_of(effect) * body.potency[action]
    body.feels_energy, body.feels_water = effect < PER_RESOURCE, effect >= PER_RESOURCE
    return _digest(body, amount * body.feels_energy, amount * body.feels_water)


@inlined
def step_continuous(body: Record, efforts: np.ndarray, world: np.ndarray) -> tuple[float, bool]:
    energy = water = total = 0.0
    for action in range(EFFECTS):
        effect, effort = body.effects[action], np.float64(efforts[action])
        energy += amount_of(effect) * effort * (effect < PER_RESOURCE)
        water += amount_of(effect) * effort * (effect >= PER_RESOURCE)
        total += effort
        body.efforts[action] = effort
    if total == 0:
        energy = water = -IDLE_COST
    return _digest(body, energy, water)


@inlined
def observe(body: Record) -> tuple[float, float, float, float]:
    scale = 1 / body.largest_change
    energy, water = body.energy_change * scale, body.water_change * scale
    return (
        0.5 * (1 - energy) * body.feels_energy,
        max(energy, 0.0),
        0.5 * (1 - water) * body.feels_water,
        max(water, 0.0),
    )


class Body(CompiledEnv):
    """What the three envs share: the state, the senses and the picture."""

    metadata = {"render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        env_id: str,
        continuous: bool,
        ratio: float,
        shuffle: bool,
        swap_at: int | None,
        render_mode: str | None,
    ) -> None:
        if swap_at is not None:
            swap_at = checks.whole("swap_at", swap_at, high=checks.MAX_EPISODE_STEPS)
        state = {
            "energy": START_LEVEL,
            "water": START_LEVEL,
            "age": 0,
            "energy_change": 0.0,
            "water_change": 0.0,
            "feels_energy": True,
            "feels_water": True,
            "last_action": INACTIVE,
            "last_effect": INACTIVE,
            "effects": np.arange(EFFECTS),
            "efforts": np.zeros(EFFECTS),
            "potency": np.ones(EFFECTS),
            "fading": 0,  # a bit for each action
            "ratio": checks.real("ratio", ratio, 0, 1),
            "shuffle": checks.flag("shuffle", shuffle),
            "swap_at": NEVER if swap_at is None else swap_at,
            "largest_change": 3.0 if continuous else 2.0,
        }
        super().__init__(
            Dynamics(start, step_continuous if continuous else step, observe),
            state,
            box([0.0] * 4, [1.0] * 4),
            actions=box([0.0] * EFFECTS, [1.0] * EFFECTS) if continuous else EFFECTS + 1,
            protocol=CATALOGUE[env_id].protocol,
            render_mode=render_mode,
        )

    def draw(self) -> np.ndarray:
        body = self.state
        canvas = drawing.Canvas((0, 0), (12, 7.2), size=(480, 288))
        resources = (("energy", drawing.ORANGE), ("water", drawing.BLUE))
        full = max(1200.0, body["energy"], body["water"])
        for (name, colour), y in zip(resources, (5.9, 4.8), strict=True):
            canvas.text((0.5, y), name, anchor="lm")
            canvas.rectangle((2.2, y - 0.3), (10.2, y + 0.3), drawing.FAINT)
            level = 8 * max(body[name], 0) / full
            canvas.rectangle((2.2, y - 0.3), (2.2 + level, y + 0.3), colour)
            canvas.text((11.5, y), f"{body[name]:.0f}", anchor="rm")
        discrete = isinstance(self.action_space, spaces.Discrete)
        efforts = np.arange(EFFECTS) == body["last_action"] if discrete else body["efforts"]
        for action, effect in enumerate(body["effects"]):
            x, (_, colour) = 1.05 + 1.1 * action, resources[effect // PER_RESOURCE]
            pale = drawing.blend(drawing.PAPER, colour, 0.2)
            canvas.rectangle((x - 0.45, 1.6), (x + 0.45, 3.6), pale)
            if efforts[action] > 0:
                canvas.rectangle((x - 0.45, 1.6), (x + 0.45, 1.6 + 2 * efforts[action]), colour)
            canvas.text((x, 1.2), f"{amount_of(effect) * body['potency'][action]:+.2g}")
        canvas.text((6, 0.45), f"turn {body['age']}", colour=drawing.GREY)
        return canvas.frame()


class Homeostasis(Body):
    """A body needs energy and water, and senses only what its last action did to them.

    - **Actions:** 0 to 4 change energy by -2, -1, 0, 1, 2, and 5 to 9 change water likewise, in
      an order that each reset shuffles. 10 is to be inactive, which takes 2 from both.
    - **Observation:** need and satisfaction for energy, then for water. After a change Δ, need is
      (2 - Δ) / 4 and satisfaction is max(0, Δ) / 2. A resource that the action did not address
      gives two zeros.
    - **Reward:** the change in energy + water + age - |energy - water|.
    - **Start:** 100 of each.
    - **End:** when either is used up.

    Args:
        shuffle: False keeps the actions in the order above.
        swap_at: After this many turns, every action has the opposite effect.
        render_mode: None or "rgb_array".
    """

    def __init__(
        self, shuffle: bool = True, swap_at: int | None = None, render_mode: str | None = None
    ) -> None:
        super().__init__("grnm/Homeostasis-v0", False, 1.0, shuffle, swap_at, render_mode)


class HomeostasisContinuous(Body):
    """`Homeostasis` with all ten actions at work at once.

    - **Actions:** ten efforts in [0, 1], each of which scales one action's effect. Ten zeros are
      to be inactive, which takes 2 from both resources.
    - **Observation:** need and satisfaction for energy, then for water. After a change Δ, need is
      (3 - Δ) / 6 and satisfaction is max(0, Δ) / 3.
    - **Reward:** the change in energy + water + age - |energy - water|.
    - **Start:** 100 of each.
    - **End:** when either is used up.

    Args:
        shuffle: False keeps the actions in `Homeostasis`'s order.
        swap_at: After this many turns, every action has the opposite effect.
        render_mode: None or "rgb_array".
    """

    def __init__(
        self, shuffle: bool = True, swap_at: int | None = None, render_mode: str | None = None
    ) -> None:
        super().__init__("grnm/HomeostasisContinuous-v0", True, 1.0, shuffle, swap_at, render_mode)


class UseItOrLoseIt(Body):
    """`Homeostasis` in which an action fades once it is dropped, so that sticking to one pays.

    - **Actions:** as in `Homeostasis`. From the turn on which an action is dropped, its effect is
      multiplied by `ratio` on every turn, used or not. Once under 1, it is restored in full.
    - **Observation:** as in `Homeostasis`.
    - **Reward:** the change in energy + water + age - |energy - water|.
    - **Start:** 100 of each.
    - **End:** when either is used up.

    Args:
        ratio: The share of a fading effect that a turn leaves. 0 and 1 both give `Homeostasis`.
        shuffle: False keeps the actions in `Homeostasis`'s order.
        swap_at: After this many turns, every action has the opposite effect.
        render_mode: None or "rgb_array".
    """

    def __init__(
        self,
        ratio: float = 0.9,
        shuffle: bool = True,
        swap_at: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__("grnm/UseItOrLoseIt-v0", False, ratio, shuffle, swap_at, render_mode)


HomeostasisVector = Homeostasis.vector
HomeostasisContinuousVector = HomeostasisContinuous.vector
UseItOrLoseItVector = UseItOrLoseIt.vector
