import os

import pytest

from vkrun.host.files import check_writable, write_atomically
from vkrun.ir.errors import UsageError


def test_a_write_that_fails_keeps_the_old_content(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    file = tmp_path / "report.json"
    file.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(UsageError, match="No space left"):
        write_atomically(file, "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_link_and_a_mode_survive(tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.touch(0o600)
    link.symlink_to(file)
    write_atomically(link, "é")
    assert (link.is_symlink(), file.read_bytes(), file.stat().st_mode & 0o777) == (True, "é".encode(), 0o600)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    check_writable(pipe)
    write_atomically(pipe, "text")
    assert os.read(reader, 10) == b"text"
    os.close(reader)


def test_a_check_leaves_no_file(tmp_path):
    check_writable(tmp_path / "report.json")
    assert not list(tmp_path.iterdir())


def test_a_check_finds_a_full_disk_and_a_loop_of_links(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(UsageError, match="symbolic links"):
        check_writable(tmp_path / "loop")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(UsageError, match="No space left"):
        check_writable(tmp_path / "report.json")
