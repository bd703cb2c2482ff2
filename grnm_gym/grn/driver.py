"""Any modulator at work, stepped from Python: from an env's steps to an agent's parameters."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from grnm_gym import checks
from grnm_gym.compiled.jit import HoldsKernels, Record, inlined, kernel, records
from grnm_gym.compiled.readings import READINGS
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.memory import apply_changes, changes
from grnm_gym.grn.response import EPISODE, MEMORY_FIELDS, Starts, new_life, respond
from grnm_gym.grn.signals import SIGNALS, needs_of, sense
from grnm_gym.grn.stream import close_episode, note_move, note_step

# The fields of a life that change. The others size and index compiled loops, so no file sets them.
_REMEMBERED = ("levels", "inputs", "values", *(field[0] for field in MEMORY_FIELDS))


class Driver(HoldsKernels):
    """The running state of a modulator, for one agent's life on one env or several.

    Args:
        modulator: What to run.
        starts: The starting values of the parameters that are driven, by output. An output that
            is a multiple is scaled by its own, and without one gives the bare multiple.
        envs: How many envs feed the agent. The network steps once for all, on their mean signals.
        t_max: The expected length of an episode, if the modulator reads "episode_time".
        readings: The record that one of our agents keeps. Other agents give `td_error` to `step`.
        foreign: Whether the agent is someone else's, whose learning rate has its own scale.

    Attributes:
        names: The outputs' names.
        supplied: The signals that are not built in, which the caller sets through `supply`.
        needs: What the built-in signals need of the agent, as flags from `compiled.readings`.
    """

    def __init__(
        self,
        modulator: BaseModulator,
        starts: Starts | None = None,
        envs: int = 1,
        t_max: float | None = None,
        readings: np.ndarray | None = None,
        foreign: bool = False,
    ) -> None:
        self.modulator, self.names = modulator, modulator.driven
        self.supplied = tuple(name for name in modulator.signals if name not in SIGNALS)
        self._slots = {name: modulator.signals.index(name) for name in self.supplied}
        self.needs = needs_of(modulator.signals)
        self._weights = modulator.packed
        self._fresh = new_life(modulator, starts or {}, t_max, foreign)
        self._decays = not (modulator.signals or modulator.constant)
        self.life = records(self._fresh.dtype)
        self.episodes = records(EPISODE, checks.whole("envs", envs, high=checks.MAX_VECTOR_ENVS))
        self._readings = records(READINGS) if readings is None else readings
        self._values = np.zeros(len(self.names))
        self.restart()

    @property
    def values(self) -> dict[str, float]:
        """The outputs as they now stand. A network has none before its first step."""
        if self.modulator.signals and self.life["steps"]:
            return dict(zip(self.names, self.life["values"][0].tolist(), strict=False))
        return self.modulator.at(int(self.life["episodes"][0]))

    @property
    def signals(self) -> dict[str, float]:
        """The signals that the last step read."""
        return dict(zip(self.modulator.signals, self.life["inputs"][0].tolist(), strict=False))

    def restart(self) -> None:
        """Begin a new life."""
        self.life[:] = self._fresh
        self.episodes[:] = 0
        self._follow_schedule()

    def state(self) -> dict[str, Any]:
        """All that this life has accumulated, as JSON values."""
        return {
            "life": changes(self.life, self._fresh, _REMEMBERED),
            "episodes": changes(self.episodes, records(EPISODE), EPISODE.names or ()),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        """Go back to what `state` gave. If it is damaged, raise and change nothing."""
        if state.keys() == {"finished", "running"}:  # a schedule's, as 0.2.0 saved it
            running = [int(each) for each in state["running"]]
            state = {"life": {"episodes": [state["finished"]]}, "episodes": {"t": running}}
        if state.keys() != {"life", "episodes"}:
            raise ValueError('a network\'s memory must hold "life" and "episodes"')
        life, episodes = self._fresh.copy(), records(EPISODE, len(self.episodes))
        apply_changes(life, state["life"], _REMEMBERED)
        apply_changes(episodes, state["episodes"], EPISODE.names or ())
        checks.real("episodes", life["episodes"][0], 0, checks.MAX_COUNT)
        self.life[:], self.episodes[:] = life, episodes
        self._follow_schedule()

    def supply(self, name: str, value: Any) -> None:
        """Set a signal that is not built in, to a value in [0, 1]. It holds until set again."""
        if name not in self._slots:
            checks.one_of("supplied signal", name, self.supplied)
        try:
            valid = math.isfinite(value) and 0 <= value <= 1
        except TypeError, ValueError:
            valid = False
        if not valid:
            raise ValueError(f"the signal {name!r} must be a number from 0 to 1, not {value!r}")
        self.life["inputs"][0, self._slots[name]] = float(value)

    def step(
        self, reward: Any, terminated: bool, truncated: bool, td_error: float | None = None
    ) -> list[float]:
        """Take one env's step, and return the outputs in the order of `names`."""
        if not math.isfinite(reward):
            raise ValueError(f"the reward must be finite, not {reward}")
        if td_error is not None and not math.isfinite(td_error):
            raise checks.DivergenceError(f"the agent has diverged: its TD error is {td_error}")
        self._step(
            self.life,
            self.episodes,
            self._readings,
            self._weights,
            self._values,
            reward,
            terminated,
            truncated,
            math.nan if td_error is None else td_error,
        )
        values = self._values.tolist()
        if self._decays and (terminated or truncated):
            self._follow_schedule()  # only now: an episode's last update uses that episode's
        return values

    def note_move(self, state: int, action: int, next_state: int) -> None:
        """Give the coming step's discrete states and action, for the signals that count them."""
        self._move(self.episodes, state, action, next_state)

    def step_many(
        self,
        rewards: Any,
        terminated: Any,
        truncated: Any,
        td_errors: Any = 0.0,
        valid: Any = True,
    ) -> list[float] | None:
        """Take a step of every env at once. Each argument is one value, or one per env.

        Rows that are not `valid`, such as those that only reset, are passed over. Returns the
        outputs in the order of `names`, or None if no row was valid.
        """
        rows = self._rows
        rows[0], rows[1], rows[2], rows[3], rows[4] = (
            rewards,
            td_errors,
            terminated,
            truncated,
            valid,
        )
        if not np.isfinite(rows).all():
            if not np.isfinite(rows[0]).all():
                raise ValueError(f"rewards must be finite, not {rewards}")
            raise checks.DivergenceError(f"the agent has diverged: its TD errors are {td_errors}")
        arrays = (self.life, self.episodes, self._readings, self._weights, self._values)
        values = self._values.tolist() if self._step_many(*arrays, rows) else None
        if self._decays:
            self._follow_schedule()
        return values

    def step_through(self, rewards: Any, terminated: Any, truncated: Any) -> list[float]:
        """As `step_many` for each row of (steps, envs) arrays, whose rewards are finite."""
        rows = np.zeros((len(rewards), 5, len(self.episodes)))
        rows[:, 0], rows[:, 2], rows[:, 3], rows[:, 4] = rewards, terminated, truncated, True
        arrays = (self.life, self.episodes, self._readings, self._weights, self._values)
        for part in (rows[:-1], rows[-1:]) if self._decays else (rows,):
            self._step_through(*arrays, part)
            values = self._values.tolist()
            if self._decays:
                self._follow_schedule()
        return values

    def end_episodes(self, which: Any = True) -> None:
        """Note a reset of these envs. An episode that was still running counts as truncated."""
        ended = np.empty(len(self.episodes), np.bool_)
        ended[:] = which
        self._end(self.life, self.episodes, ended)
        if self._decays:
            self._follow_schedule()

    def _follow_schedule(self) -> None:
        if not self.modulator.signals:
            self._values[:] = list(self.values.values())

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.zeros((5, len(self.episodes)))

    @cached_property
    def _step(self) -> Callable[..., None]:
        arrays = (self.life, self.episodes, self._readings, self._weights, self._values)
        return kernel(_modulator_step, *arrays, 0.0, True, True, 0.0)

    @cached_property
    def _step_many(self) -> Callable[..., bool]:
        arrays = (self.life, self.episodes, self._readings, self._weights, self._values)
        return kernel(_modulator_vector_step, *arrays, self._rows)

    @cached_property
    def _step_through(self) -> Callable[..., None]:
        arrays = (self.life, self.episodes, self._readings, self._weights, self._values)
        return kernel(_modulator_rollout, *arrays, self._rows[None])

    @cached_property
    def _move(self) -> Callable[..., None]:
        return kernel(_modulator_move, self.episodes, 0, 0, 0)

    @cached_property
    def _end(self) -> Callable[..., None]:
        return kernel(_modulator_reset, self.life, self.episodes, np.ones(1, np.bool_))


@inlined
def _respond_into(values: np.ndarray, life: Record, weights: np.ndarray) -> None:
    if life.signal_count:  # a schedule's values are already there
        respond(life, weights)
        for index in range(len(values)):
            values[index] = life.values[index]


def _modulator_step(
    lives: np.ndarray,
    episodes: np.ndarray,
    readings: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    reward: float,
    terminated: bool,
    truncated: bool,
    td_error: float,
) -> None:
    life, episode = lives[0], episodes[0]
    if not math.isnan(td_error):
        readings[0].td_error = td_error
    note_step(life, episode, reward)
    sense(life, episode, readings[0])
    _respond_into(values, life, weights)
    if terminated or truncated:
        close_episode(life, episode, terminated)


@inlined
def _modulator_vector_step(
    lives: np.ndarray,
    episodes: np.ndarray,
    readings: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
) -> bool:
    life, count = lives[0], 0
    rewards, td_errors, terminated, truncated, valid = rows[0], rows[1], rows[2], rows[3], rows[4]
    sums = life.raw_levels  # free until the network steps
    sums[: life.signal_count] = 0.0
    for env in range(len(episodes)):
        if valid[env]:
            count += 1
            readings[0].td_error = td_errors[env]
            note_step(life, episodes[env], rewards[env])
            sense(life, episodes[env], readings[0])
            for slot in range(life.signal_count):
                sums[slot] += life.inputs[slot]
            if terminated[env] or truncated[env]:
                close_episode(life, episodes[env], terminated[env] != 0)
    if count:
        for slot in life.slots:
            if slot >= 0:
                life.inputs[slot] = sums[slot] / count
        _respond_into(values, life, weights)
    return count > 0


def _modulator_rollout(
    lives: np.ndarray,
    episodes: np.ndarray,
    readings: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    steps: np.ndarray,
) -> None:
    for step in range(len(steps)):
        _modulator_vector_step(lives, episodes, readings, weights, values, steps[step])


def _modulator_move(episodes: np.ndarray, state: int, action: int, next_state: int) -> None:
    note_move(episodes[0], state, action, next_state)


def _modulator_reset(lives: np.ndarray, episodes: np.ndarray, ended: np.ndarray) -> None:
    for env in range(len(episodes)):
        if ended[env]:
            close_episode(lives[0], episodes[env], False)
