"""Python's side of the compiled loop: starting a run, and answering each of its returns."""

from collections.abc import Callable
from typing import Any, Self

import gymnasium as gym
import numpy as np

from grnm_gym import checks
from grnm_gym.agents.neural import loop, stepping
from grnm_gym.agents.neural.layout import CHUNK
from grnm_gym.agents.neural.learner_base import LearnerBase, raise_if_diverged
from grnm_gym.agents.neural.state import EPISODE
from grnm_gym.compiled.jit import records


class LoopCaller(LearnerBase):
    """Runs the loop on this learner's arrays."""

    def _fitting(self, env: Any) -> Any:
        """The env that is meant, once its spaces are known to be the learner's."""
        env = self.env if env is None else env
        if env is None:
            raise ValueError("this learner was loaded without an env; give it one")
        env = gym.make(env) if isinstance(env, str) else env
        (observations, actions), ours = stepping.spaces_of(env), self.observation_space
        # The bounds of observations play no part in learning, so a related task may differ in them.
        alike = isinstance(observations, gym.spaces.Box) and isinstance(ours, gym.spaces.Box)
        if actions != self.action_space or not (
            observations.shape == ours.shape if alike else observations == ours
        ):
            raise ValueError(
                f"the learner was built for {ours} and {self.action_space}, "
                f"but this env has {observations} and {actions}"
            )
        return env

    def _start(
        self, env: Any, count: int, seed: int | None, max_steps: int | None, timed: bool
    ) -> stepping.Slots:
        env = self._fitting(env)
        if env.unwrapped is self._in_use:
            raise ValueError("the learner is in the middle of an episode on this env; use another")
        if self._envs and env.unwrapped is self._envs.core:
            self._envs = None  # `learn` cannot go on with episodes that have been reset.
        return stepping.started(env, count, seed, max_steps, timed)

    def _plan(
        self,
        learner: np.ndarray,
        steps: int | None,
        episodes: int | None,
        done: int = 0,
        **flags: bool,
    ) -> None:
        """Make a record ready for a run."""
        record = learner[0]
        record["step_budget"], record["episode_budget"] = (
            steps or loop.NEVER,
            episodes or loop.NEVER,
        )
        record["steps"], record["progress"] = done, done / record["step_budget"]
        record["phase"], record["pause_at"] = loop.BEGIN, loop.NEVER
        record["episodes"] = record["collected"] = record["logged"] = record["wanted"] = 0
        for name in ("learning", "deterministic", "whole_rollouts"):
            record[name] = flags.get(name, False)
        if record["learning"]:
            record["wanted"] = self._fixed["n_envs"] + (
                0 if self.actor_critic else record["stored"]
            )

    def _onlooker(self, deterministic: bool, episodes: int | None = None) -> np.ndarray:
        """A copy of the record, for acting without learning."""
        self.check_finite()
        learner = self._learner.copy()
        self._plan(
            learner, None, episodes, deterministic=checks.flag("deterministic", deterministic)
        )
        learner["stream"] = self._predict_stream
        return learner

    def _learn(self, running: stepping.Slots, keeping: bool, *hooks: Any) -> np.ndarray:
        self._envs, self._in_use = None, running.core
        try:
            log = self._run(self._learner, running, keeping, *hooks)
        finally:
            self._in_use = None
        self._learner["diverged"] |= not np.isfinite(self._memory[: self._layout.size]).all()
        return log

    def _run(
        self,
        learner: np.ndarray,
        running: stepping.Slots,
        keeping: bool,
        before_update: Callable[[Self], Any] | None = None,
        every: int = 1,
        between_calls: Callable[[], Any] | None = None,
    ) -> np.ndarray:
        """Call the loop until it is done. Returns the episodes that ended, if `keeping` them."""
        advance, record = loop.loop_for(self.rules), learner[0]
        log, logs = records(EPISODE, len(running.slots) + 1024), []
        next_call = every if before_update else loop.NEVER
        status = loop.RESTING
        while status != loop.DONE:
            if status == loop.BAD_NUMBER:
                raise running.complaint()
            if status == loop.PAUSED:
                for name, schedule in self.schedules.items():
                    self._set(name, schedule(self.progress_remaining))
                if before_update and record["steps"] >= next_call:
                    before_update(self)
                    next_call = self.num_timesteps + every
            else:
                if keeping:
                    logs.append(log[: record["logged"]].copy())
                record["logged"] = 0
                self._grow(int(record["wanted"]))
            record["pause_at"] = 0 if self.schedules else next_call
            given = (*self._arrays(learner), log, running.slots, *running.kernel)
            while True:
                if between_calls:
                    between_calls()
                if (status := advance(*given)) != loop.STEP_ENVS:
                    break
                running.step()
        return np.concatenate([*logs, log[: record["logged"]]])

    def _arrays(self, learner: np.ndarray) -> tuple[np.ndarray, ...]:
        return learner, self._layout.layers, self._memory, self._table, self._steps, self._order

    def _grow(self, wanted: int) -> None:
        """Make room for `wanted` stored steps. A large buffer costs nothing until it is filled."""
        if wanted > (size := len(self._steps)):
            most = self._fixed.get("buffer_size") or (self.n_steps + 1) * self.n_envs
            rows = max(wanted, CHUNK, min(max(2 * size, 4096), most))
            self._table, self._steps, self._order = (
                _lengthened(each, rows) for each in (self._table, self._steps, self._order)
            )

    def _consult(
        self, observation: Any, deterministic: bool, read: Callable[[stepping.Slots], np.ndarray]
    ) -> Any:
        """Act on one observation or a batch, and `read` something off for each."""
        given = np.asarray(observation)
        if given.dtype.kind not in "fiub":
            raise ValueError(f"the observation {observation!r} does not hold numbers")
        single = given.ndim <= len(self.observation_space.shape)
        batch, parts = given[None] if single else given, []
        checks.whole("the number of observations", len(batch))
        for first in range(0, len(batch), CHUNK):
            part, learner = batch[first : first + CHUNK], self._onlooker(deterministic)
            shown = stepping.Slots(self.observation_space, self.action_space, len(part))
            shown.show(part)
            rest = (records(EPISODE, len(part)), shown.slots, *loop.NO_KERNEL)
            if loop.loop_for(self.rules)(*self._arrays(learner), *rest) == loop.BAD_NUMBER:
                raise shown.complaint()
            raise_if_diverged(learner)
            self._predict_stream = learner["stream"].item()
            parts.append(read(shown))
        return parts[0][0] if single else np.concatenate(parts)


def _lengthened(array: np.ndarray, rows: int) -> np.ndarray:
    longer = np.zeros((rows, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
