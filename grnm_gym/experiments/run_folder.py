"""A search's folder: its lock, its checkpoint, its log and its best candidate."""

import contextlib
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import filelock
import msgspec

from grnm_gym import files

CHECKPOINT = "checkpoint.json"
LOG = "log.jsonl"
BEST = "best.json"
_FILES = (CHECKPOINT, LOG, BEST)
_LOCK = ".lock"
VERSION = 2
# Recorded in place of a setting that the run itself changes,
# such as a list or a file that a function logs to.
_UNSTEADY = "changed by the run"

LogRecord = dict[str, Any]

_log = logging.getLogger(__name__)


class Checkpoint(msgspec.Struct, forbid_unknown_fields=True):
    """All that a search needs to go on. `record` is the last generation's line of the log."""

    settings: dict[str, Any]
    optimizer: dict[str, Any]
    champions: list[Any]
    record: LogRecord
    version: int = VERSION


def read_checkpoint(folder: files.PathLike) -> Checkpoint | None:
    """Return a run folder's checkpoint, if it has one."""

    def parse(document: Any) -> Checkpoint:
        checkpoint = files.parse_document(document, "checkpoint", VERSION, Checkpoint)
        return msgspec.structs.replace(checkpoint, version=document["version"])

    file = Path(folder, CHECKPOINT)
    return files.read_json(file, "checkpoint", parse) if file.exists() else None


def read_log(path: files.PathLike) -> list[LogRecord]:
    """Return one record per generation, from a run folder or its log. The run may be going on."""
    file = Path(path) / LOG if Path(path).is_dir() else Path(path)
    lines, records = files.read_text(file).split("\n"), []
    for number, line in enumerate(lines, 1):
        try:
            records.append(msgspec.json.decode(line, type=LogRecord))
        except (msgspec.DecodeError, RecursionError) as error:
            # What follows the last line end may still be being written, or a kill may have cut it.
            if line.strip() and number < len(lines):
                raise ValueError(f"{file} is not a valid log: line {number}: {error}") from None
    return records


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make a folder, and keep other runs out. The system frees the lock of a killed process."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise BlockingIOError(f"another process is running in {folder}") from None
    with held:
        yield


@contextlib.contextmanager
def unless_held() -> Iterator[None]:
    """Skip the write of a file that a reader holds. The next generation writes it anyway."""
    try:
        yield
    except files.FileHeldError as error:
        error.spare.unlink()


def holds_other_files(folder: Path, names: Iterable[str]) -> bool:
    """Whether it holds more than its lock, and drafts of these files that a kill left behind."""
    return bool(set(folder.iterdir()) - {folder / _LOCK, *_drafts(folder, names)})


def _drafts(folder: Path, names: Iterable[str]) -> list[Path]:
    return [draft for name in names for draft in folder.glob(f".{name}.*.tmp")]


class RunFolder:
    """A folder that this process alone writes to. Get one from `RunFolder.open`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._unsaved: Checkpoint | None = None

    @classmethod
    @contextlib.contextmanager
    def open(cls, path: files.PathLike, resume: bool) -> Iterator[RunFolder]:
        """Make and lock the folder."""
        folder = cls(Path(path))
        if folder.path.exists():
            folder._refuse_to_overwrite(resume)  # before a lock file is left in someone's folder
        with locked(folder.path):
            folder._refuse_to_overwrite(resume)  # another run may have ended meanwhile
            for draft in _drafts(folder.path, _FILES):
                draft.unlink()
            yield folder

    def mend_log(self, generation: int, last: LogRecord) -> list[LogRecord]:
        """Make the log end at the checkpoint's generation, wherever the run was cut."""
        earlier = read_log(self.path / LOG)[: generation - 1] if (self.path / LOG).exists() else []
        if len(earlier) < generation - 1:
            _log.warning("The log in %s lacks some earlier generations.", self.path)
        records = [*earlier, last]
        files.write_atomically(self.path / LOG, msgspec.json.Encoder().encode_lines(records))
        return records

    def save(self, checkpoint: Checkpoint) -> None:
        """Write the checkpoint unless it is held, then the log's new line, which it can restore."""
        self._unsaved = checkpoint
        with unless_held():
            self.catch_up()
        with (self.path / LOG).open("ab") as stream:
            stream.write(msgspec.json.encode(checkpoint.record) + b"\n")

    def catch_up(self) -> None:
        """Write the latest checkpoint, if it has not been written."""
        if self._unsaved is not None:
            files.write_document(self.path / CHECKPOINT, "checkpoint", VERSION, self._unsaved, -1)
            self._unsaved = None

    def _refuse_to_overwrite(self, resume: bool) -> None:
        if (self.path / CHECKPOINT).exists():
            if not resume:
                raise FileExistsError(
                    f"{self.path} already holds a run; resume it, or choose another folder"
                )
        elif holds_other_files(self.path, _FILES):
            raise FileExistsError(
                f"{self.path} holds other files and no checkpoint; choose a new or empty folder"
            )


class SettingsChangedError(ValueError):
    """A run is resumed with settings that it did not have."""


def refuse_changes(saved: Any, now: Any) -> None:
    """Raise unless a run's saved settings are those that it has now."""
    if changes := list(_changes(saved, now)):
        raise SettingsChangedError(f"other settings: {'; '.join(changes[:5])}")


def steady_part(before: Any, after: Any) -> Any:
    """Settings from before and after a generation, without what the generation changed."""
    if isinstance(before, dict) and isinstance(after, dict) and before.keys() == after.keys():
        return {key: steady_part(before[key], after[key]) for key in before}
    if _are_lists_of_records(before, after):
        return list(map(steady_part, before, after, strict=True))
    return before if before == after else _UNSTEADY


def _changes(before: Any, now: Any, name: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before | now:
            yield from _changes(before.get(key), now.get(key), f"{name}.{key}".lstrip("."))
    elif before in (now, _UNSTEADY):
        return
    elif _are_lists_of_records(before, now):
        for index, pair in enumerate(zip(before, now, strict=True)):
            yield from _changes(pair[0], pair[1], f"{name}.{index}")
    elif len(repr(before)) + len(repr(now)) <= 120:
        yield f"{name} was {before!r} and is now {now!r}"
    else:
        yield f"{name} differs"


def _are_lists_of_records(before: Any, now: Any) -> bool:
    lists = isinstance(before, list) and isinstance(now, list) and len(before) == len(now)
    return lists and all(isinstance(each, dict) for each in before + now)
