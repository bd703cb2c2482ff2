"""Every Python block in the README and the manual runs: a page at a time, as in a notebook."""

import re
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^( *)```python\b.*\n((?:.*\n)*?)\1```", re.MULTILINE)
AS_A_NOTEBOOK = "exec(compile(open(0).read(), {!r}, 'exec'))"


def program_of(text):
    """A page's blocks, each at its own line numbers so that a traceback points into the page."""
    program = ""
    for block in BLOCK.finditer(text):
        program += "\n" * (text.count("\n", 0, block.start(2)) - program.count("\n"))
        program += textwrap.dedent(block[2])
    return program


PROGRAMS = {
    page.relative_to(ROOT).as_posix(): program
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])
    if (program := program_of(page.read_text(encoding="utf-8")))
}


def test_blocks_are_found_wherever_they_stand():
    page = "a\n```python\na = 1\n```\n```sh\nls\n```\n- b\n\n    ```python\n    b = 2\n    ```\n"
    assert program_of(page).split("\n") == ["", "", "a = 1", *[""] * 7, "b = 2", ""]


@pytest.mark.parametrize("page", PROGRAMS)
def test_page_runs(page, run_python):
    run_python("-c", AS_A_NOTEBOOK.format(str(ROOT / page)), source=PROGRAMS[page])
