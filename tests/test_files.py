import os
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


def test_a_write_waits_for_a_reader_on_windows(tmp_path, hold):
    path = tmp_path / "best.json"
    path.write_bytes(b"the old one")
    hold("best.json", refusals=3)
    files.write_atomically(path, b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"new"]


def test_a_file_that_stays_held_is_untouched_and_the_error_names_the_new_content(tmp_path, hold):
    path = tmp_path / "best.json"
    path.write_bytes(b"the old one")
    hold("best.json")
    with pytest.raises(PermissionError, match=r"best\.json cannot be replaced") as caught:
        files.write_atomically(path, b"new")
    (spare,) = set(tmp_path.iterdir()) - {path}
    assert (path.read_bytes(), spare.read_bytes(), spare.suffix) == (
        b"the old one",
        b"new",
        ".json",
    )
    assert str(caught.value).endswith(str(spare))


def test_saved_work_is_made_once(tmp_path):
    make = Mock(return_value={"score": 3})
    found = [files.read_or_make(tmp_path / "a.json", "step", 1, dict, make) for _ in range(2)]
    assert (found, make.call_count) == ([{"score": 3}] * 2, 1)
