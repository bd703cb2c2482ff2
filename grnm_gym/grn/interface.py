"""What every kind of modulator can be asked. Nothing outside this folder tells them apart."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from grnm_gym import files
from grnm_gym.grn.outputs import Output


class BaseModulator:
    """Something that sets a learner's parameters: `Modulator`, `LinearMap`, `Fixed` or `Decay`.

    A `Driver` runs any of them. One that reads signals computes its outputs from `matrix` on
    every step. One that reads none is a schedule, whose outputs `at` gives for each episode.

    Attributes:
        outputs: The parameters that it sets, with their ranges.
        signals: The signals that it reads, each named once.
        inputs: The signal, or product of signals, for each of the first columns of `matrix`.
        matrix: Its weights, with a row for each target and a column for each source.
        provenance: How it was made, as JSON values.
        name: Its shipped name, or its file's.
    """

    FORMAT: ClassVar[str]
    logistic: ClassVar[bool] = False  # whether the outputs are a logistic function of `matrix`
    constant: ClassVar[bool] = False  # whether the outputs never change

    outputs: tuple[Output, ...]
    signals: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    matrix: np.ndarray = np.zeros((0, 0))
    packed: np.ndarray = np.zeros(0)  # `matrix` as compiled code reads it
    provenance: Mapping[str, Any] = {}
    name: str | None = None

    @property
    def driven(self) -> tuple[str, ...]:
        """The names of its outputs."""
        return tuple(output.name for output in self.outputs)

    @property
    def driven_unasked(self) -> tuple[str, ...]:
        """Those that it drives unless told which. The others define what the user is after."""
        return tuple(output.name for output in self.outputs if output.curve != "complement")

    @property
    def regulators(self) -> int:
        """How many regulator proteins it has."""
        return self.matrix.shape[1] - len(self.inputs)

    @property
    def label(self) -> str:
        """What results call it."""
        return self.name or type(self).__name__

    def at(self, episode: int) -> dict[str, float]:
        """The parameters that it sets at the start of an episode, counted from 0."""
        return {}

    def multiples(self, foreign: bool) -> tuple[str, ...]:
        """The outputs that are written as multiples of their parameters' starting values.

        An "alpha" that reaches 1 is on our agents' scale, so for a `foreign` agent it is one too.
        """
        return tuple(
            output.name
            for output in self.outputs
            if output.relative
            or (foreign and self.signals and (output.name, output.high) == ("alpha", 1))
        )

    def with_matrix(self, matrix: np.ndarray) -> Self:
        """A modulator like this one, with other weights."""
        raise TypeError(f"{self.label} has no weights")

    def with_provenance(self, provenance: Mapping[str, Any]) -> Self:
        """The same modulator without a name, and with a record of how it was made."""
        return dataclasses.replace(self, provenance=provenance, name=None)  # type: ignore[type-var]

    def to_dict(self, provenance: bool = True) -> dict[str, Any]:
        """What `save` writes, as plain JSON values. It is accepted wherever a modulator is."""
        version, body = self._document()
        history = {"provenance": self.provenance} if provenance and self.signals else {}
        return files.as_json(files.as_document(self.FORMAT, version, body) | history)

    def save(self, path: files.PathLike) -> None:
        """Write it to a JSON file, atomically."""
        document = self.to_dict()
        files.write_document(path, self.FORMAT, document["version"], document)

    def _document(self) -> tuple[int, Any]:
        """The oldest version of its format that can hold it, and its body."""
        return 1, self
