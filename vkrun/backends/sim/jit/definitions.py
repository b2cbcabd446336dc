"""A function once it is built, and how hard LLVM is to work on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

# A switch of stacks writes below the stack pointer, and Windows' probes know only the thread's own stack.
_ATTRIBUTES = 'nounwind noredzone "no-stack-arg-probe"'


class Level(Enum):
    """Of optimization."""

    NONE = auto()
    LIGHT = auto()  # for code written with care, a few passes do nearly as much as all of LLVM's
    FULL = auto()


@dataclass(frozen=True)
class Definition:
    name: str
    head: str
    body: str
    callees: Mapping[str, str]  # the declaration of each, by name

    def text(self, linkage: str = "", attributes: str = "") -> str:
        return f"define {linkage} {self.head} {attributes} {_ATTRIBUTES} {{\n{self.body}\n}}"
