"""The cache is tested in new processes, on a copy of the package."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import grnm_gym
from grnm_gym.compiled.jit import PYTHON_ONLY, aligned_zeros, kernel, records

# The maze's kernel is defined in envs/base.py, and inlines envs/moves.py through envs/maze.py.
WALK = """
import logging, sys
from grnm_gym.envs.maze import Maze
logging.basicConfig(stream=sys.stdout, level=logging.INFO)
env = Maze(["..S..G"])
env.reset()
print(env.step(1)[0])
"""


@pytest.fixture
def package(tmp_path):
    source, caches = Path(grnm_gym.__file__).parent, shutil.ignore_patterns("__pycache__")
    return shutil.copytree(source, tmp_path / "grnm_gym", ignore=caches)


def walk(package, **variables):
    """Return the cell that one step to the right reaches, and whether anything was compiled."""
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    output = subprocess.check_output(
        [sys.executable, "-c", WALK],
        cwd=package.parent,
        env={**inherited, "PYTHONPATH": str(package.parent), **variables},
        text=True,
    )
    return int(output.split()[-1]), "Compiling 'env step'" in output


def test_a_second_process_loads_kernels_until_an_inlined_file_is_edited(package):
    assert walk(package) == (3, True)
    (package / PYTHON_ONLY[0] / "unrelated.py").write_text("")
    assert walk(package) == (3, False)
    moves = package / "envs" / "moves.py"
    moves.write_text(moves.read_text().replace("LEFT, RIGHT, DOWN", "RIGHT,  LEFT, DOWN"))
    assert walk(package) == (1, True)


def test_it_works_with_no_writable_cache_folder(package):
    # A file in each folder's place stops even root, whom permissions would not.
    for folder in [package, *filter(Path.is_dir, list(package.rglob("*")))]:
        (folder / "__pycache__").touch()
    nowhere = str(package / "__pycache__" / "home")
    assert walk(package, HOME=nowhere, XDG_CACHE_HOME=nowhere) == (3, True)
    assert not list(package.parent.rglob("*.nbi"))


def test_closures_share_code_only_within_a_variant_and_a_signature():
    def scaler(factor, example):
        def scale(value):
            return factor * value

        return kernel(scale, example, variant=f"by {factor}", cache=False)

    assert [scaler(2, 0)(5), scaler(3, 0)(5), scaler(3, 0.0)(0.5)] == [10, 15, 1.5]
    assert scaler(2, 0) is scaler(2, 7)


def test_records_and_arrays_start_zeroed_on_a_cache_line():
    fields = [("flag", np.bool_), ("row", np.float64, 3)]
    for array in [*(records(fields, n) for n in range(1, 9)), aligned_zeros((3, 5), np.float32)]:
        assert array.ctypes.data % 64 == 0 and not any(array.tobytes())
    assert pickle.loads(pickle.dumps(records(fields))).dtype.fields["row"][1] == 8
