"""The paper's modulator: a network with named signals and outputs, and its JSON file."""

import dataclasses
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from grnm_gym import checks, files
from grnm_gym.grn.genome import Genome
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.network import as_matrix, pack, weights_of
from grnm_gym.grn.outputs import PAPER_OUTPUTS, Output, as_outputs
from grnm_gym.grn.signals import PAPER_SIGNALS
from grnm_gym.grn.sources import as_receptors, sources_of

VERSION = 2  # which added `weights`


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
    genome: _GenomeFile | None = None
    weights: list[list[float]] | None = None
    provenance: dict[str, Any] = {}


@dataclasses.dataclass(frozen=True, init=False)
class Modulator(BaseModulator):
    """A network that reads named signals and drives named parameters. Immutable.

    It is made either from a genome or from weights.

    Args:
        genome: One input protein per name in `signals`. A normaliser, then a protein per output.
        signals: Names, or a set of them: "paper" (the default), "scale-free" or "stream". A name
            that is not built in must be supplied where the modulator is used. A repeated name
            feeds several input proteins, and "a*b" feeds one with the product of signals.
        outputs: `Output`s, parameter names for their default ranges, or "paper" or "default".
        provenance: How it was made, as JSON values.
        name: What results call it: its shipped name, or its file's.
        weights: Instead of a genome, the update rule's δ/N · W. It has a row for the normaliser,
            each output and each regulator, and a column for each signal and each regulator.
        receptors: What `signals` defaults to. It lets `dataclasses.replace` copy a modulator.

    Attributes:
        signals: The signals that it reads, each named once.
        receptors: The signal or product of each input protein.
        inputs: Those, each named once.
        matrix: δ/N · W, however it was made, with one column for each of `inputs`.
    """

    FORMAT = "modulator"

    genome: Genome | None
    weights: tuple[tuple[float, ...], ...] | None = dataclasses.field(repr=False)
    receptors: tuple[str, ...]
    outputs: tuple[Output, ...]
    provenance: dict[str, Any] = dataclasses.field(compare=False, repr=False)
    name: str | None = dataclasses.field(compare=False)

    def __init__(
        self,
        genome: Genome | None = None,
        signals: str | Iterable[str] | None = None,
        outputs: str | Iterable[Output | str] = PAPER_OUTPUTS,
        provenance: Mapping[str, Any] | None = None,
        name: str | None = None,
        *,
        weights: ArrayLike | None = None,
        receptors: Iterable[str] = PAPER_SIGNALS,
    ) -> None:
        receptors = as_receptors(receptors if signals is None else signals)
        outputs, rows = as_outputs(outputs), None
        if weights is not None:
            if genome is not None:
                raise ValueError("a modulator is made from a genome or from weights, not both")
            rows = _checked_weights(as_matrix("weights", weights), receptors, outputs)
        elif not isinstance(genome, Genome):
            raise TypeError(f"expected a Genome, or weights=, not {genome!r}")
        elif len(genome.inputs) != len(receptors):
            raise ValueError(
                f"the genome has {len(genome.inputs)} inputs for {len(receptors)} signals "
                f"({', '.join(dict.fromkeys(receptors))})"
            )
        elif len(genome.outputs) != len(outputs) + 1:
            raise ValueError(
                f"the genome has {len(genome.outputs)} output proteins, and needs "
                f"{len(outputs) + 1}: a normaliser, then {', '.join(o.name for o in outputs)}"
            )
        history = files.as_json(dict(provenance)) if provenance else {}
        values = (genome, rows, receptors, outputs, history, name)
        vars(self).update(zip(self.__dataclass_fields__, values, strict=True))
        inputs = tuple(dict.fromkeys(receptors))
        vars(self).update(inputs=inputs, signals=sources_of(inputs).signals)

    @cached_property
    def matrix(self) -> np.ndarray:  # type: ignore[override]
        matrix = np.array(self.weights) if self.genome is None else weights_of(self.genome)
        if len(self.inputs) < len(self.receptors):
            # Proteins that hear the same thing always have the same level, so their weights add.
            pooled = np.zeros((len(self.inputs), len(matrix)))
            columns = list(map(self.inputs.index, self.receptors))
            np.add.at(pooled, columns, matrix.T[: len(columns)])
            matrix = np.hstack([pooled.T, matrix[:, len(columns) :]])
        matrix.flags.writeable = False
        return matrix

    @cached_property
    def packed(self) -> np.ndarray:  # type: ignore[override]
        return pack(self.matrix, self.regulators, sources_of(self.inputs))

    @property
    def proteins(self) -> int:
        """How many proteins it has."""
        return len(self.receptors) + len(self.matrix)

    def with_matrix(self, matrix: np.ndarray) -> Modulator:
        return Modulator(weights=matrix, signals=self.inputs, outputs=self.outputs)

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Modulator:
        """The inverse of `to_dict`."""
        try:
            return cls.parse(document)
        except ValueError as error:
            raise ValueError(f"this dict is not a valid {cls.FORMAT}: {error}") from None

    @classmethod
    def load(cls, path: files.PathLike, name: str | None = None) -> Modulator:
        """Read a file that `save` wrote. A damaged one raises `ValueError` with the cause."""
        return files.read_json(path, cls.FORMAT, lambda found: cls.parse(found, name or str(path)))

    @classmethod
    def parse(cls, document: Any, name: str | None = None) -> Modulator:
        """Check a decoded document, and make its modulator."""
        body = files.parse_document(document, cls.FORMAT, VERSION, _ModulatorFile)
        if body.genome is None and body.weights is None:
            raise ValueError("it needs a `genome` or `weights`")
        genome = None if body.genome is None else Genome(**msgspec.structs.asdict(body.genome))
        outputs = [Output(**msgspec.structs.asdict(output)) for output in body.outputs]
        return cls(genome, body.signals, outputs, body.provenance, name, weights=body.weights)

    def _document(self) -> tuple[int, Any]:
        body = {"signals": self.receptors, "outputs": self.outputs}
        if self.genome is None:
            return VERSION, body | {"weights": self.weights}
        return 1, body | {"genome": self.genome}


def _checked_weights(
    weights: np.ndarray, receptors: tuple[str, ...], outputs: tuple[Output, ...]
) -> tuple[tuple[float, ...], ...]:
    regulators = len(weights) - len(outputs) - 1
    if regulators < 0 or weights.shape[1] != len(receptors) + regulators:
        raise ValueError(
            f"weights must have {len(outputs) + 1} rows, for the normaliser and the outputs, and "
            f"{len(receptors)} columns, for the signals, with one more of each for every "
            f"regulator; their shape is {weights.shape}"
        )
    checks.whole("the number of proteins", len(receptors) + len(weights), high=checks.MAX_PROTEINS)
    return tuple(map(tuple, weights.tolist()))
