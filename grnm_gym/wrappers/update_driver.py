"""A network that steps once per update: from a learner's rollouts to its settings."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from grnm_gym.wrappers.hyperparameters import Wire, Wiring
from grnm_gym.wrappers.rollout_signals import DEFAULTS, RolloutSignals, replay_ratio

EVERY = 250  # DQN updates every few steps, so its network waits for at least this many
SCHEDULED = ("learning_rate", "clip_range", "exploration_rate")

_CHOSEN_HORIZON = 1.25  # how far a γ that is not SB3's default may be moved, either way
_LONGEST_ROLLOUT = 16_384  # of all envs together, unless the learner's own is longer
_SHORTEST_ROLLOUT = 16  # of each env, likewise
_MOST_REPLAY = 0.5  # gradient steps for each env step, likewise
_STEADY_INTERVAL = 1.3

Own = Mapping[str, float]  # a learner's own settings, under SB3's names


class UpdateDriver:
    """The running state of such a network, on one learner.

    Args:
        wiring: The modulator's outputs.
        wires: Those that are driven.
        update_rule: "clipped", "unclipped" or "replayed", for PPO, A2C and DQN.
        envs: How many feed the learner.
        action_space: Of one env.
        peak_rate: The highest of the learner's own learning rates.
        steps_before: How long it has learned without a modulator. If at all, its critic knows
            the rewards as they are, so their scale is left alone.

    Attributes:
        settings: The driven settings, as `respond` last gave them.
        scaling: Whether it drives the scale of rewards.
        timesteps: The steps that the learner has taken.
    """

    def __init__(
        self,
        wiring: Wiring,
        wires: Mapping[str, Wire],
        update_rule: str,
        envs: int,
        action_space: Any,
        peak_rate: float,
        steps_before: int = 0,
    ) -> None:
        self.network, self._wires, self._envs = wiring.driver(1, None), wires, envs
        self._usual = DEFAULTS[update_rule]
        self.senses = RolloutSignals(update_rule, envs, action_space)
        self._heard = [name for name in self.network.supplied if name not in wiring.custom]
        self.settings: dict[str, float] = {}
        self.timesteps, self._peak_rate = steps_before, peak_rate
        self.scaling = not steps_before and "reward_scale" in wires
        self._outputs: list[float] = []
        self._last_rollout, self._kl_unit = 0, 0.0

    def read(
        self,
        own: Own,
        rewards: Any,
        terminated: Any,
        truncated: Any,
        values: Any = 0.0,
        log_probs: Any = 0.0,
    ) -> None:
        """Take in the (steps, envs) arrays of the steps since the last call."""
        rows = np.empty((5, len(rewards), self._envs))
        rows[0], rows[1], rows[2], rows[3], rows[4] = (
            rewards,
            terminated,
            truncated,
            values,
            log_probs,
        )
        if not np.isfinite(rows[0]).all():
            raise ValueError(f"rewards must be finite, not {rows[0][~np.isfinite(rows[0])][0]}")
        np.nan_to_num(rows, False, 0, 0, 0)  # a learner may be about to diverge
        own = {**self._usual, **own}
        now, scale = own | self.settings, 0.0
        if self.scaling:
            scale = now["reward_scale"] * self.senses.return_spread
        self.senses.read(rows, own["gamma"], now["gamma"], now.get("gae_lambda", 0.0), scale)
        self._last_rollout = rows[0].size
        self.timesteps += self._last_rollout

    def note_kl(self, approx_kl: float) -> None:
        """Take in PPO's KL divergence, over the last epoch of the update that has just ended."""
        if self._kl_unit > 0 and self._last_rollout and math.isfinite(approx_kl):
            self.senses.note_kl(approx_kl / self._kl_unit, self._last_rollout)

    def respond(self, own: Own, budget: float, steps_left: float) -> dict[str, float]:
        """Step the network, and return the settings of this update and the next rollout.

        Args:
            own: The learner's own settings at this point of their schedules.
            budget: The steps of its whole training.
            steps_left: Those until it next stops, which the last rollout is fitted to.
        """
        own = {**self._usual, **own}
        # Against the peak, or the modulator would undo a decay that the user chose.
        self._peak_rate = peak = max(self._peak_rate, own["learning_rate"])
        signals = self.senses.signals(own | {"learning_rate": peak}, self.timesteps, budget)
        for name in self._heard:
            self.network.supply(name, signals[name])
        self._outputs = self.network.step(0.0, False, False)
        self.settings = {n: self._setting(wire, own, steps_left) for n, wire in self._wires.items()}
        if "clip_range" in own and peak:
            # A user who allows wider updates, or narrower, wants more divergence, or less.
            allowed = own["clip_range"] / 0.2 * min(1.0, own["target_kl"] / 0.03)
            self._kl_unit = allowed * (own | self.settings)["learning_rate"] / peak
        return self.settings

    def output(self, wire: Wire) -> float:
        """What the network last gave for this wire."""
        return self._outputs[wire.slot]

    def value(self, name: str, own: float) -> float:
        """A setting's value, which follows the learner's own schedule between responses."""
        wire = self._wires[name]
        return (
            wire.value(self._outputs[wire.slot], own) if name in SCHEDULED else self.settings[name]
        )

    def state(self) -> dict[str, Any]:
        """All that this life has gathered, in Python's types."""
        kept = {name.strip("_"): getattr(self, name) for name in _KEPT}
        return kept | {"network": self.network.state(), "senses": self.senses.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Go back to what `state` gave."""
        vars(self).update({name: copy.copy(state[name.strip("_")]) for name in _KEPT})
        self.network.restore(state["network"])
        self.senses.restore(state["senses"])

    def rollout_length(self, own: Own, steps_left: float) -> int:
        """The next rollout's length for each env: whole minibatches more or less than its own."""
        wire, envs, length = self._wires["n_steps"], self._envs, int(own["n_steps"])
        batch = int(own.get("batch_size", 1))
        unit = min(length, batch // math.gcd(batch, envs))
        wanted = wire.value(self._outputs[wire.slot], length)
        wanted = min(wanted, max(length, _LONGEST_ROLLOUT / envs))
        wanted = max(wanted, min(length, _SHORTEST_ROLLOUT))
        change = round((wanted - length) / unit)
        if change and 0 < steps_left < 1.5 * wanted * envs:  # no stub, and no overshoot
            change = math.ceil((steps_left / envs - length) / unit)
        return length + unit * max(change, 1 - length // unit)

    def _setting(self, wire: Wire, owns: Own, steps_left: float) -> float:
        output, own = self._outputs[wire.slot], owns[wire.name]
        if wire.output == "gamma_horizon":
            if own != self._usual["gamma"]:
                output = min(max(output, 1 / _CHOSEN_HORIZON), _CHOSEN_HORIZON)
            return own and _lengthened(own, output)
        if wire.output == "gae_horizon":  # that of γλ, which is finite even where λ is 1
            gamma = owns["gamma"]
            return gamma and min(1.0, _lengthened(gamma * own, output) / gamma)
        if wire.output == "added_ent_coef":
            return own + output
        if wire.output == "return_spread":
            return own * output / self.senses.return_spread if self.scaling else own
        if wire.name == "n_steps":
            return self.rollout_length(owns, steps_left)
        value = wire.value(output, own)
        if wire.name == "gradient_steps" and own > 0:
            most = max(own, own * _MOST_REPLAY / replay_ratio(owns, self._envs))
            return max(1, round(min(value, most)))
        if wire.name == "target_update_interval":
            # DQN copies when its step count divides by this, so a restless one would skip copies.
            last = self.settings.get(wire.name, 0)
            steady = last / _STEADY_INTERVAL < value < last * _STEADY_INTERVAL
            return last if steady else max(1, round(value))
        return own if wire.name == "gradient_steps" else value


_KEPT = ("settings", "timesteps", "_peak_rate", "scaling", "_outputs", "_last_rollout", "_kl_unit")


def _lengthened(discount: float, multiple: float) -> float:
    """The discount whose horizon, 1 / (1 - discount), is so many times as long."""
    return max(0.0, 1 - (1 - discount) / multiple) if multiple else 0.0
