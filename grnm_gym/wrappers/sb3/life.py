"""What a modulator has gathered on one SB3 model. The model keeps it, and saves it."""

import functools
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any

from grnm_gym.grn.driver import Driver
from grnm_gym.wrappers.hyperparameters import Wire, Wiring
from grnm_gym.wrappers.sb3 import knobs


class Life:
    """One call of `learn`. The callback passes on SB3's events, in the order of these methods.

    Attributes:
        modulation: The values last written, under SB3's names.
        knobs: Where the model keeps each setting.
    """

    driver: Driver

    def __init__(self, model: Any, wiring: Wiring, wires: Mapping[str, Wire]) -> None:
        self.model, self.wires, self._custom = model, wires, wiring.custom
        self.knobs = knobs.knobs_of(model, wiring.per_update)
        self.modulation: dict[str, float] = {}

    def begin(self, hooks: ExitStack) -> None:
        """Prepare the model. `hooks` is closed when the call ends."""

    def on_step(self, scope: dict[str, Any]) -> None:
        """See a step, among the other callbacks."""

    def after_step(self) -> None:
        """Write what SB3 reads during a rollout, now that the other callbacks are done."""

    def after_rollout(self) -> None:
        """See a whole rollout, before the other callbacks do."""

    def before_training(self) -> dict[str, float]:
        """Put every output in force, and return the multiples among them."""
        raise NotImplementedError

    def after_training(self) -> bool:
        """Say whether there is a new row for the history."""
        raise NotImplementedError

    def after_report(self) -> None:
        """Go on, now that the row has been made."""

    def end(self) -> None:
        """Note where the call ended."""

    def state(self) -> dict[str, Any]:
        """All that outlasts a call, in Python's and NumPy's types alone."""
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        """Be saved as a plain dict, so that the model loads without this package."""
        return dict, (self.state(),)

    def value(self, wire: Wire, own: float) -> float:
        """What a setting is to be, given the model's own value."""
        raise NotImplementedError

    def multiple(self, wire: Wire, value: float, own: float) -> float:
        """What a relative output is reported as."""
        raise NotImplementedError

    def write(self, names: Iterable[str]) -> dict[str, float]:
        """Put these outputs in force, and return the multiples among them."""
        multiples = {}
        for name in names:
            wire = self.wires[name]
            value, own = knobs.write(self.model, name, functools.partial(self.value, wire))
            self.modulation[name] = value
            if wire.relative:
                multiples[f"{name}_multiple"] = self.multiple(wire, value, own)
        return multiples

    def supply_custom(self) -> None:
        """Give the network the user's own signals."""
        for name, function in self._custom.items():
            self.driver.supply(name, function(self.model))
