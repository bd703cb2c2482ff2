"""Every script in examples/ runs, and says what it found."""

import re
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_example_runs_and_reports_numbers(script, run_python):
    printed = run_python(script)
    assert re.search(r"\d", printed), "an example should print its result"
    assert not re.search(r"\b(nan|inf)\b", printed), printed
