import os
import time
from unittest.mock import Mock

import pytest

from grnm_gym import files


def test_a_failed_write_names_the_file_and_keeps_the_old_one(tmp_path, monkeypatch):
    path = tmp_path / ("x" * 250)
    files.write_atomically(path, b"old")
    monkeypatch.setattr(os, "fsync", Mock(side_effect=OSError(28, "No space left on device")))
    with pytest.raises(OSError, match="No space") as caught:
        files.write_atomically(path, b"new")
    assert caught.value.filename == str(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("refusals", [3, 1000])
def test_a_reader_on_windows_does_not_stop_a_write(tmp_path, monkeypatch, refusals):
    path, replace, held = tmp_path / "best.json", os.replace, iter(range(refusals))
    path.write_bytes(b"the old one")
    before = path.stat().st_ino

    def as_on_windows(*paths):
        if next(held, None) is not None:
            raise PermissionError(13, "Access is denied")
        replace(*paths)

    monkeypatch.setattr(os, "replace", as_on_windows)
    monkeypatch.setattr(time, "sleep", Mock())
    files.write_atomically(path, b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"new"]
    assert (path.stat().st_ino != before) == (refusals == 3)
