"""The files that the layer wrote for one process: a log of records, and the blobs that they name."""

import mmap
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vkrun.ir.plan import Array

Record = tuple[str, tuple[int, ...]]
_WINDOW = 65536  # how far back a repeat can reach


class Capture:
    def __init__(self, log: Path) -> None:
        self._log, self._size = log, log.stat().st_size  # a process that the program left behind may write on
        with log.with_suffix(".blobs").open("rb") as file:
            self._blobs = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def log(self, with_repeats: bool = True) -> Iterator[Record]:
        history: deque[Record] = deque(maxlen=_WINDOW)
        with self._log.open("rb") as file:
            for line in file:
                if file.tell() > self._size or not line.endswith(b"\n"):  # or the disk was full
                    return
                record = name, numbers = _parse(line)
                if name != "repeat":
                    history.append(record)
                    yield record
                    continue
                distance, length = numbers
                for _ in range(length * with_repeats):
                    history.append(history[-distance])
                    yield history[-1]

    def blob(self, offset: int) -> bytes:
        size = int.from_bytes(self._blobs[offset : offset + 8], "little")
        return self._blobs[offset + 8 : offset + 8 + size]

    def text(self, offset: int) -> str:
        return self.blob(offset).decode(errors="replace")

    def numbers(self, offset: int) -> list[int]:
        return [int(number) for number in np.frombuffer(self.blob(offset), np.uint64)]

    def records(self, offset: int) -> list[Record]:
        return [_parse(line) for line in self.blob(offset).splitlines()]

    def chunks(self, offset: int) -> Array:
        """The bytes of a buffer or an image."""
        return np.frombuffer(b"".join(map(self.blob, self.numbers(offset))), np.uint8)


def captures_in(folder: Path) -> Iterator[Capture]:
    """In the order in which the processes started."""
    for log in sorted(folder.glob("*.log")):
        if log.stat().st_size:
            yield Capture(log)


def _parse(line: bytes) -> Record:
    name, *numbers = line.split()
    return name.decode(), tuple(map(int, numbers))
