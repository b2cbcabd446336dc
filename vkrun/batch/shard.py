"""One machine's share of the cases."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from vkrun.ir.errors import UsageError


@dataclass(frozen=True)
class Shard:
    index: int  # from 1
    count: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", str(text))
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise UsageError(f"a shard is I/N with I from 1 to N, as 2/4, not {text!r}")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"

    def holds(self, case_id: str) -> bool:
        """By the id alone, so that adding or reordering cases moves no other."""
        return _hash(case_id) % self.count == self.index - 1


def fingerprint(texts: Iterable[str]) -> str:
    """The same for the same texts in any order: shards of one run agree on it."""
    return f"{sum(map(_hash, texts)) % 2**64:016x}"


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="backslashreplace")).digest()[:8])
