"""Networks of experts: groups of weights, each of which acts on one kind of task."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from grnm_gym.grn.loading import load
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import Output
from grnm_gym.studies.general.fitness import Loss
from grnm_gym.studies.general.tasks import Niche
from grnm_gym.studies.general.trials import Host

_LARGEST_GAIN = 10.0

type Gains = Mapping[str, Mapping[str, float]]  # by signal, and then by output


def as_matrix(gains: Gains, outputs: Sequence[str], signals: Sequence[str]) -> np.ndarray:
    """The (outputs, signals) gains, with 0 for those that are not given."""
    return np.array([[gains.get(s, {}).get(o, 0.0) for s in signals] for o in outputs])


class Lever(NamedTuple):
    """An output as the search sees it. Levels and gains are multiples of the normaliser's weight.

    Attributes:
        level: Where its protein starts.
        unit: How far a unit of the search moves that level. At 0 it is not searched.
    """

    output: Output
    level: float
    unit: float


@dataclasses.dataclass(frozen=True, eq=False)
class Expert:
    """A weight for each output and each of some signals, all multiplied by one gate.

    Attributes:
        gate: The signal, or product, that is 1 on the niche's tasks and 0 on others.
        niche: The tasks that it evolves on.
        hears: Its signals.
        spares: Further signals that it hears only until it is pruned.
        batch: Tasks in each of its generations.
        heir_of: A shipped modulator and one of its gates, whose weights it starts with.
        first: Further gains to start with.
        fixed: Outputs whose gains stay as they start.
        margin: Gains that are added to the search's answer.
    """

    gate: str
    niche: Niche
    hears: tuple[str, ...]
    spares: tuple[str, ...] = ()
    batch: int = 18
    heir_of: tuple[str, str] | None = None
    first: Gains = frozendict()
    fixed: tuple[str, ...] = ()
    margin: Gains = frozendict()

    def signals(self, pruned: bool = False) -> list[str]:
        """What it hears, without its gate."""
        return ["constant", *sorted(self.hears + (() if pruned else self.spares))]

    def inputs(self, pruned: bool = False) -> list[str]:
        """What it hears, behind its gate."""
        return [f"{self.gate}*{signal}" for signal in self.signals(pruned)]

    def first_gains(self, outputs: Sequence[str]) -> np.ndarray:
        """The (outputs, inputs) gains that it starts with, before it is pruned."""
        signals = self.signals()
        gains = as_matrix(self.first, outputs, signals)
        if self.heir_of is not None:
            parent, prefix = load(self.heir_of[0]), f"{self.heir_of[1]}*"
            inherited = parent.matrix[1:] / parent.matrix[0, 0]
            for name, column in zip(parent.inputs, inherited.T, strict=True):
                if name.startswith(prefix):
                    gains[: len(column), signals.index(name.removeprefix(prefix))] += column
        return gains


class Recipe(NamedTuple):
    """What to evolve, and how.

    Attributes:
        experts: They take turns, in this order.
        levers: The outputs.
        host: Draws the learner for each task.
        loss: What the search lowers.
        search: Settings of each expert's `MirroredES`.
        generations: How many the shipped modulator had.
        population: Likewise.
        pruned_at: The generation from which the experts do without their spares.
        replays: How many of an expert's hardest tasks come again in its next generation.
        speed: The normaliser's weight. By default the outputs follow the signals at once.
    """

    experts: tuple[Expert, ...]
    levers: tuple[Lever, ...]
    host: Host
    loss: Loss
    search: Mapping[str, Any]
    generations: int
    population: int
    pruned_at: int = 0
    replays: int = 0
    speed: float = 300.0

    def assemble(self, inputs: Sequence[str], gains: np.ndarray) -> Modulator:
        """The modulator that has these (outputs, inputs) gains."""
        rows = np.pad(gains.clip(-_LARGEST_GAIN, _LARGEST_GAIN), ((1, 0), (0, 0)))
        levels = [1.0, *(each.level for each in self.levers)]
        weights = self.speed * np.column_stack([levels, rows])
        outputs = [each.output for each in self.levers]
        return Modulator(weights=weights, signals=["constant", *inputs], outputs=outputs)
