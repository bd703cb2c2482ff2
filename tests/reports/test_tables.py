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
