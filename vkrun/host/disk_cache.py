"""Results on disk, a file each, so that writers never share one."""

import hashlib
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

_MOST_BYTES = 256 << 20
_LEAST_FILE_BYTES = 4096
_CHECKSUM_BYTES = 32


class DiskCache:
    """A cache only saves time, so whatever goes wrong with the disk is a miss."""

    def __init__(self, folder: Path, maker: str, most_bytes: int = _MOST_BYTES) -> None:
        """It finds nothing that another `maker`, such as an older driver, has stored."""
        self._folder = folder
        self._maker = maker
        self._most_bytes = most_bytes
        self._untrimmed: int | None = None  # bytes written since the last trim

    def _path(self, key: str) -> Path:
        return self._folder / hashlib.sha256((self._maker + key).encode()).hexdigest()

    def load(self, key: str) -> bytes | None:
        path = self._path(key)
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, data = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if hashlib.sha256(data).digest() != checksum:  # readers trust what they are given
            return None
        with suppress(OSError):
            path.touch()
        return data

    def store(self, key: str, data: bytes) -> None:
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            draft = self._folder / uuid4().hex
            draft.write_bytes(hashlib.sha256(data).digest() + data)
            draft.replace(self._path(key))
            if self._untrimmed is None or self._untrimmed + len(data) > self._most_bytes // 8:
                self._untrimmed = 0
                self._trim()
            else:
                self._untrimmed += max(len(data), _LEAST_FILE_BYTES)

    def _trim(self) -> None:
        """Keep the most recently used, and leave room for what is written before the next trim."""
        files = [(path.stat(), path) for path in self._folder.iterdir()]
        room = self._most_bytes * 7 // 8
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            room -= max(status.st_size, _LEAST_FILE_BYTES)
            if room < 0:
                path.unlink(missing_ok=True)
