"""A matrix product by its sizes alone. How its operands are gathered is the caller's business."""

from dataclasses import dataclass

from vkrun.ir.plan import ceil_div


@dataclass(frozen=True)
class GemmShape:
    """`groups` independent products, each of [rows, depth] by [depth, columns]."""

    rows: int
    columns: int
    depth: int
    groups: int = 1

    @property
    def outputs(self) -> int:
        return self.groups * self.rows * self.columns

    def count_tiles(self, rows: int, columns: int) -> int:
        return self.groups * ceil_div(self.rows, rows) * ceil_div(self.columns, columns)
