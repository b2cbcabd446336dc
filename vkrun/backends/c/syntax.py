"""Values as the text of C initializers, which C++ takes too."""

from collections.abc import Iterable

from vkrun.backends.c import document as doc


def row(*values: object) -> str:
    return (
        "{" + ", ".join(str(each).lower() if isinstance(each, bool) else str(each) for each in values) + "}"
    )


def structure(name: str, *members: object) -> str:
    """One of Vulkan's, with nothing chained to it."""
    return row(f"VK_STRUCTURE_TYPE_{name}", "NULL", *members)


def file_row(name: str | None, file: doc.File | None) -> str:
    return row(text(name) if name else "NULL", *((file.size, f"{file.crc32:#010x}") if file else (0, 0)))


def text(words: str) -> str:
    """A literal in which a user's name stays text. A question mark could start a trigraph."""
    plain = set(range(32, 127)) - set(b'"\\?')
    data = words.encode(errors="replace")[:1000]  # C99 promises literals of 4,095 characters
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in data) + '"'


class Statics:
    """The constants that a table points to. Equal ones are one."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, ...], str] = {}
        self.lines: list[str] = []

    def array(self, element: str, items: Iterable[object], stem: str = "info") -> str:
        rows = [str(item) for item in items]
        if rows and (key := (element, *rows)) not in self._names:
            name = self._names[key] = f"{stem}_{len(self._names)}"
            is_long = len(rows) > 1 and "{" in rows[0]
            body = "".join(f"\n        {each}," for each in rows) + "\n    " if is_long else ", ".join(rows)
            self.lines.append(f"    static const {element} {name}[] = {{{body}}};")
        return self._names[element, *rows] if rows else "NULL"
