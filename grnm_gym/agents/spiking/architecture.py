"""Who secretes and who listens: a spiking network's modulators, as data."""

from msgspec import Struct, structs

from grnm_gym import checks
from grnm_gym.agents.spiking import network
from grnm_gym.agents.spiking.network import FIRST_MIDDLE, FIRST_OUTPUT, MAX_MODULATORS, NEURONS

# Each is a range of neurons. "energy" and "water" are that resource's two inputs.
GROUPS = {
    "energy": (0, 2),
    "water": (2, FIRST_MIDDLE),
    "input": (0, FIRST_MIDDLE),
    "middle": (FIRST_MIDDLE, FIRST_OUTPUT),
    "output": (FIRST_OUTPUT, NEURONS),
}
TARGETS = {"sensitivity": network.SENSITIVITY, "probability": network.PROBABILITY}
SIGNS = {"excitatory": network.EXCITATORY, "inhibitory": network.INHIBITORY, "mixed": network.MIXED}
READOUTS = {"potential": network.POTENTIAL, "current": network.CURRENT, "spikes": network.SPIKES}


class Pathway(Struct, frozen=True, forbid_unknown_fields=True):
    """One modulator.

    Attributes:
        secretors: The neurons whose spikes raise its level: "input", "middle" or "output"; or
            "energy" or "water", for that resource's two inputs.
        listeners: The neurons that have 0 to 3 receptors for it, named likewise.
        receptors: "excitatory", "inhibitory", or "mixed" for a random sign in each neuron.
        acts_on: A listener's "sensitivity" to its input, or its "probability" of firing.
    """

    secretors: str
    listeners: str
    receptors: str = "excitatory"
    acts_on: str = "sensitivity"

    def __post_init__(self) -> None:
        checks.one_of("group of secretors", self.secretors, GROUPS)
        checks.one_of("group of listeners", self.listeners, GROUPS)
        checks.one_of("kind of receptors", self.receptors, SIGNS)
        checks.one_of("acts_on", self.acts_on, TARGETS)


class Architecture(Struct, frozen=True, forbid_unknown_fields=True):
    """What a spiking network is made of, apart from its evolved numbers.

    Attributes:
        pathways: Up to four modulators.
        readout: An output's activation is its mean "potential", input "current" or "spikes".
        satiety: Whether the satisfaction of a resource that is in surplus disturbs the network.
            The paper has no such thing; without it, agents favour one resource.
    """

    pathways: tuple[Pathway, ...] = ()
    readout: str = "potential"
    satiety: bool = True

    def __post_init__(self) -> None:
        given = self.pathways
        if not (isinstance(given, list | tuple) and all(isinstance(p, Pathway) for p in given)):
            raise TypeError(f"pathways must be a list of Pathway objects, not {given!r}")
        checks.whole("the number of pathways", len(given), 0, MAX_MODULATORS)
        checks.one_of("readout", self.readout, READOUTS)
        checks.flag("satiety", self.satiety)
        structs.force_setattr(self, "pathways", tuple(given))


PRESETS = {
    "none": Architecture(),
    "explore": Architecture(
        (Pathway("energy", "middle", "inhibitory"), Pathway("water", "middle", "inhibitory"))
    ),
    "exploit": Architecture((Pathway("middle", "output", "excitatory"),)),
}
