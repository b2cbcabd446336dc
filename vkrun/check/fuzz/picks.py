"""Hypothesis as the source of a problem's choices."""

from hypothesis import strategies as st

from vkrun.numerics.chooser import Pick

# Hypothesis favours numbers that it finds in loaded source files, which would tie a seed to what is imported.
_FIRST_INDEX = 7**9


def picker(draw: st.DrawFn) -> Pick:
    return lambda count: draw(st.integers(_FIRST_INDEX, _FIRST_INDEX + count - 1)) - _FIRST_INDEX
