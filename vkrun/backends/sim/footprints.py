"""Which bytes of each slot a dispatch touched."""

from dataclasses import dataclass

from vkrun.ir.plan import Array


@dataclass(frozen=True)
class Footprint:
    """A bool for each byte of a slot. An atomic that changes a cell both reads and writes it."""

    read: Array
    written: Array
    not_atomic: Array  # the bytes that some other access than an atomic touched
