"""Users' text: read however it was saved, and made safe to show."""

import re

import webencodings

# Control characters but tab and newline; those that reorder a line; those that XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def decoded(content: bytes) -> str:
    """UTF-8, or what a byte order mark says."""
    text: str = webencodings.decode(content, webencodings.UTF8)[0]
    return text


def printable(text: str) -> str:
    r"""The text with each character that a terminal would obey spelled out, as `\x1b`."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    """As `printable`, for a name, which must not start a line of its own."""
    return printable(text).replace("\n", r"\n").replace("\t", r"\t")
