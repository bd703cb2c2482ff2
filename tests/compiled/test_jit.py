"""The cache is tested mostly in new processes, on a copy of the package."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numba
import numpy as np
import pytest

import grnm_gym
from grnm_gym.compiled import jit
from grnm_gym.compiled.cache import PYTHON_ONLY
from grnm_gym.compiled.jit import aligned_zeros, kernel, records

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


@pytest.fixture
def compiles(tmp_path, monkeypatch, caplog):
    """Ask for a small kernel as a new process would. Returns whether it had to be compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    caplog.set_level("INFO", "grnm_gym")

    def ask():
        monkeypatch.setattr(jit, "_kernels", {})
        caplog.clear()
        assert kernel(lambda value: value + 1, 0)(1) == 2
        return "Compiling" in caplog.text

    return ask


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda old: old[:-9], lambda old: old[:-200] + bytes(100) + old[-100:]],
)
def test_a_damaged_cache_is_rebuilt(compiles, tmp_path, files, damage):
    compiles()
    (file,) = tmp_path.rglob(files)
    file.write_bytes(damage(file.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_another_processor_has_its_own_files(compiles, tmp_path, monkeypatch):
    compiles()
    monkeypatch.setattr(numba.core.codegen.CPUCodegen, "magic_tuple", lambda _: ("another",))
    assert compiles()
    assert len(list(tmp_path.rglob("*.nbi"))) == 2


def test_a_full_disk_costs_only_the_cache(compiles, monkeypatch):
    refuse = Mock(side_effect=OSError(28, "No space left on device"))
    monkeypatch.setattr(numba.core.caching.IndexDataCacheFile, "_open_for_write", refuse)
    assert compiles() and refuse.called


def test_disabling_the_compiler_is_refused(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    with pytest.raises(ValueError, match="unset NUMBA_DISABLE_JIT"):
        kernel(lambda value: value, 0)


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
