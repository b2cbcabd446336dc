"""Lines and tables for the terminal, in which nothing is markup and no figure is cut short."""

from collections.abc import Collection, Sequence

from rich.cells import cell_len
from rich.console import Console


def say(*lines: str) -> None:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    for line in lines:
        console.print(line)


def show_table(headings: Sequence[str], rows: Sequence[Sequence[str]], figures: Collection[str]) -> None:
    """The columns with `figures` as their headings are set to the right. No rows, no table."""
    widths = [max(map(cell_len, column)) for column in zip(headings, *rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        cells = []
        for heading, width, cell in zip(headings, widths, row, strict=True):
            gap = " " * (width - cell_len(cell))
            cells.append(gap + cell if heading in figures else cell + gap)
        return "   ".join(cells).rstrip()

    if rows:
        say("\n".join([line(headings), "─" * cell_len(line(headings)), *map(line, rows)]))
