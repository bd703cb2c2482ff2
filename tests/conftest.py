import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run_python(tmp_path):
    """Run a new interpreter in an empty folder, as a user would. Returns what it printed."""

    def run(*arguments, source=None):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            input=source,
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(ROOT), "MPLBACKEND": "Agg", "PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
