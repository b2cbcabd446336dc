"""Whether the device's outputs are the simulator's, but for rounding."""

from collections.abc import Mapping

import numpy as np

from vkrun.backends.sim.footprints import Footprint
from vkrun.frontends.watch.plans import Replica
from vkrun.ir.dtypes import type_of
from vkrun.ir.findings import Finding, Severity
from vkrun.ir.plan import Array
from vkrun.spirv.binary import Op

# No formula is known, so no bound can be derived. This share of the largest value is far beyond rounding.
TOLERANCE = 0.02
_ATOMICS = {*range(227, 243), 318, 319, 5614, 5615, 6035}  # their order is the device's to choose
# What a shader with floats may keep in integers.
_READINGS = [np.dtype(name) for name in ("float32", "float16", "bfloat16", "int8", "uint8", "int32")]


def disagreement(
    replica: Replica, outputs: Mapping[str, Array], footprints: Mapping[str, Footprint]
) -> Finding | None:
    opcodes = replica.launch.pipeline.opcodes
    if not replica.snapshot.is_whole or not opcodes.isdisjoint(_ATOMICS):
        return None
    for name, simulated in outputs.items():
        if name not in footprints or not footprints[name].written.any() or replica.plan.slots[name].addresses:
            continue
        written, device = footprints[name].written, replica.after(name)
        ours, theirs = (np.where(written, each.reshape(-1).view(np.uint8), 0) for each in (simulated, device))
        wrong = ours != theirs
        is_float = type_of(device.dtype.name).is_float
        if Op.TYPE_FLOAT in opcodes and wrong.any():
            for dtype in (device.dtype,) if is_float else (device.dtype, *_READINGS):
                if ours.size % dtype.itemsize == 0:
                    wrong &= np.repeat(_differ(ours.view(dtype), theirs.view(dtype)), dtype.itemsize)
        if wrong.any():
            places = np.flatnonzero(wrong.reshape(-1, device.itemsize).any(axis=1))
            first = places[0]
            message = (
                f"{places.size:,} elements of {name} differ between the device and the simulator by "
                f"more than rounding: element {first:,} is {device.flat[first]} on the device, and "
                f"{simulated.flat[first]} when each instruction runs as it is written\n"
                "The driver may be at fault, or the result may hang on a rounding or on the subgroup size"
            )
            return Finding("portability", Severity.WARNING, message)
    return None


def _differ(simulated: Array, device: Array) -> Array:
    """A compiler may assume that there is no NaN and no infinity, so those decide nothing."""
    with np.errstate(all="ignore"):
        want, got = simulated.astype(np.float64), device.astype(np.float64)
        finite = np.isfinite(want)
        allowed = (
            1
            if type_of(simulated.dtype.name).is_integer
            else TOLERANCE * np.abs(want[finite]).max(initial=0) + 1e-30
        )
        return np.asarray(finite & ~(np.abs(want - got) <= allowed))
