"""The paper's own figures: Table 1, and the gains in section 4.2."""

from grnm_gym.studies.paper_2007.runs import Cell

# The networks that Table 1 compares, both on discrete actions.
PLAIN, SINGLE = Cell("none", "discrete"), Cell("exploit", "continuous")

# Energy and water.
GAINS = {PLAIN: (790, 757), SINGLE: (853, 853)}
# Per cent of turns: -2 to +2 on energy, -2 to +2 on water, and inactive.
FREQUENCIES = {
    PLAIN: (1.33, 1.31, 2.43, 7.16, 37.94, 1.53, 1.65, 2.61, 7.57, 36.46, 0.01),
    SINGLE: (0.94, 0.96, 0.99, 5.92, 41.25, 0.92, 0.96, 1.00, 5.59, 41.36, 0.09),
}
