"""Making genomes: at random, by mutation and by aligned crossover."""

import math
from random import Random

from grnm_gym.grn.genome import MAX_TAG, Genome, Protein
from grnm_gym.optimizers.grneat.genes import (
    BETA_RANGE,
    LOG_DELTA_RANGE,
    from_vector,
    rebuild,
    to_vector,
)
from grnm_gym.optimizers.grneat.species import protein_distance

ALIGNMENT_DISTANCE = 0.15
LIVELY_BETA_RANGE = (0.05, 0.5)
STEP_RANGE = (0.01, 0.2)  # as fractions of a gene's range


def random_genome(random: Random, inputs: int, outputs: int, regulators: int) -> Genome:
    """Draw every gene uniformly, and δ on a log scale."""
    groups = [[_protein(random) for _ in range(count)] for count in (inputs, outputs, regulators)]
    return Genome(groups[0], groups[1], groups[2], _beta(random), _delta(random))


def lively_genome(random: Random, inputs: int, outputs: int, regulators: int) -> Genome:
    """Draw a genome whose inputs enhance every output more than they inhibit it.

    In a uniform draw about half of the outputs stay at zero, where no small change has any
    effect. A low β also lets every signal reach every output.
    """
    genome = random_genome(random, inputs, outputs, regulators)
    beta = random.uniform(*LIVELY_BETA_RANGE)

    def pull(site: float) -> float:
        return sum(math.exp(-beta * abs(site - protein[0])) for protein in genome.inputs)

    awake = [(tag, *sorted(sites, key=pull, reverse=True)) for tag, *sites in genome.outputs]
    return Genome(genome.inputs, awake, genome.regulators, beta, genome.delta)


def mutate(random: Random, genome: Genome, max_regulators: int) -> Genome:
    """Add a regulator, delete one or redraw one gene, with equal odds among those possible."""
    mutations = [redraw_gene]
    if len(genome.regulators) < max_regulators:
        mutations.append(add_regulator)
    if len(genome.regulators) > 1:
        mutations.append(delete_regulator)
    return random.choice(mutations)(random, genome)


def add_regulator(random: Random, genome: Genome) -> Genome:
    """Append a random regulator."""
    return rebuild(genome, [*genome.proteins, _protein(random)], genome.beta, genome.delta)


def delete_regulator(random: Random, genome: Genome) -> Genome:
    """Remove a random regulator."""
    proteins = list(genome.proteins)
    del proteins[-1 - random.randrange(len(genome.regulators))]
    return rebuild(genome, proteins, genome.beta, genome.delta)


def redraw_gene(random: Random, genome: Genome) -> Genome:
    """Give one tag, enhancer or inhibitor, or β or δ, another random value."""
    proteins, beta, delta = list(genome.proteins), genome.beta, genome.delta
    index, part = divmod(random.randrange(3 * len(proteins) + 2), 3)
    if index < len(proteins):
        genes = list(proteins[index])
        genes[part] = random.choice([tag for tag in range(MAX_TAG + 1) if tag != genes[part]])
        proteins[index] = genes[0], genes[1], genes[2]
    elif part == 0:
        beta = _beta(random)
    else:
        delta = _delta(random)
    return rebuild(genome, proteins, beta, delta)


def small_step(random: Random, genome: Genome) -> Genome:
    """Move some genes by a Gaussian step, which makes tags fractional.

    How many move, and how far, are drawn on log scales, so that coarse and fine steps are both
    tried at every stage of a search.
    """
    vector = to_vector(genome)
    size = math.exp(random.uniform(*map(math.log, STEP_RANGE)))
    for index in random.sample(range(len(vector)), round(len(vector) ** random.random())):
        vector[index] += random.gauss(0, size)
    return from_vector(vector, genome)


def crossover(random: Random, mother: Genome, father: Genome) -> Genome:
    """Mix two genomes, pairing regulators by similarity as inputs and outputs are by position."""
    pairs = list(zip(mother.inputs + mother.outputs, father.inputs + father.outputs, strict=True))
    unpaired: tuple[list[Protein], list[Protein]] = [], list(father.regulators)
    for regulator in random.sample(mother.regulators, len(mother.regulators)):
        distances = [protein_distance(regulator, other) for other in unpaired[1]]
        if distances and min(distances) < ALIGNMENT_DISTANCE:
            pairs.append((regulator, unpaired[1].pop(distances.index(min(distances)))))
        else:
            unpaired[0].append(regulator)
    donors = [random.getrandbits(1) for _ in pairs]
    proteins = [pair[donor] for pair, donor in zip(pairs, donors, strict=True)]
    proteins += unpaired[random.choice(donors)]  # in proportion to the genes each has given
    beta = random.choice((mother.beta, father.beta))
    return rebuild(mother, proteins, beta, random.choice((mother.delta, father.delta)))


def _protein(random: Random) -> Protein:
    return random.randint(0, MAX_TAG), random.randint(0, MAX_TAG), random.randint(0, MAX_TAG)


def _beta(random: Random) -> float:
    return random.uniform(*BETA_RANGE)


def _delta(random: Random) -> float:
    return math.exp(random.uniform(*LOG_DELTA_RANGE))
