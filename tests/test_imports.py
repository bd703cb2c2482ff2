"""Imports point one way, and only `compiled` knows numba."""

import ast
import graphlib
from pathlib import Path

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
    {"checks"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
SOURCES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}


def imported(source):
    """The modules that a file imports, at any depth in its code."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in SOURCES else node.module


def circle_in(imports):
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def part_of(module):
    return module.partition(".")[2].partition(".")[0]


IMPORTS = {name: set(imported(file.read_text(encoding="utf-8"))) for name, file in SOURCES.items()}


def test_imports_are_found_in_every_form():
    source = """
import grnm_gym.cli, numba.core
if TYPE_CHECKING:
    from grnm_gym import files, __version__
def late():
    from grnm_gym.envs.base import box
"""
    ours = {"grnm_gym", "grnm_gym.cli", "grnm_gym.files", "grnm_gym.envs.base"}
    assert set(imported(source)) == {"numba.core", *ours}


def test_a_circle_is_found():
    assert set(circle_in({"a": {"b"}, "b": {"c"}, "c": {"a"}, "d": {"a"}})) == {"a", "b", "c"}


def test_a_part_imports_only_from_below():
    upward = [
        (module, other)
        for module, others in IMPORTS.items()
        for other in others & SOURCES.keys()
        if "grnm_gym" not in (module, other)
        and part_of(other) != part_of(module)
        and DEPTH[part_of(other)] <= DEPTH[part_of(module)]
    ]
    assert not upward


def test_no_modules_import_each_other_in_a_circle():
    assert circle_in(IMPORTS | {"grnm_gym": set()}) is None  # the public names load lazily


def test_no_module_hides_an_import_behind_a_public_name():
    """`grnm_gym.evolve` loads a module on first use, so only the command line may write it."""
    for module, file in SOURCES.items():
        if part_of(module) != "cli":
            for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
                if isinstance(node, ast.ImportFrom) and node.module == "grnm_gym":
                    assert not {alias.name for alias in node.names} & {*grnm_gym.__all__}, module
                elif (
                    isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "grnm_gym"
                ):
                    assert node.attr not in grnm_gym.__all__, module


def test_only_compiled_touches_numba_or_llvm():
    users = {
        part_of(module)
        for module, others in IMPORTS.items()
        if any(other.partition(".")[0] in ("numba", "llvmlite") for other in others)
    }
    assert users == {"compiled"}


def test_every_public_name_is_there():
    for name in grnm_gym.__all__:
        assert getattr(grnm_gym, name).__doc__, name
