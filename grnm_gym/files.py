"""Reading and writing the package's files."""

import contextlib
import os
import re
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from grnm_gym.checks import MAX_FILE_BYTES

PathLike = str | os.PathLike[str]


class FileHeldError(PermissionError):
    """A file cannot be replaced, as on Windows while a reader holds it. `spare` has the content."""

    spare: Path


def write_atomically(path: PathLike, content: bytes) -> None:
    """Replace the file whole or not at all, even after a kill or on a full disk.

    Raises:
        FileHeldError: If it still cannot be replaced after a second.
    """
    target, tag = Path(path).resolve(), uuid.uuid4().hex[:8]
    draft = target.with_name(f".{target.name[:50]}.{tag}.tmp")
    with _blaming(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            for _ in range(20):
                with contextlib.suppress(PermissionError):
                    draft.replace(target)
                    return
                time.sleep(0.05)
            spare = draft.rename(target.with_name(f"{target.stem[:50]}-{tag}{target.suffix[:10]}"))
            error = FileHeldError(
                f"{path} cannot be replaced, perhaps because another program has it open; "
                f"its new content is in {spare}"
            )
            error.spare = spare
            raise error
        finally:
            draft.unlink(missing_ok=True)


def check_writable(path: PathLike, folder: bool = False) -> None:
    """Raise now what writing this file, or into this folder, would raise later. Leaves nothing."""
    target = Path(path).resolve()
    with _blaming(path):
        if not folder and target.is_dir():
            raise IsADirectoryError(f"{path} is a folder, not a file")
        places = [target, *target.parents] if folder else target.parents
        nearest = next(place for place in places if place.exists())
        with tempfile.TemporaryDirectory(dir=nearest) as trial:
            Path(trial, target.relative_to(nearest)).mkdir(parents=True, exist_ok=True)


@contextlib.contextmanager
def _blaming(path: PathLike) -> Iterator[None]:
    """Name the user's path in an error, which would name a draft or nothing."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def read_text(path: PathLike, max_bytes: int = MAX_FILE_BYTES) -> str:
    """Return a UTF-8 file's text, without a byte order mark and with plain line ends."""
    file = Path(path)
    if file.stat().st_size > max_bytes:
        raise ValueError(f"{file} is larger than the limit of {max_bytes:,} bytes")
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{file} is not UTF-8 text; save it as UTF-8") from None


def read_document[T](path: PathLike, kind: str, version: int, schema: type[T]) -> T:
    """Read a JSON file that `write_document` wrote, and check it against `schema`."""
    return read_json(path, kind, lambda found: parse_document(found, kind, version, schema))


def read_json[T](path: PathLike, kind: str, parse: Callable[[Any], T]) -> T:
    """Return `parse` of a file's JSON values. Any error names the file."""
    text = read_text(path)
    try:
        return parse(msgspec.json.decode(text))
    except RecursionError:
        raise ValueError(f"{path} is not a valid {kind} file: it is nested too deeply") from None
    except (ValueError, TypeError, msgspec.MsgspecError) as error:
        raise ValueError(f"{path} is not a valid {kind} file: {_by_line(error, text)}") from None


def parse_document[T](document: Any, kind: str, version: int, schema: type[T]) -> T:
    """Check that a decoded document is of `version` or older, and convert it to `schema`."""
    if not isinstance(document, dict) or document.get("format") != f"grnm-{kind}":
        raise ValueError(f'it lacks "format": "grnm-{kind}"')
    if document.get("version") not in range(1, version + 1):
        raise ValueError(
            f"its format version is {document.get('version')!r}, and this grnm-gym reads "
            f"up to {version}; a newer file needs a newer grnm-gym"
        )
    body = {key: value for key, value in document.items() if key not in ("format", "version")}
    try:
        return msgspec.convert(body, schema)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None


def as_document(kind: str, version: int, body: Any) -> dict[str, Any]:
    """Return `body` as plain JSON values, headed by its format and version."""
    return {"format": f"grnm-{kind}", "version": version, **msgspec.to_builtins(body)}


def as_json(value: Any, describe: Callable[[Any], Any] = str) -> Any:
    """Return `value` as `json.load` would give it back, with None for what is not finite.

    NumPy's values become lists and numbers. Anything else that JSON lacks goes to `describe`.
    """

    def convert(part: Any) -> Any:
        return part.tolist() if hasattr(type(part), "tolist") else describe(part)

    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=convert))


def write_document(path: PathLike, kind: str, version: int, body: Any, indent: int = 2) -> None:
    """Write `body` as a versioned JSON file. An indent of -1 gives one compact line."""
    encoded = msgspec.json.encode(as_document(kind, version, body))
    write_atomically(path, msgspec.json.format(encoded, indent=indent) + b"\n")


def read_or_make[T](
    path: PathLike,
    kind: str,
    version: int,
    schema: type[T],
    make: Callable[[], T],
    indent: int = -1,
) -> T:
    """Read a document. If no earlier run has saved it, first call `make` and save the result."""
    if not Path(path).exists():
        write_document(path, kind, version, make(), indent)
    return read_document(path, kind, version, schema)


def _by_line(error: Exception, text: str) -> str:
    """The error's message, with its byte offset turned into the line number an editor shows."""

    def line(byte: re.Match[str]) -> str:
        return "(line {})".format(text.encode().count(b"\n", 0, int(byte[1])) + 1)

    return re.sub(r"\(byte (\d+)\)$", line, str(error)) if text.strip() else "it is empty"
