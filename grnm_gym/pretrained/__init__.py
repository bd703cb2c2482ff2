"""The shipped modulators: one JSON file each, named `<name>-v<version>.json`."""

from pathlib import Path


def shipped() -> dict[str, Path]:
    """Each shipped modulator's file, under its versioned name and, if newest, its bare name."""
    files = {path.stem: path for path in Path(__file__).parent.glob("*-v*.json")}
    versions = sorted((name, int(v)) for name, _, v in (stem.rpartition("-v") for stem in files))
    newest = {name: files[f"{name}-v{version}"] for name, version in versions}
    return newest | dict(sorted(files.items()))
