"""The genome: the proteins and the two constants that define a network."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from grnm_gym import checks

TAG_RANGE = 32  # the paper's p
MAX_TAG = TAG_RANGE - 1

Protein = tuple[float, float, float]


@dataclass(frozen=True, init=False)
class Genome:
    """A gene regulatory network's genes. Immutable and hashable.

    Each protein is `(tag, enhancer, inhibitor)`, all between 0 and 31. The paper uses whole
    numbers; fractions are allowed, and let evolution take small steps.

    Args:
        inputs: One protein per signal. They regulate, and are set from outside.
        outputs: Proteins that are regulated and regulate nothing. The first is the normaliser.
        regulators: Proteins that regulate and are regulated.
        beta: How sharply affinity falls with the distance between tags.
        delta: How fast concentrations move.
    """

    inputs: tuple[Protein, ...]
    outputs: tuple[Protein, ...]
    regulators: tuple[Protein, ...]
    beta: float
    delta: float

    def __init__(
        self,
        inputs: Iterable[Sequence[float]],
        outputs: Iterable[Sequence[float]],
        regulators: Iterable[Sequence[float]] = (),
        beta: float = 1.0,
        delta: float = 1.0,
    ) -> None:
        groups = {"inputs": list(inputs), "outputs": list(outputs), "regulators": list(regulators)}
        checks.whole("the number of inputs", len(groups["inputs"]))
        checks.whole("the number of outputs", len(groups["outputs"]))
        size = sum(map(len, groups.values()))
        checks.whole("the number of proteins", size, high=checks.MAX_PROTEINS)
        for kind, proteins in groups.items():
            object.__setattr__(self, kind, tuple([_protein(kind, each) for each in proteins]))
        object.__setattr__(self, "beta", checks.real("beta", beta, low=0))
        object.__setattr__(self, "delta", checks.positive("delta", delta))

    @property
    def proteins(self) -> tuple[Protein, ...]:
        """All proteins: inputs, then outputs, then regulators."""
        return self.inputs + self.outputs + self.regulators

    def __len__(self) -> int:
        return len(self.inputs) + len(self.outputs) + len(self.regulators)


def _protein(kind: str, genes: Sequence[float]) -> Protein:
    try:
        tag, enhancer, inhibitor = genes
        if 0 <= tag <= MAX_TAG and 0 <= enhancer <= MAX_TAG and 0 <= inhibitor <= MAX_TAG:
            return float(tag), float(enhancer), float(inhibitor)
    except TypeError, ValueError:
        pass
    raise ValueError(
        f"each of the {kind} must be (tag, enhancer, inhibitor), "
        f"three numbers from 0 to {MAX_TAG}, not {genes!r}"
    )
