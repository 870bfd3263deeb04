import errno
import fcntl
import sys

import pytest

from cotaudit.core.errors import DataError
from cotaudit.core.storage.outputs import open_output, write_whole


def test_only_the_part_files_of_dead_runs_are_deleted(tmp_path):
    path, stray, other = (tmp_path / name for name in ("o[1]", ".o[1].123.part", ".o[1].my.part"))
    stray.touch()
    other.touch()
    with open_output(path) as first:
        with open_output(path) as second:
            second.write("second")
        first.write("first")
    assert set(tmp_path.iterdir()) == {path, other}
    assert path.read_text() == "first"


def test_standard_output_may_not_be_an_input(tmp_path, monkeypatch):
    with (tmp_path / "in").open("a") as stream:
        monkeypatch.setattr(sys, "stdout", stream)
        with pytest.raises(DataError, match="also an input"), open_output(None, [tmp_path / "in"]):
            pass


def test_a_disk_without_locks_is_written_to_and_keeps_its_part_files(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with open_output(tmp_path / "out") as first:
        write_whole(tmp_path / "out", b"second")
        first.write("first")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


def test_bytes_are_written_as_they_are_or_the_error_names_the_file(tmp_path):
    path = tmp_path / "new" / "weights"
    write_whole(path, b"\xff\r\n")
    assert path.read_bytes() == b"\xff\r\n"
    with pytest.raises(DataError, match=r"Cannot write .*inside"):
        write_whole(path / "inside", b"")
    assert list(path.parent.iterdir()) == [path]
