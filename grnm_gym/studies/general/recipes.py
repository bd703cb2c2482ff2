"""What the shipped modulators "generic" and "blackbox" are made of."""

from grnm_gym.grn.outputs import SWITCH_POWER, Output
from grnm_gym.studies.general import trials
from grnm_gym.studies.general.experts import Expert, Lever, Recipe
from grnm_gym.studies.general.fitness import no_harm_loss
from grnm_gym.studies.general.recipes_v1 import LEVERS, RECIPES_V1
from grnm_gym.studies.general.tasks import ENDLESS, EPISODIC, PLANES, Niche

# Without a strong pull, gains that matter little in training wander, and do harm elsewhere.
_SEARCH = {"sigma": 0.13, "rate": 1.0, "memory": 120, "halving": 150, "pull": 0.008}

# ---- generic

_GENERIC_LEVERS = (
    LEVERS[0]._replace(output=Output("alpha", low=0.002, curve="switch")),
    # No signal shows that a reward comes late, so the horizon must never be short.
    LEVERS[1]._replace(output=Output("gamma", low=0.9, curve="switch"), level=1.3),
    *LEVERS[2:],
    Lever(Output("bonus", curve="switch"), 0.75, 1.2 / SWITCH_POWER),
    Lever(Output("averaging", low=0.01, curve="switch"), 0.85, 1.2 / SWITCH_POWER),
    Lever(Output("optimism", curve="switch"), 0.62, 1.4 / SWITCH_POWER),
    # Anything less would let an offset in the rewards through.
    Lever(Output("centring", low=1.0), 1.0, 0.0),
)
_DROPPED = ("age", "experience", "lateness", "misfit")
_AHEAD: tuple[str, ...] = ("chance", "chance*maturity", "familiarity", "finishing", "horizon")
_AHEAD += ("maturity", "novelty", "novelty_ahead", "payoff", "slump", "stakes", "value_level")


def _on_episodic_tables(sign: str, optimism: float, *more: str) -> Expert:
    """It starts with a high rate where outcomes are sure, and with averaging where they are not."""
    usual = {"alpha": 0.25, "gamma": 0.1, "lam": 0.05, "bonus": 0.1, "averaging": 0.2}
    first = {
        "constant": usual | {"optimism": optimism},
        "chance": {"alpha": -0.55, "bonus": 0.08, "optimism": optimism / 3},
    }
    niche = Niche(EPISODIC, costly=sign == "costly")
    return Expert(f"episodic*tabular*{sign}", niche, (*_AHEAD, *more), batch=13, first=first)


def _heir(parent: Expert, optimism: float) -> Expert:
    """An expert of generic-v1 for tiles, on tasks that are known to be episodic."""
    return Expert(
        f"episodic*{parent.gate}",
        Niche(PLANES, parent.niche.costly),
        ("maturity", *(signal for signal in parent.hears if signal not in _DROPPED)),
        tuple(signal for signal in parent.hears if signal in _DROPPED),
        batch=6,
        heir_of=("generic-v1", parent.gate),
        first={"constant": {"gamma": 0.1, "optimism": optimism}},
    )


# None of these changes if a constant is added to every reward. Every life begins behind their
# gates, so their niches hold some episodic tasks too.
_OFFSET_FREE: tuple[str, ...] = ("all_equal", "horizon", "maturity", "novelty", "novelty_ahead")
_OFFSET_FREE += ("stakes", "experience", "headroom", "value_level")
_CENTRED = {"gamma": -0.15, "lam": -0.1, "bonus": 0.13, "averaging": 0.15, "optimism": 0.55}
_SEEKING = {
    "all_equal": {"alpha": 0.3, "gamma": 0.5, "lam": 0.2, "bonus": -0.15},
    "headroom": {"optimism": -0.5},
    "experience": {"optimism": -0.15},
}
_ON_TABLES = Expert(
    "continuing*tabular",
    Niche((*ENDLESS, "grid", "plain grid")),
    (*_OFFSET_FREE, "chance", "chance*maturity", "familiarity", "finishing", "untried"),
    batch=13,
    first={
        "constant": _CENTRED | {"alpha": 0.05},
        **_SEEKING,
        "chance": {"alpha": -0.33, "lam": -0.1, "averaging": 0.1},
        "finishing": {"alpha": -0.15, "averaging": -0.08, "bonus": 0.05, "optimism": 0.1},
    },
)
_ON_TILES = Expert(
    "continuing*tiled",
    Niche(PLANES),
    _OFFSET_FREE,
    batch=6,
    first={
        "constant": {
            "optimism": 0.7,
            "gamma": -0.1,
            "alpha": 0.1,
            "bonus": -0.1,
            "averaging": -0.1,
        },
        **_SEEKING,
    },
)
*_, _COSTLY_TILES, _FREE_TILES = RECIPES_V1["generic-v1"].experts
_GENERIC = (
    _ON_TABLES,
    _on_episodic_tables("costly", 0.0, "revisit_ahead"),
    _on_episodic_tables("free", 0.2, "all_equal", "reward_density"),
    _ON_TILES,
    _heir(_COSTLY_TILES, 0.0),
    _heir(_FREE_TILES, 0.15),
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
_COUNTS: tuple[str, ...] = ("move_randomness", "move_randomness*move_visits", "move_visits")
_COUNTS += ("state_visits", "own_alpha")
# The search's own answer starts too fast for SARSA(λ) on CliffWalking, and stops learning too soon
# on FrozenLake. These were chosen on the validation tasks.
_MARGINS = {
    "costly": {"constant": {"alpha": -0.2}, "move_randomness": {"alpha": 0.15}},
    "free": {
        "constant": {"alpha": -0.25, "epsilon": -0.15},
        "move_randomness*move_visits": {"alpha": 0.57},
        "horizon": {"epsilon": 0.5},
    },
}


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
    hears = (*_STREAM, *_COUNTS, "payoff")
    return Expert(f"countable*{sign}", niche, hears, batch=16, first=first, margin=_MARGINS[sign])


def _elsewhere(sign: str) -> Expert:
    """We cannot know how near such a learner's rate is to diverging, so it only gets a schedule."""
    first = {"constant": {"alpha": 0.1}, "maturity": {"alpha": -0.17, "epsilon": -0.2}}
    niche = Niche(PLANES, costly=sign == "costly")
    return Expert(f"uncountable*{sign}", niche, _STREAM, batch=4, first=first, fixed=("alpha",))


_BLACKBOX = (
    _on_tables("costly", 0.0),
    _on_tables("free", 0.5),
    _elsewhere("costly"),
    _elsewhere("free"),
)

RECIPES = RECIPES_V1 | {
    "generic-v2": Recipe(
        _GENERIC, _GENERIC_LEVERS, trials.our_learners, no_harm_loss, _SEARCH, 1800, 32, replays=2
    ),
    "blackbox-v2": Recipe(
        _BLACKBOX,
        _BLACKBOX_LEVERS,
        trials.anyones_learner,
        no_harm_loss,
        _SEARCH,
        480,
        32,
        replays=2,
        # The outputs average over about 25 steps. A rate that jumps from move to move scales the
        # errors along a trace unequally, so that they no longer cancel, and SARSA(λ) diverges.
        speed=0.008,
    ),
}
