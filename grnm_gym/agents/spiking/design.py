"""An architecture with its evolved numbers: what is saved, shipped and turned into networks."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from grnm_gym import checks
from grnm_gym.agents.spiking import parameters
from grnm_gym.agents.spiking.architecture import (
    GROUPS,
    PRESETS,
    READOUTS,
    SIGNS,
    TARGETS,
    Architecture,
)
from grnm_gym.agents.spiking.network import FIELDS
from grnm_gym.agents.spiking.parameters import RANGES, Range
from grnm_gym.compiled.jit import aligned_zeros
from grnm_gym.files import PathLike, read_document, write_document

SHIPPED = Path(__file__).parents[2] / "pretrained" / "spiking"

FORMAT, VERSION = "spiking-design", 1
_BROOD = np.dtype(FIELDS, align=True)
_NAMED_DESIGNS = ("driven",)  # evolved under the shipped modulator "reuptake"
_SMALLEST_THRESHOLD = 1e-3


def ranges_of(architecture: Architecture, continuous: bool) -> dict[str, Range]:
    """The parameters that have an effect in this architecture, on this kind of action."""
    return (
        parameters.NEURON
        | parameters.PLASTICITY
        | (parameters.MODULATION if architecture.pathways else {})
        | (parameters.SATIETY if architecture.satiety else {})
        | (parameters.CONTINUOUS if continuous else {})
    )


def checked(name: str, value: object) -> float:
    """Return a parameter's value as a float, or raise an error that names it."""
    low = _SMALLEST_THRESHOLD if name == "threshold" else 0
    return checks.real(name, value, low, RANGES[name].limit)


@dataclass(frozen=True)
class SpikingDesign:
    """An architecture and its parameters. Each agent that is made from it is wired at random.

    Attributes:
        architecture: Its modulators and readout.
        parameters: A value for each parameter that has an effect. `output_gain` is there only if
            the design is for continuous actions; such a design can take discrete ones too.
        provenance: How it was made.
    """

    architecture: Architecture
    parameters: dict[str, float]
    provenance: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.architecture, Architecture):
            raise TypeError(f"architecture must be an Architecture, not {self.architecture!r}")
        names = ranges_of(self.architecture, self.continuous)
        for name in self.parameters.keys() - names.keys():
            checks.one_of("parameter", name, RANGES)
            lacking = "satiety" if name in parameters.SATIETY else "modulators"
            raise ValueError(f"{name} has no effect in an architecture without {lacking}")
        if missing := [name for name in names if name not in self.parameters]:
            raise ValueError(f"the parameters lack {', '.join(missing)}")
        values = {name: checked(name, self.parameters[name]) for name in names}
        object.__setattr__(self, "parameters", values)

    @property
    def continuous(self) -> bool:
        """Whether it can take continuous actions."""
        return "output_gain" in self.parameters

    def adjustable(self, continuous: bool) -> list[str]:
        """The parameters that still have an effect after birth, on this kind of action."""
        names = ranges_of(self.architecture, continuous)
        return [name for name in names if name not in parameters.AT_BIRTH]

    def changed(self, **values: float) -> SpikingDesign:
        """A copy with other values for some parameters."""
        return SpikingDesign(self.architecture, self.parameters | values) if values else self

    def rewired(self, architecture: Architecture) -> SpikingDesign:
        """A copy in another architecture. New parameters get evolution's starting values."""
        ranges = ranges_of(architecture, self.continuous)
        values = {name: self.parameters.get(name, each.start) for name, each in ranges.items()}
        return SpikingDesign(architecture, values)

    def without_plasticity(self) -> SpikingDesign:
        """A copy whose weights never change."""
        steps = [name for name in parameters.PLASTICITY if not name.endswith("decay")]
        return self.changed(**dict.fromkeys(steps, 0.0))

    def without_modulators(self) -> SpikingDesign:
        """A copy whose neurons neither secrete nor listen."""
        return self.rewired(replace(self.architecture, pathways=()))

    def broods(self, count: int) -> np.ndarray:
        """Records for `count` broods of networks that are yet to be born."""
        broods = aligned_zeros((count,), _BROOD)
        for name, value in self.parameters.items():
            broods[name] = value
        broods["readout"] = READOUTS[self.architecture.readout]
        broods["modulators"] = len(self.architecture.pathways)
        for index, pathway in enumerate(self.architecture.pathways):
            broods["secretors"][:, index] = GROUPS[pathway.secretors]
            broods["listeners"][:, index] = GROUPS[pathway.listeners]
            broods["sign"][:, index] = SIGNS[pathway.receptors]
            broods["acts_on"][:, index] = TARGETS[pathway.acts_on]
        return broods

    def save(self, path: PathLike) -> None:
        """Write it as JSON."""
        write_document(path, FORMAT, VERSION, self)

    @classmethod
    def load(cls, path: PathLike) -> SpikingDesign:
        """Read what `save` wrote."""
        return read_document(path, FORMAT, VERSION, cls)


DesignLike = SpikingDesign | Architecture | PathLike


def loaded(design: DesignLike) -> SpikingDesign | Architecture:
    """Read a design's file, or look up a name."""
    if isinstance(design, os.PathLike) or (isinstance(design, str) and design.endswith(".json")):
        return SpikingDesign.load(design)
    if isinstance(design, SpikingDesign | Architecture):
        return design
    name = checks.one_of("architecture", design, [*PRESETS, *_NAMED_DESIGNS])
    return PRESETS[name] if name in PRESETS else SpikingDesign.load(SHIPPED / f"{name}-v0.json")


def as_design(design: DesignLike, continuous: bool, **values: float) -> SpikingDesign:
    """Resolve a preset's name, an architecture, a design or its file, for one kind of action.

    An architecture takes the shipped parameters of the preset with its pathways, or of "none".
    """
    design = loaded(design)
    if isinstance(design, Architecture):
        wanted = design
        name = next((k for k, v in PRESETS.items() if v.pathways == wanted.pathways), "none")
        kind = "continuous" if continuous else "discrete"
        design = SpikingDesign.load(SHIPPED / f"{name}-{kind}-v0.json")
        design = design if design.architecture == wanted else design.rewired(wanted)
    if "output_gain" in values and not continuous:
        raise ValueError("output_gain has no effect on discrete actions")
    design = design.changed(**values)
    if continuous and not design.continuous:
        raise ValueError("this design is for discrete actions; continuous ones need an output_gain")
    return design
