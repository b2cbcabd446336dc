"""A case of an op or of a user's shader, with one set of its data."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from vkrun.backends.c.bundle import Bundle, Check, Port, Trial
from vkrun.backends.c.document import Document
from vkrun.backends.c.folder import write_folder
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.running import slot_contents, structs_of, unpack_output
from vkrun.frontends.cases.structs import Structs
from vkrun.frontends.cases.texel_formats import TexelFormat
from vkrun.frontends.export.checks import check_of
from vkrun.frontends.export.target import Planner, prepared, reached, target_of
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError, UnsupportedError
from vkrun.ir.executor import Executor
from vkrun.ir.formats import Format
from vkrun.ir.plan import Array, Plan, Role, Spec
from vkrun.numerics.intervals import Expected
from vkrun.ops.registry import signature_of


def write_case(
    folder: Path,
    case: Case,
    executor: Executor,
    make: Planner,
    inputs: Mapping[str, Array],
    expected: Mapping[str, Expected],
    *,
    run: bool,
    as_judged: Plan | None = None,
) -> Document:
    """`run` stores the checksums of what the executor gives.

    A Plan `as_judged` is stored whole, with its weights unpacked, since its fault may lie in the packing.
    """
    plan = as_judged or make(executor.limits)
    contents = slot_contents(case, plan, inputs)
    contents = {name: contents[name] for name in plan.named(Role.INPUT)}
    checks = [check for name, each in expected.items() for check in _checks(case, plan, name, each)]
    all_structs = structs_of(case) if case.shader else []
    checks += [check for each in all_structs for check in _unchanged(each, contents[each.start])]
    gave = executor.execute(plan, contents).outputs if run else {}
    weights = signature_of(case.problem.op).weights if case.problem and not case.shader else None
    fills = {slot.starts_as for name, slot in plan.slots.items() if case.shader and name in case.shader.fills}
    constants = {name: array for name, array in contents.items() if name in fills - case.inputs.keys()}
    if as_judged:
        scratch = {name: replace(slot, role=Role.SCRATCH) for name, slot in plan.named(Role.PREPARED).items()}
        plan = Plan(plan.kernel, {**plan.slots, **scratch}, plan.preparation + plan.steps)
    elif weights:
        plan, constants = prepared(executor, make, {weights: contents[weights]}, set())

    idle = {name for each in all_structs for name in each.members} - reached(plan)  # their struct has them
    plan = replace(plan, slots={name: slot for name, slot in plan.slots.items() if name not in idle})

    def ports(role: Role) -> list[Port]:
        slots = {name: slot for name, slot in plan.named(role).items() if name not in constants}
        return [Port(name, name, slot.spec) for name, slot in slots.items()]

    bundle = Bundle(case.id, plan, constants, ports(Role.INPUT), ports(Role.OUTPUT))
    trial = Trial([contents[port.slot] for port in bundle.inputs], checks, gave)
    return write_folder(folder, bundle, target_of(executor, make, robust=case.shader is not None), trial)


def _checks(case: Case, plan: Plan, name: str, expected: Expected) -> Iterator[Check]:
    setup = case.shader
    for structs in structs_of(case) if setup else ():
        if name in structs.outputs:
            dtype = structs.members[name].dtype
            yield check_of(name, structs.name, expected, dtype, _member_places(structs, name))
            return
    slot = plan.slots[name]
    layout = setup.layouts.get(name) if setup else None
    if slot.addresses:  # which the runtime writes over these elements
        at = np.arange(expected.want.size) * slot.spec.nbytes // max(expected.want.size, 1)
        is_address = np.any([(each.at <= at) & (at < each.at + 8) for each in slot.addresses], axis=0)
        expected = expected.freed(is_address.reshape(expected.want.shape))
    if isinstance(layout, TexelFormat):
        yield from _channel_checks(name, layout.format, expected)
    elif setup and (layout or name in setup.unpack):
        yield check_of(name, name, expected, *_find_places(case, name, slot.spec, setup.outputs[name]))
    else:
        yield check_of(name, name, expected, slot.spec.dtype)


def _member_places(structs: Structs, name: str) -> Array:
    member = structs.members[name]
    indices = np.indices([length or 0 for length in member.lengths])
    return np.asarray(member.offset + np.tensordot(np.array(member.strides, np.int64), indices, 1))


def _unchanged(structs: Structs, start: Array) -> Iterator[Check]:
    """The members that are only read, in a buffer that is written."""
    written = {structs.members[name].offset for name in structs.outputs}
    for name, member in structs.members.items():
        if written and member.offset not in written:
            bits = structs.view(start, name).flatten().view(f"u{type_of(member.dtype).itemsize}")
            places = _member_places(structs, name)
            yield check_of(
                f"the bits of {name}", structs.name, Expected.exactly(bits), bits.dtype.name, places
            )


def _channel_checks(name: str, texel: Format, expected: Expected) -> Iterator[Check]:
    """A channel's code grows with its value, so the codes of the bounds are the bounds of its code."""
    channels, size = len(texel.fields), type_of(texel.dtype).itemsize
    only_nan = np.isnan(expected.low)
    ends = np.where(only_nan, -np.inf, expected.low), np.where(only_nan | expected.nan, np.inf, expected.high)
    if texel.numeric in ("UINT", "SINT"):
        steps = np.array([1 << bits - (texel.numeric == "SINT") for _, bits in texel.fields])
        least = -steps * (texel.numeric == "SINT")
        low, high = (texel.encode(np.clip(end.reshape(-1, channels), least, steps - 1)) for end in ends)
    else:
        low, high = (texel.encode(end.reshape(-1, channels)) for end in ends)
    if texel.numeric == "SNORM":  # two codes stand for -1
        low = np.where(low == -type_of(texel.dtype).range[1], low - 1, low)
    for letter, (start, bits) in zip("rgba", texel.fields, strict=False):
        element, shift = divmod(start, 8 * size)
        places = ((np.arange(len(low)) * texel.count + element) * size).astype(np.uint64)
        mask = ((1 << bits) - 1) << shift if bits < 8 * size else None
        flags = np.zeros(len(low), np.uint8)
        yield Check(f"{name}.{letter}", name, low[:, element], high[:, element], flags, places, mask)


def _find_places(case: Case, name: str, buffer: Spec, plain: Spec) -> tuple[str, Array]:
    """The type of the numbers in the buffer, and the offset from which `unpack` takes each element.

    That is read off digit by digit, by unpacking buffers whose numbers are the digits of their own index.
    """
    base = 2 if "bool" in (buffer.dtype, plain.dtype) else 64
    for dtype in dict.fromkeys((buffer.dtype, plain.dtype)):  # a buffer of words may hold narrower numbers
        count, rest = divmod(buffer.nbytes, type_of(dtype).itemsize)

        def unpacked(numbers: Array, dtype: str = dtype) -> Array:
            contents = numbers.astype(dtype).view(buffer.dtype).reshape(buffer.shape)
            return unpack_output(case, name, contents).reshape(-1)

        with suppress(ShaderError, IndexError, ValueError), np.errstate(all="ignore"):
            index, scale = np.zeros(plain.size, np.int64), 1
            while scale < count:
                index += scale * np.real(unpacked(np.arange(count) // scale % base)).astype(np.int64)
                scale *= base
            trial: Array = np.random.default_rng(0).integers(base, size=count)
            trial = trial / 4 - 8 if type_of(dtype).is_inexact and type_of(plain.dtype).is_inexact else trial
            if not rest and np.array_equal(unpacked(trial), trial[index]):
                return dtype, index * type_of(dtype).itemsize
    raise UnsupportedError(f"the unpack of {name} does more than move elements, so C could not judge {name}")
