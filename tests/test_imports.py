"""Imports point one way."""

import ast
from pathlib import Path

import pytest

import grnm_gym

PACKAGE = Path(grnm_gym.__file__).parent
# Each may import from the rows below its own, and not from its neighbours.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"studies"},
    {"experiments"},
    {"reports"},
    {"lives"},
    {"wrappers", "optimizers"},
    {"envs", "agents", "grn"},
    {"compiled", "files", "pretrained"},
    {"checks", "__version__"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def imported_parts(source):
    """The top-level parts of this package that a file imports, at any depth in its code."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "imports are absolute"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, *rest = f"{prefix}{alias.name}".split(".")
                if package == "grnm_gym" and rest:
                    yield rest[0]


def test_imports_are_found_in_every_form():
    source = "import grnm_gym.cli\nif 1:\n from grnm_gym import grn\nfrom grnm_gym.envs import x"
    assert set(imported_parts(source)) == {"cli", "grn", "envs"}


@pytest.mark.parametrize("part", sorted({path.stem for path in PACKAGE.glob("[a-z]*")} - {"py"}))
def test_a_part_imports_only_from_below(part):
    for file in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for other in set(imported_parts(file.read_text(encoding="utf-8"))) - {part}:
            assert DEPTH.get(other, -1) > DEPTH[part], (
                f"{file.relative_to(PACKAGE)} imports {other}"
            )


def test_every_public_name_is_there():
    for name in grnm_gym.__all__:
        assert getattr(grnm_gym, name).__doc__, name
