"""What "generic-v1" and "blackbox-v1" are made of. The -v2 recipes start from the first."""

from collections.abc import Sequence

from grnm_gym.grn.outputs import SWITCH_OUTPUTS, SWITCH_POWER
from grnm_gym.studies.general import trials
from grnm_gym.studies.general.experts import Expert, Lever, Recipe
from grnm_gym.studies.general.fitness import learning_loss
from grnm_gym.studies.general.tasks import TABLES, TILES, Niche

# The levels give α 0.5, γ 0.97, λ 0.76 and ε 0.003.
_LEVELS, _UNITS = (1.0, 1.5, 1.15, 0.55), (0.8, 1.2, 1.0, 1.4)
LEVERS = tuple(
    map(Lever, SWITCH_OUTPUTS, _LEVELS, (unit / SWITCH_POWER for unit in _UNITS), strict=True)
)
_SEARCH = {"sigma": 0.15, "rate": 1.0, "memory": 120, "halving": 250, "pull": 0.001}


def _expert(gate: str, niche: Niche, tried: Sequence[str], *kept: str) -> Expert:
    return Expert(gate, niche, kept, tuple(signal for signal in tried if signal not in kept))


# What the experts start with.
_STREAM = (
    *("age", "drought", "evenness", "experience", "finishing"),
    *("horizon", "lateness", "payoff", "slump", "standing"),
)
_UNINFORMED = (*_STREAM, "reward_density", "reward_level", "reward_sign", "volatility", "youth")
_WITH_TILES = (
    *_STREAM,
    *("familiarity", "misfit", "news", "novelty", "novelty_ahead", "revisit", "revisit_ahead"),
    *("shock", "stakes", "tidings", "untried", "value_level", "value_sign"),
)
_WITH_TABLES = (
    *_WITH_TILES,
    *("chance", "chance*experience", "chance*novelty", "chance*shock", "chance*tidings"),
)

# What they keep, as chosen by an ablation of the unpruned experts.
_BOTH = ("age", "finishing", "horizon", "payoff", "slump")
_BLACKBOX = (*_BOTH, "drought", "evenness", "lateness")
_GENERIC = (*_BOTH, "shock", "stakes", "value_level")
_TABLES = (*_GENERIC, "chance", "chance*tidings", "familiarity", "novelty", "untried", "value_sign")
_TILES = (*_GENERIC, "lateness", "misfit", "novelty_ahead")

RECIPES_V1 = {
    "generic-v1": Recipe(
        (
            _expert(
                "tabular*costly",
                Niche(TABLES, costly=True),
                _WITH_TABLES,
                *(*_TABLES, "chance*novelty", "lateness", "revisit_ahead"),
            ),
            _expert(
                "tabular*free",
                Niche(TABLES, costly=False),
                _WITH_TABLES,
                *(*_TABLES, "drought", "experience", "misfit", "novelty_ahead"),
            ),
            _expert(
                "tiled*costly",
                Niche(TILES, costly=True),
                _WITH_TILES,
                *(*_TILES, "revisit_ahead", "tidings"),
            ),
            _expert(
                "tiled*free",
                Niche(TILES, costly=False),
                _WITH_TILES,
                *(*_TILES, "novelty", "value_sign"),
            ),
        ),
        LEVERS,
        trials.sarsa,
        learning_loss,
        _SEARCH,
        generations=3200,
        population=64,
        pruned_at=800,
    ),
    "blackbox-v1": Recipe(
        (
            _expert("costly", Niche(costly=True), _UNINFORMED, *_BLACKBOX, "standing"),
            _expert("free", Niche(costly=False), _UNINFORMED, *_BLACKBOX, "youth"),
        ),
        LEVERS,
        trials.sarsa_or_q_learning,
        learning_loss,
        _SEARCH,
        generations=600,
        population=64,
        pruned_at=300,
    ),
}
