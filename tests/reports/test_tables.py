import pytest

from grnm_gym.reports.tables import Table


@pytest.mark.parametrize(
    "text", ["~~a~~", "^a^", "==a==", ":tada:", "http://a.b", "www.a.b", "{.a}"]
)
def test_markdown_breaks_up_the_marks_of_common_dialects(text):
    cell = Table([text], []).markdown().split()[1]
    assert cell != text == cell.replace("\\", "")


def test_latex_spells_greek_letters():
    assert r"$\alpha$, $\varepsilon$, $\omega$, $\Delta$" in Table(["α, ε, ω, Δ"], []).latex()


def test_latex_lines_numbers_up_and_gives_them_real_minus_signs():
    rows = [["a-1", "-175.9 [-177.0, -inf]", 1.25], ["-2 b", "8", None], ["c", "", -3e-07]]
    opening, _, header, _, *lines, _, _ = Table(["name", "mean", "x"], rows).latex().splitlines()
    assert opening == r"\begin{tabular}{lr@{\,}lr}"
    assert header == r"{}name & \multicolumn{2}{c}{mean} & x \\"
    assert lines == [
        r"{}a-1 & $-175.9$ & $[-177.0, -\infty]$ & $1.25$ \\",
        r"{}-2 b & $8$\phantom{.0} &  &  \\",
        r"{}c &  &  & $-3 \cdot 10^{-7}$\phantom{.00} \\",
    ]
