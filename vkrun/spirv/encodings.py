"""Telling when a compile error comes from how a file was saved, which its text does not show."""

import codecs
import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def encoding_faults(texts: Mapping[Path, bytes], said: str) -> Iterator[str]:
    """`texts` are the source and then what it may include, and `said` is what the compiler said."""
    for number, (file, text) in enumerate(texts.items()):
        if number and file.name not in said:
            continue
        if b"\0" in text:
            yield f"{file.name} has zero bytes, as the encoding UTF-16 gives; save it as UTF-8"
        elif number and text.startswith(codecs.BOM_UTF8):
            yield f"{file.name} is included, so its encoding must be UTF-8 without a byte order mark (BOM)"
        else:
            yield from _stray_characters(file, text, said)


def _stray_characters(file: Path, text: bytes, said: str) -> Iterator[str]:
    code = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text.decode("utf-8-sig", "replace"))
    for number, line in enumerate(code.split("\n"), 1):
        stray = _NOT_ASCII.search(line)
        if stray and re.search(rf"{re.escape(file.name)}[:(]{number}\b", said):
            name = f"U+{ord(stray[0]):04X} {unicodedata.name(stray[0], '')}".strip()
            what = (
                "a byte of an encoding other than UTF-8" if stray[0] == "\ufffd" else f"the character {name}"
            )
            yield f"{file.name}:{number} has {what}, but outside comments the encoding must be plain ASCII"
