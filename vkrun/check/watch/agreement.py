"""Whether the device's outputs are the simulator's, but for rounding."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from vkrun.frontends.watch.plans import Replica
from vkrun.frontends.watch.spans import Spans
from vkrun.ir.dtypes import type_of
from vkrun.ir.findings import Finding, Severity
from vkrun.ir.formats import FORMATS
from vkrun.ir.plan import Array, round_up
from vkrun.spirv.binary import Op

# No formula is known, so no bound can be derived. These are shares of an output's largest value.
_BEYOND_ROUNDING, _LEAST_TOLERANCE = 0.02, 1e-4
_COARSEST_STEP = 0.07  # of a packed format's colours, which have 4 bits or more
_MARGIN = 4  # over the difference that was seen, for devices that round in yet another way
_ATOMICS = {*range(227, 243), 318, 319, 5614, 5615, 6035}  # their order is the device's to choose
# What a shader with floats may keep in integers.
_READINGS = [np.dtype(name) for name in ("float32", "float16", "bfloat16", "int8", "uint8", "int32")]


class _Pair(NamedTuple):
    """The stretch of an output that the dispatch wrote, with zeros for the bytes that it left out."""

    name: str
    start: int  # in elements
    simulated: Array
    device: Array


class Agreement:
    def __init__(self, replica: Replica, outputs: Mapping[str, Array], written: Mapping[str, Spans]) -> None:
        self._opcodes, self._slots = replica.launch.pipeline.opcodes, replica.plan.slots
        self._pairs = []
        for name, spans in written.items():
            if not replica.plan.slots[name].addresses:
                dtype = outputs[name].dtype
                start, stop = spans.start // 8 * 8, min(round_up(spans.stop, 8), outputs[name].nbytes)
                ours, theirs = (
                    np.where(spans.flags(start, stop - start), each.reshape(-1).view(np.uint8)[start:stop], 0)
                    for each in (outputs[name], replica.after(name))
                )
                self._pairs.append(_Pair(name, start // dtype.itemsize, ours.view(dtype), theirs.view(dtype)))

    def finding(self) -> Finding | None:
        for pair in self._pairs if self._opcodes.isdisjoint(_ATOMICS) else ():
            if (places := self._wrong(pair)).size:
                first = places[0]
                message = (
                    f"{places.size:,} elements of {pair.name} differ between the device and the simulator by "
                    f"more than rounding: element {pair.start + first:,} is {pair.device[first]} on the "
                    f"device, and {pair.simulated[first]} when each instruction runs as it is written\n"
                    "The driver may be at fault, or the result may hang on a rounding or on the subgroup size"
                )
                return Finding("portability", Severity.WARNING, message)
        return None

    def tolerance(self) -> float:
        """For a case that holds other devices to this one's floats."""
        tolerances = [0.0]
        for pair in self._pairs:
            if type_of(pair.device.dtype.name).is_float:
                errors, largest = _errors(pair.simulated, pair.device)
                seen = errors[np.isfinite(errors)].max(initial=0)
                tolerances.append(
                    np.clip(_MARGIN * seen, _LEAST_TOLERANCE * largest, _BEYOND_ROUNDING * largest)
                )
        return float(f"{max(tolerances):.2g}")

    def _wrong(self, pair: _Pair) -> Array:
        own = pair.device.dtype
        wrong = pair.simulated.view(np.uint8) != pair.device.view(np.uint8)
        readings = [own] if type_of(own.name).is_float else [own, *_READINGS]
        for dtype in readings if Op.TYPE_FLOAT in self._opcodes else ():
            if wrong.any() and wrong.size % dtype.itemsize == 0:
                errors, largest = _errors(pair.simulated.view(dtype), pair.device.view(dtype))
                allowed = _BEYOND_ROUNDING * largest + 1e-30 if type_of(dtype.name).is_float else 1
                wrong &= np.repeat(~(errors <= allowed), dtype.itemsize)
        if (name := self._slots[pair.name].format) and "PACK" in name:
            errors, largest = _errors(
                *(FORMATS[name].decode(each[:, None]) for each in (pair.simulated, pair.device))
            )
            wrong &= np.repeat(~(errors <= _COARSEST_STEP * max(largest, 1)).all(axis=1), own.itemsize)
        return np.flatnonzero(wrong.reshape(-1, own.itemsize).any(axis=1))


def _errors(simulated: Array, device: Array) -> tuple[Array, float]:
    """And the largest value. A compiler may assume that there is no NaN or infinity, so those are right."""
    with np.errstate(all="ignore"):
        want, got = simulated.astype(np.float64), device.astype(np.float64)
        finite = np.isfinite(want)
        return np.where(finite, np.abs(want - got), 0), float(np.abs(want[finite]).max(initial=0))
