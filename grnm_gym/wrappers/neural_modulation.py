"""A modulator at work on our PPO, A2C or DQN, as the callback has it work on SB3's."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import gymnasium as gym

from grnm_gym.agents.neural.agent import Life, NeuralAgent
from grnm_gym.agents.training import budget
from grnm_gym.compiled.readings import TD_ERROR
from grnm_gym.envs.catalogue import protocol_of
from grnm_gym.grn.loading import ModulatorLike, resolve
from grnm_gym.grn.signals import needs_of
from grnm_gym.wrappers.hyperparameters import DERIVED, LIMITS, Wiring
from grnm_gym.wrappers.neural_lives import StepLife, UpdateLife
from grnm_gym.wrappers.rollout_signals import DEFAULTS


class NeuralModulation:
    """Runs lives of a `PPO`, `A2C` or `DQN` whose settings a modulator drives.

    It reads the signals that `NeuromodulationCallback` does, and its outputs apply to the update
    that follows. A network that steps on every env step catches up before each update.

    Args:
        agent: The learner. It has its own settings back after each life.
        modulator: A shipped name, a `.json` path, a `Modulator`, a `Fixed` or a `Decay`.
        outputs: Which of the modulator's outputs to apply. By default all but the complements.
        hold: Or which to leave out, so that they keep the learner's own values.
        custom_signals: For each signal of your own, a function of the learner that returns a
            number in [0, 1]. It is called before each update.
        t_max: The expected length of an episode, for "episode_time". Built-in envs know theirs.

    Attributes:
        replaced: The settings that it drives without regard to the learner's own values.
    """

    def __init__(
        self,
        agent: NeuralAgent,
        modulator: ModulatorLike = "sb3",
        *,
        outputs: Iterable[str] | None = None,
        hold: Iterable[str] = (),
        custom_signals: Mapping[str, Callable[[Any], float]] | None = None,
        t_max: float | None = None,
    ) -> None:
        if not isinstance(agent, NeuralAgent):
            raise TypeError(f"expected our PPO, A2C or DQN, not {agent!r}; see Neuromodulation")
        self.agent: Any = agent
        self.modulator = resolve(modulator)
        self._wiring = wiring = Wiring(self.modulator, outputs, hold, custom_signals)
        for name in self.modulator.signals:
            if needs_of([name]) & TD_ERROR:
                raise ValueError(
                    f"the signal {name!r} needs a TD error on every step, which our "
                    f'{agent.algorithm} does not give; use a modulator such as "sb3"'
                )
        wiring.check_held(agent)
        has = DEFAULTS[agent.update_rule] if wiring.per_update else drivable(agent)
        self._wires = wiring.wires(agent, has, strict=True)
        self.replaced = {
            name
            for name, wire in self._wires.items()
            if not (wire.relative or wire.output in DERIVED)
        }
        self._scaled = False  # whether the critic has learned from rewards that this has scaled
        if t_max is None and isinstance(agent.env, gym.Env):
            t_max = getattr(protocol_of(agent.env), "t_max", None)
        self._t_max = t_max
        self._life = self._new_life(None)

    @property
    def modulation(self) -> dict[str, float]:
        """The values last written, under SB3's names."""
        return self._life.modulation

    @property
    def signals(self) -> dict[str, float]:
        """The signals that the network last read."""
        return self._life.driver.signals

    def live(
        self,
        env: Any = None,
        *,
        seed: int | None = None,
        before_update: Callable[[Any], Any] | None = None,
        **options: Any,
    ) -> Life:
        """As the learner's own `live`, with a modulator that has seen nothing yet.

        `before_update` is called once the outputs are in force.
        """
        if "every" in options:
            raise ValueError("every has no effect here: the modulator keeps its own pace")
        if isinstance(self.agent.env if env is None else env, gym.vector.VectorEnv):
            raise TypeError("a modulated learner needs a single env, and n_envs= for copies of it")
        life = self._life = self._new_life(seed)
        self._scaled = life.scaling

        def drive(agent: Any) -> None:
            life.drive()
            if before_update:
                before_update(agent)

        try:
            life.begin(budget(options.get("steps"), options.get("episodes"))[0])
            return self.agent.live(env, seed=seed, before_update=drive, every=life.every, **options)
        finally:
            life.end()

    def _new_life(self, seed: int | None) -> StepLife | UpdateLife:
        if self._wiring.per_update:
            return UpdateLife(self.agent, self._wiring, self._wires, self._scaled)
        return StepLife(self.agent, self._wiring, self._wires, self._t_max, seed or 0)


def drivable(agent: NeuralAgent) -> list[str]:
    """The hyperparameters that a modulator can drive on this learner."""
    return [name for name in LIMITS if hasattr(agent, name)]
