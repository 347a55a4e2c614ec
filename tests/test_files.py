import os

import pytest

from akci.files import write_atomically


def test_a_file_is_replaced_and_keeps_its_permissions(tmp_path):
    path = tmp_path / "graph.txt"
    path.write_text("old")
    path.chmod(0o600)
    mode = path.stat().st_mode
    write_atomically(path, "é\n")
    assert (path.read_bytes(), path.stat().st_mode) == ("é\n".encode(), mode)


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "graph.txt"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space.*graph.txt"):
        write_atomically(path, "new")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]
