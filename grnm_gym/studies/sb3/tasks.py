"""Generated problems for neural learners: a control task, and someone's settings for it."""

from math import pi
from typing import Any, NamedTuple

from grnm_gym.agents.neural.algorithms import A2C, DQN, PPO
from grnm_gym.envs.families import bodies
from grnm_gym.envs.families.base import Dice
from grnm_gym.envs.families.control import ControlEnv
from grnm_gym.wrappers.rollout_signals import DEFAULTS

LEARNERS: dict[str, Any] = {"PPO": PPO, "A2C": A2C, "DQN": DQN}
Draw = tuple[dict[str, Any], int]  # a body's fields, and the length of its episodes


def _masses(dice: Dice) -> Draw:
    falls = dice.chance(0.5)
    fields = {"kind": bodies.MASSES, "joints": dice.pick(1, 2, 2, 4, 6), "falls": falls}
    fields |= {"power": dice.scale(4, 12), "gravity": dice.between(0, 3), "scatter": 1.0}
    fields |= {"coupling": dice.between(-1, 1), "damping": dice.scale(0.05, 1)}
    fields |= {"gusts": dice.scale(0.5, 6), "effort": dice.scale(0.01, 0.3), "wage": 1.0 * falls}
    return fields | {"shaping": dice.pick(0.0, 0.2) if falls else 1.0}, dice.count(100, 1000)


def _pendulum(dice: Dice) -> Draw:
    gravity, shaped = dice.scale(6, 18), dice.chance(0.7)
    fields = {"kind": bodies.PENDULUM, "gravity": gravity, "power": gravity * dice.scale(0.25, 0.7)}
    fields |= {
        "first_angle": pi,
        "scatter": dice.pick(0.3, pi, pi),
        "damping": dice.between(0, 0.1),
    }
    fields |= {"shaping": 1.0 * shaped, "bonus": 1.0 - shaped, "effort": dice.scale(0.001, 0.02)}
    return fields, dice.count(120, 400)


def _cart_pole(dice: Dice) -> Draw:
    fields = {"kind": bodies.CART_POLE, "gravity": dice.scale(4, 16), "power": dice.scale(4, 12)}
    fields |= {"gusts": dice.pick(0.0, dice.scale(0.5, 4)), "damping": dice.between(0, 0.1)}
    if dice.chance(0.35):
        return fields | {"first_angle": pi, "scatter": 0.3, "shaping": 1.0}, dice.count(150, 500)
    fields |= {"falls": True, "size": dice.between(0.2, 0.6), "scatter": 0.05, "wage": 1.0}
    return fields, dice.count(200, 1000)


def _car(dice: Dice) -> Draw:
    gravity = dice.scale(0.6, 2)
    fields = {"kind": bodies.CAR, "gravity": gravity, "power": gravity * dice.scale(0.4, 0.9)}
    fields |= {"size": dice.between(0.7, 0.95), "scatter": 0.1, "damping": dice.between(0, 0.1)}
    pay = dice.pick({"wage": -1.0}, {"wage": -1.0}, {"bonus": 100.0, "effort": 0.05})
    return fields | pay, dice.count(200, 1000)


def _lander(dice: Dice) -> Draw:
    gravity = dice.scale(0.15, 0.5)
    fields = {"kind": bodies.LANDER, "joints": 2, "gravity": gravity, "scatter": 0.6}
    fields |= {"power": gravity * dice.between(2, 3), "coupling": dice.scale(0.7, 3)}
    fields |= {"size": dice.between(0.4, 0.8), "shaping": 100.0, "bonus": dice.scale(50, 200)}
    fields |= {"effort": dice.scale(0.1, 0.8), "gusts": dice.scale(0.05, 0.6), "damping": 0.05}
    return fields, dice.count(400, 1000)


def _arm(dice: Dice) -> Draw:
    fields = {"kind": bodies.ARM, "joints": 2, "power": dice.scale(8, 40), "scatter": 0.5}
    fields |= {"damping": dice.scale(1, 5), "coupling": dice.between(0, 0.5), "size": 0.25}
    pay = dice.pick({"shaping": 1.0}, {"shaping": 1.0}, {"shaping": 1.0, "bonus": 1.0})
    return fields | pay | {"effort": dice.scale(0.02, 2)}, dice.count(40, 150)


def _crawler(dice: Dice) -> Draw:
    falls = dice.chance(0.5)
    fields = {"kind": bodies.CRAWLER, "joints": dice.pick(2, 4, 6, 6), "falls": falls}
    fields |= {"power": dice.scale(15, 60), "gravity": dice.scale(3, 30), "scatter": 0.1}
    fields |= {
        "damping": dice.scale(2, 8),
        "coupling": dice.scale(2, 8),
        "gusts": dice.scale(0.3, 3),
    }
    fields |= {"size": dice.scale(2, 50), "shaping": 1.0, "effort": dice.scale(0.01, 0.6)}
    return fields | {"wage": falls * dice.scale(0.5, 3)}, dice.count(400, 1000)


KINDS = (_masses, _pendulum, _cart_pole, _car, _lander, _arm, _crawler, _crawler)


class Problem(NamedTuple):
    """A task, a learner's arguments for it, and a budget of steps."""

    algorithm: str
    kind: str
    fields: dict[str, Any]
    discrete: bool
    max_steps: int
    settings: dict[str, Any]
    steps: int
    seed: int

    def learner(self) -> Any:
        """A new learner, on a new env."""
        env = ControlEnv(self.fields, self.discrete, self.max_steps)
        return LEARNERS[self.algorithm](env, self.seed, **self.settings)


def problem(algorithm: str, seed: int, kind: int) -> Problem:
    """The problem of this seed, on the body that is `kind` places round the list of them."""
    dice, draw = Dice(seed), KINDS[kind % len(KINDS)]
    fields, max_steps = draw(dice)
    if dice.chance(0.2):
        fields |= dice.pick({"lag": dice.scale(5, 100)}, {"payday": dice.count(4, 40)})
    fields["unit"] = dice.pick(1.0, dice.scale(0.01, 100))
    discrete = algorithm == "DQN" or dice.chance(0.45 if fields.get("joints", 1) <= 2 else 0.1)
    settings = _SETTINGS[algorithm](dice, tuned=dice.chance(0.25))
    error = dice.pick(1.0, dice.scale(0.1, 10))
    rate = settings.get("learning_rate", DEFAULTS[LEARNERS[algorithm].update_rule]["learning_rate"])
    settings["learning_rate"] = rate * error
    steps = dice.count(20_000, 60_000 if algorithm == "DQN" else 130_000)
    if dice.chance(0.04):
        steps = dice.count(100_000, 300_000) if algorithm == "DQN" else dice.count(200_000, 10**6)
    name = draw.__name__.strip("_")
    return Problem(algorithm, name, fields, discrete, max_steps, settings, steps, seed)


def _for_a2c(dice: Dice, tuned: bool) -> dict[str, Any]:
    settings = {"n_envs": dice.pick(1, 1, 4, 8, 16), "normalize": dice.chance(0.6)}
    if tuned:
        settings["gamma"] = dice.pick(0.99, 0.99, 0.95, 0.98, 0.995, 0.999)
        settings["gae_lambda"] = dice.pick(0.8, 0.9, 0.95, 0.98, 1.0)
        settings["ent_coef"] = dice.pick(0.0, 0.0, 0.01)
        settings["n_steps"] = dice.count(5, 32)
    return settings


def _for_ppo(dice: Dice, tuned: bool) -> dict[str, Any]:
    settings = _for_a2c(dice, tuned)
    if tuned:
        settings["n_steps"] = 2 ** dice.pick(8, 9, 10, 11, 12) // settings["n_envs"]
        settings["batch_size"] = dice.pick(32, 64, 128, 256)
        settings["n_epochs"] = dice.pick(4, 5, 10)
        settings["clip_range"] = dice.pick(0.1, 0.2, 0.2, 0.3)
    return settings


def _for_dqn(dice: Dice, tuned: bool) -> dict[str, Any]:
    settings = {"n_envs": dice.pick(1, 1, 1, 4), "normalize": dice.chance(0.4)}
    if tuned:
        settings["train_freq"] = dice.pick(4, 16, 64)
        settings["gradient_steps"] = settings["train_freq"] // dice.pick(2, 4)
        settings["target_update_interval"] = dice.count(10, 1000)
        settings["learning_rate"] = dice.scale(3e-4, 2e-3)
        settings["exploration_fraction"] = dice.between(0.1, 0.3)
    return settings


_SETTINGS = {"PPO": _for_ppo, "A2C": _for_a2c, "DQN": _for_dqn}
