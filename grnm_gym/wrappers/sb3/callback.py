"""The callback that lets a modulator drive an SB3 model's hyperparameters."""

import hashlib
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import msgspec
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.preprocessing import is_image_space

from grnm_gym import checks
from grnm_gym.grn.loading import ModulatorLike, resolve
from grnm_gym.wrappers.hyperparameters import Wire, Wiring
from grnm_gym.wrappers.sb3 import knobs
from grnm_gym.wrappers.sb3.life import Life
from grnm_gym.wrappers.sb3.step_life import StepLife
from grnm_gym.wrappers.sb3.update_life import UpdateLife

_CONTRIB = {("sb3_contrib", "MaskablePPO"), ("sb3_contrib", "RecurrentPPO")}


class NeuromodulationCallback(BaseCallback):
    """Lets a modulator drive the settings of a PPO, A2C, DQN, SAC or TD3 while it learns.

    Other callbacks, checkpoints and the code after `learn` see the model's own settings. The
    modulator's state stays with the model, across calls of `learn`, `save` and `load`.

    Args:
        modulator: A shipped name, a `.json` path, a `Modulator` or a `Fixed`. The default is for
            PPO, A2C, DQN, and sb3-contrib's MaskablePPO and RecurrentPPO.
        outputs: Which of the modulator's outputs to apply. The default is all that the model has,
            except those whose curve is "complement".
        hold: Or which to leave out, so that they keep the model's own values.
        custom_signals: For each signal of your own, a function of the model that returns a number
            in [0, 1]. It is called whenever the network steps.
        t_max: The expected length of an episode, if the modulator reads "episode_time".
        total_timesteps: The steps of all calls of `learn` together, for "budget_used". The
            default is those up to the end of the current call.
        verbose: From 1, print each row of `history`.

    Attributes:
        modulation: The values last written, under SB3's names.
        history: Rows for `pandas.DataFrame`, at most one for each update: `timesteps`, then what
            goes to SB3's logger, then the signals.
    """

    def __init__(
        self,
        modulator: ModulatorLike = "sb3",
        *,
        outputs: Iterable[str] | None = None,
        hold: Iterable[str] = (),
        custom_signals: Mapping[str, Callable[[Any], float]] | None = None,
        t_max: float | None = None,
        total_timesteps: float | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(verbose)
        self.modulator = resolve(modulator)
        self.modulation: dict[str, float] = {}
        self.history: list[dict[str, float]] = []
        self._wiring = Wiring(self.modulator, outputs, hold, custom_signals)
        if total_timesteps is not None:
            checks.positive("total_timesteps", total_timesteps)
        self._t_max, self._total = t_max, total_timesteps
        self._host: Any = None
        self._life: Life | None = None
        self._hooks = ExitStack()

    def _check_slot(self) -> None:
        # Checked often, since SB3 sets `parent` late and never starts a callback inside another.
        if self.parent is not None:
            raise ValueError(
                f"NeuromodulationCallback must see every step, so it cannot go inside "
                f"{type(self.parent).__name__}; pass both to learn() in a list"
            )

    def _init_callback(self) -> None:
        self._check_slot()
        lineage = {(c.__module__.partition(".")[0], c.__name__) for c in type(self.model).__mro__}
        contrib = self._wiring.per_update and lineage & _CONTRIB
        if not (contrib or isinstance(self.model, PPO | A2C | DQN | SAC | TD3)):
            raise TypeError(
                "expected stable_baselines3's PPO, A2C, DQN, SAC, TD3 or a subclass, "
                + "or sb3_contrib's MaskablePPO or RecurrentPPO, " * self._wiring.per_update
                + f"not {type(self.model).__module__}.{type(self.model).__name__}"
            )
        self._hooks.close()  # an exception may have left hooks, and other values
        knobs.restore(self.model)

    def _on_training_start(self) -> None:
        self._check_slot()
        model: Any = self.model
        self._life = None
        if self._host is not model:
            self._host, self.history, self.modulation = model, [], {}
        if kind := self._unfit(model):
            warnings.warn(
                f"{self.modulator.label} is not made for {kind}, so it leaves this model alone",
                stacklevel=2,
            )
            return
        life = self._life = self._take_up_life(model, self._wires(model))
        self.modulation = life.modulation
        life.begin(self._hooks)
        self._surround("on_step", then=life.after_step)
        self._surround("on_rollout_end", life.after_rollout, self._before_training)
        self._surround("on_rollout_start", self._after_training)
        self._surround("on_training_end", self._end, self._hooks.close)

    def _unfit(self, model: Any) -> str | None:
        """What the model is, if a network that steps once per update knows nothing like it."""
        if self._wiring.per_update and isinstance(model, SAC | TD3):
            return "SAC and TD3"
        if self._wiring.per_update and isinstance(model, DQN):
            spaces = getattr(model.observation_space, "spaces", {"": model.observation_space})
            return "DQN on images" if any(map(is_image_space, spaces.values())) else None
        return None

    def _surround(self, event: str, first: Any = None, then: Any = None) -> None:
        """Let every callback handle an event with the model's own settings, between two calls."""
        outermost = self.locals["callback"]
        handle = getattr(outermost, event)

        def surrounded() -> Any:
            if first:
                knobs.restore(self.model)
                first()
            knobs.restore(self.model)
            result = handle()
            if then:
                then()
            return result

        setattr(outermost, event, surrounded)
        self._hooks.callback(vars(outermost).pop, event, None)

    def _wires(self, model: Any) -> dict[str, Wire]:
        """Join the chosen outputs to the model. With none chosen, join all that it has."""
        self._wiring.check_held(model)
        has = list(knobs.knobs_of(model, self._wiring.per_update))
        scalable = self._wiring.per_update and "n_steps" in has
        return self._wiring.wires(model, has + ["reward_scale"] * scalable)

    def _take_up_life(self, model: Any, wires: dict[str, Wire]) -> Life:
        """Go on from where this modulator last was on the model, in any callback or process."""
        content = [self.modulator.to_dict(provenance=False), *wires]
        key = hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()
        lives = vars(model).setdefault("neuromodulation_lives", {})
        past = lives.get(key, {})
        for name in () if past else wires.keys() - {"reward_scale"}:
            wires[name].check_start(knobs.peak_of(model, name))
        given = (model, self._wiring, wires, past, self._total)
        lives[key] = (
            UpdateLife(*given) if self._wiring.per_update else StepLife(*given, self._t_max)
        )
        return lives[key]

    def _on_step(self) -> bool:
        self._check_slot()
        if self._life:
            self._life.on_step(self.locals)
        return True

    def _before_training(self) -> None:
        life: Any = self._life
        multiples = life.before_training()
        self._report = self.modulation | multiples
        for name, value in self._report.items():
            self.logger.record(f"neuromodulation/{name}", value)

    def _after_training(self) -> None:
        life: Any = self._life
        if life.after_training():
            row = {"timesteps": self.model.num_timesteps, **self._report, **life.driver.signals}
            self.history.append(row)
            if self.verbose:
                print(", ".join(f"{name}={value:.7g}" for name, value in row.items()))
            life.after_report()

    def _end(self) -> None:
        model: Any = self.model
        life: Any = self._life
        model.policy.set_training_mode(False)  # as at a rollout's start: no dropout in a probe
        self._after_training()
        life.end()
        if "exploration_rate" in life.wires:
            model.exploration_rate = model.exploration_schedule(model._current_progress_remaining)
