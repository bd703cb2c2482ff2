"""GRNEAT (Cussat-Blanc, Harrington and Pollack, 2015): NEAT's ideas, for regulatory networks."""

import dataclasses
import itertools
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grnm_gym import checks
from grnm_gym.grn.genome import Genome
from grnm_gym.optimizers.base import best_first, ranks
from grnm_gym.optimizers.grneat import operators
from grnm_gym.optimizers.grneat.genes import GenomeOptimizer
from grnm_gym.optimizers.grneat.species import THRESHOLD_RANGE, Species, adapt_thresholds, assign

_SMOOTH = {"small_steps": 0.8, "duplicates": 0, "lively": True, "threshold": 0.3}
# How each named variant differs from the paper's `Settings`.
PRESETS: dict[str, dict[str, Any]] = {
    # Fitness is noisy, and crossover in a large pool averages out the parents' luck.
    "grneat": _SMOOTH | {"min_species": 50, "crossover": 1.0, "child_mutation": True},
    "grneat-v0": _SMOOTH,
    "paper": {},
}
_FINALISTS = 8


@dataclasses.dataclass(frozen=True)
class Settings:
    """How GRNEAT breeds. The defaults are the paper's Table 1.

    Attributes:
        duplicates: Copies of each first genome, which differ from it in one gene.
        lively: Draw first genomes whose outputs are all active, not uniformly.
        threshold: A new species' radius.
        min_species: Smaller species are dissolved.
        tournament: A parent is the best of this many members of its species.
        crossover: The share of offspring from crossover. The rest are mutants.
        child_mutation: Mutate the offspring of crossover too.
        small_steps: The share of mutants made by a Gaussian step, not by the paper's mutations.
        regulators: Regulators in a first genome.
        max_regulators: Mutation adds none beyond this.
    """

    duplicates: int = 19
    lively: bool = False
    threshold: float = 0.15
    min_species: int = 15
    tournament: int = 3
    crossover: float = 0.2
    child_mutation: bool = False
    small_steps: float = 0.0
    regulators: int = 1
    max_regulators: int = 50

    def __post_init__(self) -> None:
        checked = {
            "duplicates": checks.whole("duplicates", self.duplicates, 0),
            "lively": checks.flag("lively", self.lively),
            "threshold": checks.real("threshold", self.threshold, *THRESHOLD_RANGE),
            "min_species": checks.whole("min_species", self.min_species),
            "tournament": checks.whole("tournament", self.tournament, high=1000),
            "crossover": checks.real("crossover", self.crossover, 0, 1),
            "child_mutation": checks.flag("child_mutation", self.child_mutation),
            "small_steps": checks.real("small_steps", self.small_steps, 0, 1),
            "regulators": checks.whole("regulators", self.regulators, 0),
            "max_regulators": checks.whole("max_regulators", self.max_regulators, self.regulators),
        }
        vars(self).update(checked)


class GRNEAT(GenomeOptimizer):
    """Evolve genomes that start small, grow, and compete within species.

    Example:
        >>> optimizer = GRNEAT(inputs=3, outputs=4, population=100, seed=0)
        >>> for _ in range(10):
        ...     genomes = optimizer.ask()
        ...     optimizer.tell([-abs(genome.beta - 1) for genome in genomes])
        >>> winner = optimizer.best

    Args:
        inputs: Input proteins: one per signal.
        outputs: Output proteins: for a modulator, one per parameter and one for the normaliser.
        population: Genomes in a generation.
        seed: One seed gives one search.
        start: Begin with this genome and its mutants, not with random genomes.
        **settings: Fields of `Settings`, which the manual's page on optimizers lists.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        population: int = 500,
        seed: int = 0,
        start: Genome | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(seed)
        self.inputs, self.outputs = checks.whole("inputs", inputs), checks.whole("outputs", outputs)
        self.population = checks.whole("population", population, 2, checks.MAX_POPULATION)
        for name in settings:
            checks.one_of("setting", name, (each.name for each in dataclasses.fields(Settings)))
        self._rules = Settings(**settings)
        largest = inputs + outputs + self._rules.max_regulators
        checks.whole("inputs + outputs + max_regulators", largest, high=checks.MAX_PROTEINS)
        self._start = None if start is None else self._of_our_shape(start)
        self._elites: list[Genome] = []
        self._founded = 0
        self.species: list[Species] = []
        random = self._random()
        self._settle(random, self._first_genomes(random))

    def settings(self) -> dict[str, Any]:
        return {
            "optimizer": "grneat",
            "population": self.population,
            "seed": self.seed,
            "shape": [self.inputs, self.outputs],
            "start": None if self._start is None else self.encode(self._start),
            **dataclasses.asdict(self._rules),
            "child_mutation": self._rules.child_mutation or None,  # older checkpoints lack it
        }

    def report(self) -> dict[str, Any]:
        return {
            "species": len(self.species),
            "species_sizes": {str(each.id): len(each.members) for each in self.species},
            "proteins": sum(map(len, self._propose())) / self.population,
        }

    def finalists(self) -> list[Genome]:
        return list(self._elites[:_FINALISTS])

    def decode(self, encoded: Any) -> Genome:
        return self._of_our_shape(super().decode(encoded))

    def _propose(self) -> list[Genome]:
        return [genome for each in self.species for genome in each.members]

    def _learn(self, fitness: NDArray[np.float64]) -> None:
        random = self._random()
        sizes = [len(each.members) for each in self.species]
        by_species = np.split(fitness, np.cumsum(sizes)[:-1])
        for each, values in zip(self.species, by_species, strict=True):
            each.members = [each.members[index] for index in best_first(values)]
        order = best_first(np.array([values.max() for values in by_species]))
        self._elites = [self.species[index].members[0] for index in order]

        shares = offspring_shares(fitness, sizes)
        offspring = [
            self._child(random, each.members)
            for each, share in zip(self.species, shares, strict=True)
            for _ in range(share - 1)
        ]
        adapt_thresholds(self.species)
        self._settle(random, self._elites + offspring)

    def _random(self) -> Random:
        # A stream per generation leaves no random state to checkpoint.
        return Random(self.generation << 64 | self.seed)

    def _first_genomes(self, random: Random) -> list[Genome]:
        if self._start is not None:
            mutants = [self._mutant(random, self._start) for _ in range(self.population - 1)]
            return [self._start, *mutants]
        rules, genomes = self._rules, []
        draw = operators.lively_genome if rules.lively else operators.random_genome
        for index in range(self.population):
            if index % (rules.duplicates + 1) == 0:
                first = draw(random, self.inputs, self.outputs, rules.regulators)
                genomes.append(first)
            else:
                genomes.append(operators.redraw_gene(random, first))
        return genomes

    def _child(self, random: Random, ranked: list[Genome]) -> Genome:
        def parent() -> Genome:
            return ranked[min(random.randrange(len(ranked)) for _ in range(self._rules.tournament))]

        if random.random() < self._rules.crossover:
            child = operators.crossover(random, parent(), parent())
            return self._mutant(random, child) if self._rules.child_mutation else child
        return self._mutant(random, parent())

    def _mutant(self, random: Random, genome: Genome) -> Genome:
        if random.random() < self._rules.small_steps:
            return operators.small_step(random, genome)
        return operators.mutate(random, genome, self._rules.max_regulators)

    def _settle(self, random: Random, genomes: list[Genome]) -> None:
        """Sort a generation into species. Its first genome is the best, and is never lost."""
        representatives = [random.choice(each.members) for each in self.species]
        thresholds = [each.threshold for each in self.species]
        labels = assign(genomes, representatives, thresholds, self._rules.threshold)
        groups: list[list[Genome]] = [[] for _ in range(max(labels) + 1)]
        for genome, label in zip(genomes, labels, strict=True):
            groups[label].append(genome)

        smallest = min(self._rules.min_species, max(map(len, groups)))
        survivors = []
        for label, members in enumerate(groups):
            if len(members) < smallest:
                continue
            if label < len(self.species):
                survivors.append(dataclasses.replace(self.species[label], members=members))
            else:
                survivors.append(Species(self._founded, self._rules.threshold, members))
                self._founded += 1
        if len(groups[labels[0]]) < smallest:
            faces = [each.members[0] for each in survivors]
            (nearest,) = assign(genomes[:1], faces, [np.inf] * len(faces), np.inf)
            survivors[nearest].members.insert(0, genomes[0])

        parents = [(each, genome) for each in survivors for genome in each.members]
        for each, genome in random.choices(parents, k=self.population - len(parents)):
            each.members.append(self._mutant(random, genome))
        self.species = survivors

    def _of_our_shape(self, genome: Genome) -> Genome:
        if not isinstance(genome, Genome):
            raise TypeError(f"start must be a Genome, not {type(genome).__name__}")
        if (len(genome.inputs), len(genome.outputs)) != (self.inputs, self.outputs):
            raise ValueError(
                f"expected a genome of {self.inputs} inputs and {self.outputs} outputs, "
                f"not {len(genome.inputs)} and {len(genome.outputs)}"
            )
        return genome

    def _state(self) -> dict[str, Any]:
        return {
            "founded": self._founded,
            "elites": [self.encode(genome) for genome in self.finalists()],
            "species": [
                [each.id, each.threshold, [self.encode(genome) for genome in each.members]]
                for each in self.species
            ],
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._founded = checks.whole("founded", state["founded"])
        self._elites = [self.decode(genome) for genome in state["elites"]]
        self.species = [
            Species(
                checks.whole("a species' id", id_, 0),
                checks.real("threshold", threshold, *THRESHOLD_RANGE),
                [self.decode(genome) for genome in members],
            )
            for id_, threshold, members in state["species"]
        ]
        sizes = [len(each.members) for each in self.species]
        if sum(sizes) != self.population or 0 in sizes:
            raise ValueError(f"species of sizes {sizes} are no population of {self.population}")


def offspring_shares(fitness: NDArray[np.float64], sizes: list[int]) -> list[int]:
    """Share the population among consecutive species by the rank of their mean fitness.

    Each gets at least one place, for its best. Ranks, unlike means, can be shared out whatever
    the sign of the fitness.
    """
    finite = fitness[np.isfinite(fitness)]
    # One diverged member should not doom a species.
    bounded = np.clip(fitness, finite.min(), finite.max()) if len(finite) else np.sign(fitness)
    means = np.add.reduceat(bounded, [0, *itertools.accumulate(sizes[:-1])]) / sizes
    claims = np.cumsum(ranks(means))
    places = np.round(claims / claims[-1] * (len(fitness) - len(sizes)))
    return (np.diff(places, prepend=0).astype(int) + 1).tolist()
