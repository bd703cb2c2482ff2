"""Fitting a call of `evolve` to the run that it resumes, even one from an earlier version."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from grnm_gym.experiments.run_folder import Checkpoint, read_checkpoint, refuse_changes
from grnm_gym.experiments.search_space import Space
from grnm_gym.files import PathLike, as_json
from grnm_gym.grn.genome import MAX_TAG, Genome
from grnm_gym.grn.interface import BaseModulator
from grnm_gym.grn.loading import load, resolve, versions_of
from grnm_gym.grn.modulator import Modulator
from grnm_gym.grn.outputs import Output
from grnm_gym.lives.runner import Runner
from grnm_gym.optimizers.weights import steps_of


def recorded_settings(out: PathLike | None, resume: bool) -> dict[str, Any]:
    """What the run that is being resumed has in place of defaults, which may have changed since."""
    checkpoint = read_checkpoint(out) if resume and out is not None else None
    if checkpoint is None:
        return {}
    saved = {"objective": "learning"} | checkpoint.settings
    kept = {name: saved.get(name) for name in ("optimizer", "objective", "population", "runs")}
    if kept["optimizer"] == "grneat" and not saved.get("child_mutation"):
        kept["optimizer"] = "grneat-v0"
    done = checkpoint.record.get("generation")
    return kept | {"generations": done if isinstance(done, int) else 1}


def recorded_version(name: str, out: PathLike) -> str:
    """The version of a shipped name that the run in `out` began from; or else the name itself."""
    checkpoint = read_checkpoint(out) if versions_of(name) else None
    try:
        recorded = _start_of(checkpoint) if checkpoint else None
    except LookupError, ValueError, TypeError:  # the resume itself says what is wrong
        return name
    return next((each for each in versions_of(name) if _alike(load(each), recorded)), name)


def upgraded(
    checkpoint: Checkpoint,
    settings: dict[str, Any],
    runners: Sequence[Runner],
    start: BaseModulator | None,
    space: Space,
) -> Checkpoint:
    """A checkpoint of version 1 as one of version 2, for a run that now has these `settings`.

    Version 1 knew tasks by name, and its gradient search wrote weights as genomes.
    """
    saved, now = checkpoint.settings, [runner.describe() for runner in runners]
    named = re.sub(rb" at 0x[0-9a-fA-F]+", b"", msgspec.json.encode(saved.get("tasks")))
    refuse_changes({"tasks": msgspec.json.decode(named)}, {"tasks": now})
    recorded, adopted = _start_of(checkpoint), ["tasks"]
    by_gradient = saved["optimizer"] == settings["optimizer"] == "mirrored-es"
    blank = start is None and by_gradient and list(recorded.inputs) == settings["signals"]
    if blank or _alike(start, recorded):
        adopted += ["start", "signals"]
        if by_gradient:
            checkpoint = _in_weights(checkpoint, recorded, space.moments)
    return msgspec.structs.replace(checkpoint, settings=saved | {k: settings[k] for k in adopted})


def _start_of(checkpoint: Checkpoint) -> Any:
    settings = checkpoint.settings
    if not isinstance(start := settings["start"], list):
        return start and resolve(start)
    outputs = msgspec.convert(settings["outputs"], list[Output])
    return Modulator(Genome(*start), settings["signals"], outputs)


def _alike(one: BaseModulator | None, other: BaseModulator | None) -> bool:
    if one is None or other is None or one.matrix.shape != other.matrix.shape:
        return False
    close = np.allclose(one.matrix, other.matrix, 0, 1e-6 * np.abs(one.matrix).max())
    return close and (one.inputs, one.outputs) == (other.inputs, other.outputs)


def _in_weights(checkpoint: Checkpoint, start: Any, moments: np.ndarray | None) -> Checkpoint:
    # The old vectors had a number for each input protein. Each output had an equal stretch of
    # the tags, and a protein acted on the output in whose stretch its tag lay.
    rows = [int(tag * len(start.matrix) / MAX_TAG) for tag, _, _ in start.genome.inputs]
    columns = list(map(start.inputs.index, start.receptors))

    def of_vector(vector: list[float]) -> np.ndarray:
        noise = np.zeros(start.matrix.shape)
        noise[rows, columns] = vector
        return start.matrix.ravel() + steps_of(start, moments)(noise)

    def of_genome(genes: Any) -> np.ndarray:
        return Modulator(Genome(*genes), start.receptors, start.outputs).matrix.ravel()

    old = checkpoint.optimizer
    state = {name: of_vector(old["vectors"][name]) for name in ("mean", "average")}
    state |= {"generation": old["generation"], "best": of_genome(old["best"])}
    champions = as_json(list(map(of_genome, checkpoint.champions)))
    return msgspec.structs.replace(checkpoint, optimizer=as_json(state), champions=champions)
