"""What the shipped modulators "generic" and "blackbox" are made of."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from grnm_gym.studies.general.experts import Expert
from grnm_gym.studies.general.tasks import TABLES, TILES, Niche


class Recipe(NamedTuple):
    """What to evolve.

    Attributes:
        experts: They take turns, in this order.
        generations: How many the shipped modulator had.
        pruned_at: The generation from which the experts do without their spares.
        plain_share: The share of table tasks that a plain Q-learner lives, instead of SARSA(λ).
    """

    experts: tuple[Expert, ...]
    generations: int
    pruned_at: int
    plain_share: float = 0.0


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

RECIPES = {
    "generic": Recipe(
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
        generations=3200,
        pruned_at=800,
    ),
    "blackbox": Recipe(
        (
            _expert("costly", Niche(costly=True), _UNINFORMED, *_BLACKBOX, "standing"),
            _expert("free", Niche(costly=False), _UNINFORMED, *_BLACKBOX, "youth"),
        ),
        generations=600,
        pruned_at=300,
        plain_share=0.4,
    ),
}
