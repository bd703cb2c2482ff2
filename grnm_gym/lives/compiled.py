"""Whole lives in compiled code: the rules that the env, the wrapper and the agent call in turn."""

import threading
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from grnm_gym.agents.linear import td, traces
from grnm_gym.agents.linear.agent import LinearAgent
from grnm_gym.agents.linear.traces import Weights
from grnm_gym.agents.training import History
from grnm_gym.compiled.jit import Record, address_of, assign, inlined, on_stack, records
from grnm_gym.compiled.linking import call_at
from grnm_gym.compiled.readings import FORESIGHT, LEVERED, LEVERS, MOVES, READINGS, TUNABLE
from grnm_gym.compiled.streams import AGENT_STREAM, ENV_STREAM, seed_stream
from grnm_gym.envs.base import CompiledEnv
from grnm_gym.envs.dynamics import Dynamics, as_observed
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.response import EPISODE, LIFE, new_life, respond
from grnm_gym.grn.signals import flags_of, needs_of, sense
from grnm_gym.grn.sources import heard_without
from grnm_gym.grn.stream import close_episode, note_move, note_step
from grnm_gym.lives.timed import Lived
from grnm_gym.lives.workers import raise_if_stopped

# The kernel returns after about this many steps, a fraction of a second, to let Ctrl-C through.
STEPS_PER_CALL = 1_000_000
_NEVER = 2**62

PLAN = np.dtype(
    [
        ("episodes", np.int64),  # of learning; any further ones are greedy tests
        ("tests", np.int64),  # how many of those
        ("steps_left", np.int64),  # of learning, in a single life that is counted in steps
        ("unfinished", np.bool_),  # whether they ran out in the middle of an episode
        ("max_steps", np.int64),
        ("modulator", np.intp),  # the address of its kernel, or 0 for a schedule
        ("keeps", np.int64),
        ("discrete", np.bool_),  # whether states and actions both are
        ("sources", np.int64, (len(TUNABLE),)),  # the output behind each parameter, or -1
        ("run", np.int64),  # where the next call goes on
        ("episode", np.int64),
    ],
    align=True,
)


class Records(NamedTuple):
    """All of a life's state but the learner's table."""

    state: np.ndarray
    learner: np.ndarray
    readings: np.ndarray
    life: np.ndarray
    episode: np.ndarray


class CompiledLives:
    """Runs lives of one of our agents on a `CompiledEnv`. Threads may share it.

    Args:
        env: A new env. It is never stepped.
        agent: A new agent, which each life starts as a copy of.
        episodes: Episodes of learning in a life, unless it is counted in steps.
        max_steps: The step cap of an episode.
        t_max: For the signal "episode_time".
        named: The parameters to drive. By default, those that a modulator drives unasked.
    """

    def __init__(
        self,
        env: CompiledEnv,
        agent: LinearAgent,
        episodes: int | None,
        max_steps: int,
        t_max: float | None,
        named: tuple[str, ...] | None = None,
    ) -> None:
        self._env, self._agent, self._t_max, self._named = env, agent, t_max, named
        self._episodes, self._max_steps = episodes or _NEVER, max_steps
        self._starts = {name: getattr(agent, name) for name in TUNABLE}
        self._fresh = Records(
            env.states, agent.learner, agent.readings, records(LIFE), records(EPISODE)
        )
        self._local = threading.local()

    def run(
        self, candidate: BaseModulator, seeds: np.ndarray, returns: np.ndarray, lengths: np.ndarray
    ) -> None:
        """Fill a row of `returns` and `lengths` per seed. A diverged life leaves its rest alone.

        Columns past the episodes of learning are greedy tests.
        """
        seeds = np.ascontiguousarray(seeds, np.uint64)
        # Taken away while in use, so that an exception cannot leave a used table behind.
        working, table = vars(self._local).pop("scratch", None) or self._new_scratch()
        plan, fresh = self._plan(candidate, seeds, returns.shape[1] - self._episodes)
        schedule = self._schedule(candidate, self._episodes)
        arguments = self._arguments(plan, fresh, working, table, candidate.packed, schedule)
        while not self._kernel(*arguments, seeds, returns, lengths):
            raise_if_stopped()
        self._local.scratch = working, table

    def prepare(self, candidate: BaseModulator) -> None:
        """Compile the loop, and raise if the candidate cannot run in it."""
        self._plan(candidate, np.zeros(0, np.uint64), 0)
        self._kernel  # noqa: B018

    def run_for(self, candidate: BaseModulator, seed: int, steps: int, tests: int) -> Lived | None:
        """One life of so many steps, and its greedy episodes. None if the learner diverged."""
        working, table = vars(self._local).pop("scratch", None) or self._new_scratch()
        returns, lengths = np.zeros((1, 0)), np.zeros((1, 0), np.int64)
        seeds = np.array([seed], np.uint64)
        plan, fresh = self._plan(candidate, seeds, tests, steps)
        while not plan["run"][0]:
            raise_if_stopped()
            if plan["episode"][0] == (room := returns.shape[1]):
                more = ((0, 0), (0, room + 256))
                returns, lengths = np.pad(returns, more), np.pad(lengths, more)
                schedule = self._schedule(candidate, returns.shape[1])
            arguments = self._arguments(plan, fresh, working, table, candidate.packed, schedule)
            self._kernel(*arguments, seeds, returns, lengths)
        self._local.scratch = working, table
        if (begun := plan["episodes"][0]) == _NEVER:
            return None
        ended = begun - plan["unfinished"][0]
        history, cut, tested = (
            History(returns[0, first:last], lengths[0, first:last])
            for first, last in ((0, ended), (ended, begun), (begun, begun + tests))
        )
        return Lived(history, History(*(each.sum(keepdims=True) for each in cut)), tested)

    def _plan(
        self, modulator: BaseModulator, seeds: Any, tests: int, steps: int = _NEVER
    ) -> tuple[np.ndarray, Records]:
        names, driven = modulator.driven, self._named or modulator.driven_unasked
        sources = [names.index(p) if p in names and p in driven else -1 for p in TUNABLE]
        # One of these two is 0 throughout, so what is only heard through it need not be read.
        silent = "tiled" if self._agent.readings["tabular"][0] else "tabular"
        heard = heard_without(modulator.inputs, silent)
        keeps, address = needs_of(heard), _step_address() if modulator.signals else 0
        if any(self._starts[name] or name in driven for name in LEVERS):
            keeps |= LEVERED
        discrete = not (self._env.observation_space.shape or self._agent.choices.levels)
        sizes = (self._episodes, tests, steps, False, self._max_steps)
        plan = np.array([(*sizes, address, keeps, discrete, sources, 0, 0)], PLAN)
        life = new_life(modulator, {name: self._starts[name] for name in driven}, self._t_max)
        life["reads"] = flags_of(heard)
        return plan, self._fresh._replace(state=self._env.first_states(seeds), life=life)

    def _schedule(self, modulator: BaseModulator, episodes: int) -> np.ndarray:
        """The parameters at the start of each of the first episodes."""
        driven = self._named or modulator.driven_unasked
        rows = map(modulator.at, range(1 if modulator.signals or modulator.constant else episodes))
        starts = self._starts.items()
        schedule = [[row.get(k, v) if k in driven else v for k, v in starts] for row in rows]
        return np.array(schedule, float)

    def _new_scratch(self) -> tuple[Records, Weights]:
        working = Records(*(records(array.dtype) for array in self._fresh))
        return working, traces.new_table(len(self._agent.table.traced) - 1)

    def _arguments(self, *varying: Any) -> tuple[Any, ...]:
        features = self._agent.features
        return self._env.world, self._agent.choices.grid, features.coder, features.shares, *varying

    @cached_property
    def _kernel(self) -> Callable[..., bool]:
        rows = np.zeros((1, 1))
        examples = self._arguments(
            np.zeros(1, PLAN), self._fresh, self._fresh, self._agent.table, rows[0], rows
        )
        results = (np.zeros(1, np.uint64), rows, rows.astype(np.int64))
        masked = self._agent.action_masks and "action_mask" in (self._env.states.dtype.names or ())
        dynamics, kinds = self._env.dynamics, (masked, bool(self._agent.choices.levels))
        loop = _lives_on(dynamics, *kinds)
        return dynamics.kernel(loop, *examples, *results, variant=str(kinds), nogil=True)


@cache
def _step_address() -> int:
    examples = (records(kind)[0] for kind in (LIFE, EPISODE, READINGS))
    return address_of(modulator_step, *examples, np.zeros(0), 0.0)


def modulator_step(
    life: Record, episode: Record, readings: Record, weights: np.ndarray, reward: float
) -> int:
    """A kernel apart from the loop, so that it is compiled once for all tasks, and only if used."""
    note_step(life, episode, reward)
    sense(life, episode, readings)
    respond(life, weights)
    return 0


@inlined
def _by_number(grid: np.ndarray, action: int) -> int:
    return action


@inlined
def _on_grid(grid: np.ndarray, action: int) -> np.ndarray:
    return grid[action]


@inlined
def _read_mask(learner: Record, state: Record) -> None:
    td.allow(learner, state.action_mask)


@inlined
def _no_mask(learner: Record, state: Record) -> None:
    pass


@inlined
def _output_or(own: float, values: np.ndarray, source: int) -> float:
    return own if source < 0 else values[np.uint64(source)]


@inlined
def _set_parameters(learner: Record, plan: Record, values: np.ndarray) -> None:
    learner.alpha = _output_or(learner.alpha, values, plan.sources[0])
    learner.gamma = _output_or(learner.gamma, values, plan.sources[1])
    learner.lam = _output_or(learner.lam, values, plan.sources[2])
    learner.epsilon = _output_or(learner.epsilon, values, plan.sources[3])
    if plan.keeps & LEVERED:
        learner.bonus = _output_or(learner.bonus, values, plan.sources[4])
        learner.averaging = _output_or(learner.averaging, values, plan.sources[5])
        learner.centring = _output_or(learner.centring, values, plan.sources[6])
        learner.optimism = _output_or(learner.optimism, values, plan.sources[7])


def _lives_on(dynamics: Dynamics, masked: bool, gridded: bool) -> Callable[..., bool]:
    mask, action_at = _read_mask if masked else _no_mask, _on_grid if gridded else _by_number
    start, step, observe = dynamics.start, dynamics.step, dynamics.observe

    def learning_loop(
        world: np.ndarray,
        grid: np.ndarray,
        coders: np.ndarray,
        shares: np.ndarray,
        plans: np.ndarray,
        fresh: Records,
        working: Records,
        table: Weights,
        weights: np.ndarray,
        schedule: np.ndarray,
        seeds: np.ndarray,
        returns: np.ndarray,
        lengths: np.ndarray,
    ) -> bool:
        """Run episodes from where the plan stands. Return whether all are done."""
        plan, coder, steps = on_stack(plans[0]), on_stack(coders[0]), 0
        life, episode = working.life[0], working.episode[0]
        while plan.run < len(seeds) and steps < STEPS_PER_CALL and plan.episode < returns.shape[1]:
            if plan.episode == 0:
                assign(working.state[0], fresh.state[plan.run % len(fresh.state)])
                assign(working.learner[0], fresh.learner[0])
                assign(working.readings[0], fresh.readings[0])
                assign(working.life[0], fresh.life[0])
                assign(working.episode[0], fresh.episode[0])
                working.learner[0].keeps = plan.keeps
                seed_stream(working.state[0], seeds[plan.run], ENV_STREAM)
                seed_stream(working.learner[0], seeds[plan.run], AGENT_STREAM)
                traces.wipe(table)
            state, learner = on_stack(working.state[0]), on_stack(working.learner[0])
            readings = on_stack(working.readings[0])
            learning = plan.episode < plan.episodes
            if not learning:
                learner.epsilon = learner.bonus = 0.0
            elif plan.episode < len(schedule):
                row = schedule[plan.episode]
                learner.alpha, learner.gamma = row[0], row[1]
                learner.lam, learner.epsilon = row[2], row[3]
                learner.bonus, learner.averaging = row[4], row[5]
                learner.centring, learner.optimism = row[6], row[7]

            start(state, world)
            mask(learner, state)
            observation = as_observed(observe(state))
            total, reward, length, action = 0.0, 0.0, 0, 0
            cap = min(plan.max_steps, plan.steps_left) if learning else plan.max_steps
            terminated = truncated = diverged = ends = False
            while True:
                if not (terminated or truncated):
                    if length == 0 or not learning:
                        action = td.act(learner, table, readings, coder, shares, observation)
                    reward, ends = step(state, action_at(grid, action), world)
                # The step before is learned from only now, while the processor waits for the env.
                if learning and length:
                    td.update(learner, table, readings, terminated, truncated)
                    diverged = not abs(readings.td_error) < td.DIVERGED
                if terminated or truncated or diverged:
                    break
                mask(learner, state)
                before, observation = observation[0], as_observed(observe(state))
                total, length = total + reward, length + 1
                terminated, truncated = ends, length >= cap
                if not learning:
                    continue
                td.look(learner, table, coder, shares, observation, terminated)
                if plan.modulator:
                    if plan.keeps & FORESIGHT:
                        td.foresee(learner, table, readings, reward, terminated)
                    if plan.keeps & MOVES and plan.discrete:
                        note_move(episode, int(before), action, int(observation[0]))
                    call_at(plan.modulator, (life, episode, readings, weights, reward))
                    _set_parameters(learner, plan, life.values)
                action = td.aim(learner, table, readings, reward, terminated)
            close_episode(life, episode, terminated)

            if diverged:
                traces.decay(learner, table, readings, 0.0)  # so that `wipe` finds every cell
            else:
                returns[plan.run, plan.episode], lengths[plan.run, plan.episode] = total, length
            assign(working.state[0], state)
            assign(working.learner[0], learner)
            assign(working.readings[0], readings)
            plan.episode += 1
            steps += length
            if learning and not diverged:
                plan.steps_left -= length
                if plan.steps_left == 0:
                    plan.episodes = plan.episode
                    plan.unfinished = not terminated and length < plan.max_steps
            if diverged or plan.episode == plan.episodes + plan.tests:
                plan.run, plan.episode = plan.run + 1, 0
        assign(plans[0], plan)
        return plan.run == len(seeds)

    return learning_loop
