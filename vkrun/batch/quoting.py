"""Command lines that a user can paste into the shell of this system."""

import os
import re
import shlex
import sys
from collections.abc import Iterable

from vkrun.host.text import one_line

# PowerShell cuts a word such as -a.b in two, and takes 1kb or 0x10 for a number.
_BARE_ON_WINDOWS = re.compile(r"[A-Za-z_./\\][\w./\\:-]*|--?[a-z][a-z-]*|\d+(\.\d+)?", re.ASCII)
_SPECIAL_IN_POWERSHELL = '$`"\u201c\u201d\u201e'


def command_line(words: Iterable[str], platform: str = sys.platform) -> str:
    """For a POSIX shell, or on Windows for PowerShell.

    cmd.exe reads the latter alike, unless a word holds $, `, ", % or a control character.
    """
    return " ".join(map(_for_powershell if platform == "win32" else _for_posix, words))


def _for_posix(word: str) -> str:
    if one_line(word) == word:
        return shlex.quote(word)
    return "$'" + "".join(map(_posix_byte, os.fsencode(word))) + "'"  # printable, and still the same word


def _posix_byte(byte: int) -> str:
    return chr(byte) if 32 <= byte < 127 and byte not in b"'\\" else f"\\x{byte:02x}"


def _for_powershell(word: str) -> str:
    return word if _BARE_ON_WINDOWS.fullmatch(word) else '"' + "".join(map(_powershell_character, word)) + '"'


def _powershell_character(character: str) -> str:
    if one_line(character) != character:
        return f"$([char]{ord(character)})"
    return f"`{character}" if character in _SPECIAL_IN_POWERSHELL else character
