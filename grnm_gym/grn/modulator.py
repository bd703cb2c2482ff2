"""A modulator: a genome with named signals and outputs, and its JSON file."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from grnm_gym import files
from grnm_gym.grn.genome import Genome
from grnm_gym.grn.network import wire
from grnm_gym.grn.outputs import PAPER_OUTPUTS, Output, as_outputs
from grnm_gym.grn.signals import PAPER_SIGNALS
from grnm_gym.grn.sources import as_receptors, sources_of

FORMAT, VERSION = "modulator", 1


class _GenomeFile(msgspec.Struct, forbid_unknown_fields=True):
    inputs: list[tuple[float, float, float]]
    outputs: list[tuple[float, float, float]]
    regulators: list[tuple[float, float, float]]
    beta: float
    delta: float


class _OutputFile(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    low: float = 0.0
    high: float = 1.0
    curve: str = "linear"
    relative: bool = False


class _ModulatorFile(msgspec.Struct, forbid_unknown_fields=True):
    signals: list[str]
    outputs: list[_OutputFile]
    genome: _GenomeFile
    provenance: dict[str, Any] = {}


@dataclasses.dataclass(frozen=True, init=False)
class Modulator:
    """A network that reads named signals and drives named parameters. Immutable.

    Args:
        genome: One input protein per name in `signals`. A normaliser, then a protein per output.
        signals: Names, or a set of them: "paper", "scale-free" or "stream". A name that is not
            built in must be supplied where the modulator is used. A repeated name feeds several
            input proteins, and "a*b" feeds one with the product of signals.
        outputs: `Output`s, parameter names for their default ranges, or "paper" or "default".
        provenance: How it was made, as JSON values.
        name: What results call it: its shipped name, or its file's.

    Attributes:
        signals: The signals that it reads, each named once.
        receptors: The signal or product of each input protein.
    """

    genome: Genome
    signals: tuple[str, ...]
    receptors: tuple[str, ...] = dataclasses.field(repr=False)
    outputs: tuple[Output, ...]
    provenance: dict[str, Any] = dataclasses.field(compare=False, repr=False)
    name: str | None = dataclasses.field(compare=False)

    def __init__(
        self,
        genome: Genome,
        signals: str | Iterable[str] = PAPER_SIGNALS,
        outputs: str | Iterable[Output | str] = PAPER_OUTPUTS,
        provenance: Mapping[str, Any] | None = None,
        name: str | None = None,
    ) -> None:
        if not isinstance(genome, Genome):
            raise TypeError(f"expected a Genome, not {genome!r}")
        receptors, outputs = as_receptors(signals), as_outputs(outputs)
        signals = sources_of(receptors).signals
        if len(genome.inputs) != len(receptors):
            raise ValueError(
                f"the genome has {len(genome.inputs)} inputs for {len(receptors)} signals "
                f"({', '.join(signals)})"
            )
        if len(genome.outputs) != len(outputs) + 1:
            raise ValueError(
                f"the genome has {len(genome.outputs)} output proteins, and needs "
                f"{len(outputs) + 1}: a normaliser, then {', '.join(o.name for o in outputs)}"
            )
        history = files.as_json(dict(provenance)) if provenance else {}
        values = (genome, signals, receptors, outputs, history, name)
        vars(self).update(zip(self.__dataclass_fields__, values, strict=True))

    @cached_property
    def weights(self) -> np.ndarray:
        """The network's weights, as compiled code reads them."""
        return wire(self.genome, sources_of(self.receptors))

    def save(self, path: files.PathLike) -> None:
        """Write the modulator to a JSON file, atomically."""
        files.write_document(path, FORMAT, VERSION, self._body())

    def to_dict(self) -> dict[str, Any]:
        """What `save` writes, as plain JSON values."""
        return files.as_json(files.as_document(FORMAT, VERSION, self._body()))

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Modulator:
        """The inverse of `to_dict`."""
        try:
            return cls._from_file(files.parse_document(document, FORMAT, VERSION, _ModulatorFile))
        except ValueError as error:
            raise ValueError(f"this dict is not a valid {FORMAT}: {error}") from None

    @classmethod
    def load(cls, path: files.PathLike, name: str | None = None) -> Modulator:
        """Read a file that `save` wrote. A damaged one raises `ValueError` with the cause."""
        body = files.read_document(path, FORMAT, VERSION, _ModulatorFile)
        try:
            return cls._from_file(body, name or str(path))
        except ValueError as error:
            raise ValueError(f"{path} is not a valid {FORMAT} file: {error}") from None

    @classmethod
    def _from_file(cls, body: _ModulatorFile, name: str | None = None) -> Modulator:
        genome = Genome(**msgspec.structs.asdict(body.genome))
        outputs = [Output(**msgspec.structs.asdict(output)) for output in body.outputs]
        return cls(genome, body.signals, outputs, body.provenance, name)

    def _body(self) -> dict[str, Any]:
        body = {key: getattr(self, key) for key in _ModulatorFile.__struct_fields__}
        return body | {"signals": self.receptors}
