"""The benchmark's counting and verdicts. Nothing here is timed."""

import pytest

from benchmarks import speed, workloads


@pytest.mark.parametrize("proteins", [13, 40])
def test_networks_have_the_stated_size(proteins):
    assert {len(each.genome) for each in workloads.random_modulators(proteins)} == {proteins}


def test_work_counts_the_steps_that_it_takes():
    # The pendulum never terminates, so its episodes and lives have known lengths.
    task = "grnm/SwingPendulum-v0"
    assert workloads.evaluating(task, [None, None], steps=120_000)() == 120_000
    assert workloads.training(task, workloads.random_modulators(13)[0])() == 3000


def test_a_row_is_judged_before_it_is_rounded():
    assert speed.row("a", 1.234e-7, 99.99, " x", least=100) == (
        "a",
        "123 ns",
        "100 x",
        "≥ 100",
        "**no**",
    )
    assert speed.row("b", 4.5e-6, 0.75, "", most=0.75)[1:] == ("4.5 µs", "0.75", "≤ 0.75", "yes")
    assert speed.row("c", 0.25, 2251, "")[1:] == ("0.25 s", "2250", "", "")
