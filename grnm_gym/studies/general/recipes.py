"""What the shipped modulators "generic" and "blackbox" are made of."""

from __future__ import annotations

from grnm_gym.grn.outputs import SWITCH_POWER, Output
from grnm_gym.studies.general import trials
from grnm_gym.studies.general.experts import Expert, Lever, Recipe
from grnm_gym.studies.general.fitness import no_harm_loss
from grnm_gym.studies.general.recipes_v1 import LEVERS, RECIPES_V1
from grnm_gym.studies.general.tasks import ENDLESS, EPISODIC, TILES, Niche

_SEARCH = {"sigma": 0.15, "rate": 1.5, "memory": 100, "halving": 100, "pull": 0.0005}

# ---- generic

_GENERIC_LEVERS = (
    LEVERS[0]._replace(output=Output("alpha", low=0.002, curve="switch")),
    *LEVERS[1:],
    Lever(Output("bonus", curve="switch"), 0.75, 1.2 / SWITCH_POWER),
    Lever(Output("averaging", curve="switch"), 0.85, 1.2 / SWITCH_POWER),
    Lever(Output("optimism", curve="switch"), 0.62, 1.4 / SWITCH_POWER),
    # Anything less would let an offset in the rewards through.
    Lever(Output("centring", low=1.0), 1.0, 0.0),
)
_DROPPED = ("age", "drought", "experience", "lateness", "misfit")


def _heir(parent: Expert, families: tuple[str, ...], batch: int) -> Expert:
    """An expert of generic-v1, for tasks that are known to be episodic."""
    kept = ("maturity", *(signal for signal in parent.hears if signal not in _DROPPED))
    spares = tuple(signal for signal in parent.hears if signal in _DROPPED)
    niche = Niche(families, parent.niche.costly)
    return Expert(
        f"episodic*{parent.gate}", niche, kept, spares, batch, ("generic-v1", parent.gate)
    )


# None of these changes if a constant is added to every reward. Every life begins behind their
# gates, so their niches hold some episodic tasks too.
_OFFSET_FREE = ("all_equal", "horizon", "maturity", "novelty", "novelty_ahead", "stakes")
_OFFSET_FREE += ("experience", "headroom", "value_level")
_CENTRED = {"gamma": -0.15, "lam": -0.15, "bonus": 0.13, "averaging": 0.15, "optimism": 0.55}
_SEEKING = {
    "all_equal": {"alpha": 0.3, "gamma": 0.5, "lam": 0.2, "bonus": -0.15},
    "headroom": {"optimism": -0.5},
    "experience": {"optimism": -0.15},
}
_ON_TABLES = Expert(
    "continuing*tabular",
    Niche((*ENDLESS, "grid", "plain grid")),
    (*_OFFSET_FREE, "chance", "chance*maturity", "familiarity", "finishing", "untried"),
    batch=16,
    first={
        "constant": _CENTRED | {"alpha": 0.05},
        **_SEEKING,
        "chance": {"alpha": -0.33, "lam": -0.1, "averaging": 0.1},
        "finishing": {"alpha": -0.15, "averaging": -0.08, "bonus": 0.05, "optimism": 0.1},
    },
)
_ON_TILES = Expert(
    "continuing*tiled",
    Niche(TILES),
    _OFFSET_FREE,
    batch=6,
    first={
        "constant": {"optimism": 0.7, "alpha": 0.1, "bonus": -0.1, "averaging": -0.1},
        **_SEEKING,
    },
)
_PARENTS = RECIPES_V1["generic-v1"].experts
_GENERIC = (
    _ON_TABLES,
    *(_heir(parent, EPISODIC, 12) for parent in _PARENTS[:2]),
    _ON_TILES,
    *(_heir(parent, TILES, 5) for parent in _PARENTS[2:]),
)

# ---- blackbox

# In so wide a range, a multiple's logarithm is nearly linear in its protein's level.
_BLACKBOX_LEVERS = (
    Lever(Output("alpha", 1e-4, 1e4, "log", relative=True), 1.0, 0.15),
    Lever(Output("gamma", 0.5, 1.5, "complement", relative=True), 1.0, 0.4),
    Lever(Output("lam", 0.5, 1.5, "complement", relative=True), 1.0, 0.4),
    Lever(Output("epsilon", 1e-4, 1e4, "log", relative=True), 1.0, 0.25),
)
_STREAM = ("all_equal", "finishing", "horizon", "maturity", "own_epsilon", "slump")
_COUNTS = ("move_randomness", "move_randomness*move_visits", "move_visits", "state_visits")
_COUNTS += ("own_alpha",)


def _on_tables(sign: str, exploring: float) -> Expert:
    """It starts with a fast rate that falls with the visits where outcomes are random."""
    first = {
        "constant": {"alpha": 2.1, "epsilon": 0.6 + exploring},
        "own_alpha": {"alpha": -2.2},
        "own_epsilon": {"epsilon": -1.15},
        "move_randomness*move_visits": {"alpha": -0.9},
        "state_visits": {"epsilon": -0.5},
        "all_equal": {"epsilon": 2 * exploring},
    }
    niche = Niche(ENDLESS + EPISODIC, costly=sign == "costly")
    return Expert(f"countable*{sign}", niche, (*_STREAM, *_COUNTS, "payoff"), batch=16, first=first)


def _elsewhere(sign: str) -> Expert:
    """We cannot know how near such a learner's rate is to diverging, so it only gets a schedule."""
    first = {"constant": {"alpha": 0.1}, "maturity": {"alpha": -0.17, "epsilon": -0.2}}
    niche = Niche(TILES, costly=sign == "costly")
    return Expert(f"uncountable*{sign}", niche, _STREAM, batch=4, first=first, fixed=("alpha",))


_BLACKBOX = (
    _on_tables("costly", 0.0),
    _on_tables("free", 0.5),
    _elsewhere("costly"),
    _elsewhere("free"),
)

RECIPES = RECIPES_V1 | {
    "generic-v2": Recipe(
        _GENERIC, _GENERIC_LEVERS, trials.our_learners, no_harm_loss, _SEARCH, 1200, 48, replays=2
    ),
    "blackbox-v2": Recipe(
        _BLACKBOX,
        _BLACKBOX_LEVERS,
        trials.anyones_learner,
        no_harm_loss,
        _SEARCH,
        900,
        40,
        replays=2,
    ),
}
