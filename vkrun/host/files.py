"""Writing a file so that a reader sees the old content or the new, never a part."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vkrun.ir.errors import UsageError

_PROBE_BYTES = 4096
_LOCK_SECONDS = 120


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace the file, creating its folder. Raises UsageError, and keeps the old content, on failure."""
    data = content.encode() if isinstance(content, str) else content
    try:
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
            return
        target = path.resolve()  # a link stays a link
        draft = _new_draft(target)
        try:
            _fill(draft, data)
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _refusal(path, error) from None


def check_writable(path: Path) -> None:
    """Refuse now, before any long work, a path that `write_atomically` would refuse later."""
    try:
        if path.is_dir():
            raise UsageError(f"cannot write {path}: it is a folder")
        if path.exists() and not os.access(path, os.W_OK):
            raise UsageError(f"cannot write {path}: it is read-only")
        if path.is_char_device():
            with path.open("ab", buffering=0) as device:
                device.write(b"")
        elif not _is_stream(path):
            _check_replaceable(path)
    except OSError as error:
        raise _refusal(path, error) from None


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Have other processes wait while this one reads and replaces the file. A missing file starts empty."""
    from filelock import SoftFileLock, Timeout

    target = path.resolve()
    lock = target.with_name(f".{target.name}.lock")
    try:
        with SoftFileLock(lock, timeout=_LOCK_SECONDS):
            target.open("ab").close()
            yield
    except Timeout:
        raise UsageError(f"cannot write {path}: if no other run is writing it, delete {lock}") from None
    except OSError as error:
        raise _refusal(path, error) from None


def _check_replaceable(path: Path) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):  # but a loop of links raises
        owner, folder = path.stat().st_uid, path.resolve().parent.stat()
        if folder.st_mode & stat.S_ISVTX and os.geteuid() not in (0, owner, folder.st_uid):  # as in /tmp
            raise UsageError(f"cannot write {path}: it belongs to another user")
    draft = _new_draft(path.resolve())
    try:
        _fill(draft, bytes(_PROBE_BYTES))  # a full disk still takes an empty file
    finally:
        draft.unlink()


def _fill(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _is_stream(path: Path) -> bool:
    """/dev/stdout or a pipe, which must be written to, not replaced."""
    return path.is_char_device() or path.is_fifo() or path in (Path("/dev/stdout"), Path("/dev/stderr"))


def _new_draft(target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".vkrun-{secrets.token_hex(8)}.tmp")
    draft.touch(exist_ok=False)
    return draft


def _refusal(path: Path, error: OSError) -> UsageError:
    cause = f"{error.filename} is not a folder" if isinstance(error, FileExistsError) else error.strerror
    return UsageError(f"cannot write {path}: {cause}")
