"""Which of many patterns match a text, without trying each. The only wildcard is `*`, for any text."""

import fnmatch
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

Fragment = tuple[str, ...]  # neighbouring characters
_LONGEST_FRAGMENT = 3
_DEPTH = 4  # fragments by which a pattern is filed


def matches(pattern: str, text: str) -> bool:
    return bool(_compiled(pattern).match(text))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(re.sub(r"[\[?]", r"[\g<0>]", pattern)))  # ids hold brackets


@dataclass
class _Node:
    numbers: list[int] = field(default_factory=list)  # of the patterns that are filed here
    children: dict[Fragment, "_Node"] = field(default_factory=dict)


class Wildcards:
    """A text matches a pattern only if it holds all its fragments. So each is filed under its rarest."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self._root = _Node()
        needs = [_needed_fragments(pattern) for pattern in patterns]
        popularity = Counter(fragment for needed in needs for fragment in needed)
        self._lengths = {len(fragment) for fragment in popularity}
        for number, needed in enumerate(needs):
            node = self._root
            for fragment in sorted(needed, key=lambda each: (popularity[each], each))[:_DEPTH]:
                node = node.children.setdefault(fragment, _Node())
            node.numbers.append(number)

    def matching(self, text: str) -> list[int]:
        """The numbers of the patterns, in order."""
        held = set().union(*(_fragments(text, length) for length in self._lengths))
        reached = [self._root]
        for node in reached:  # which grows meanwhile
            reached += [node.children[fragment] for fragment in node.children.keys() & held]
        return sorted(n for node in reached for n in node.numbers if matches(self._patterns[n], text))


def _needed_fragments(pattern: str) -> set[Fragment]:
    pieces = filter(None, pattern.split("*"))
    return set().union(*(_fragments(piece, min(len(piece), _LONGEST_FRAGMENT)) for piece in pieces))


def _fragments(text: str, length: int) -> set[Fragment]:
    return set(zip(*(text[start:] for start in range(length)), strict=False))
