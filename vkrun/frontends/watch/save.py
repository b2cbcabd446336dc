"""A watched dispatch as a case: a file, with a folder beside it for its module and its data."""

import io
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from vkrun.frontends.cases.write import write_cases
from vkrun.frontends.watch.plans import BEFORE, Replica
from vkrun.host.files import write_atomically
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.plan import Array, Binding, Descriptor, Role, Sampler
from vkrun.spirv.layout import Block, Scalar, Series, Type

_COMMENT = """One dispatch of {name}, as vkrun watch recorded it.
The expected values are what the device gave, so they are right only if the program was."""


def save_case(folder: Path, id_: str, replica: Replica, changed: Collection[str], tolerance: float) -> None:
    """`changed` are the slots that the dispatch writes. Raises UnsupportedError if no case can say it."""
    if not replica.snapshot.is_whole:
        raise UnsupportedError("its dispatch never ended")
    stem = re.sub(r"[^\w.+-]+", "_", id_).strip("._-")[:120] or "pipeline"
    stem += f"-{replica.launch.pipeline.digest[:8]}" * (stem != id_)  # ids that differ must stay apart
    slots = replica.plan.slots
    outputs = [name for name in slots if name in changed] or list(replica.plan.named(Role.OUTPUT))
    if not outputs:
        raise UnsupportedError("it has no output")

    def stored(name: str, array: Array) -> dict[str, str]:
        file = io.BytesIO()
        np.save(file, array)
        write_atomically(folder / f"{stem}.data" / f"{name}.npy", file.getvalue())
        return {"file": f"{stem}.data/{name}.npy", "dtype": array.dtype.name}

    specs = {name: {"shape": slot.spec.shape, "dtype": slot.spec.dtype} for name, slot in slots.items()}
    blank = [name for name, flags in replica.unwritten.items() if flags.all() and name not in outputs]
    given = {name: name + BEFORE * (name in outputs) for name in slots if name not in blank}
    case = {
        "name": stem,
        "shader": {"file": f"{stem}.data/module.spv", **_shader_keys(replica, outputs)},
        "inputs": {tensor: stored(tensor, replica.before(name)) for name, tensor in given.items()},
        "scratch": {name: specs[name] for name in blank},
        "outputs": {name: specs[name] for name in outputs},
        "expect": {name: stored(name, replica.after(name)) for name in outputs},
        "tolerance": tolerance and {"atol": tolerance},
    }
    write_atomically(folder / f"{stem}.data" / "module.spv", replica.launch.pipeline.code)
    write_cases(folder / f"{stem}.yaml", [_without_empty(case)], _COMMENT.format(name=stem))


def _shader_keys(replica: Replica, outputs: Collection[str]) -> dict[str, Any]:
    (dispatch,), slots, reflection = replica.plan.steps, replica.plan.slots, replica.reflection

    def tensors(slot: str) -> list[str]:
        return [slot + BEFORE, slot] if slot in outputs else [slot]

    def address(slot: str, offset: int) -> str:
        return f"address({', '.join(tensors(slot))}) + {offset}"

    def bound(binding: Binding) -> dict[str, Any] | None:
        if not isinstance(binding.source, str):
            return None
        if binding.mips:
            return {"levels": binding.slots}
        names = tensors(binding.source)
        entry = {
            "tensor": names if len(names) > 1 else names[0],
            "offset": binding.offset,
            "size": binding.size,
        }
        return _without_empty(entry)

    bind = {}
    for place, group in groupby(dispatch.bindings, lambda each: (each.set, each.binding)):
        elements = [bound(each) for each in group if each.kind is not Descriptor.SAMPLER]
        if elements:
            is_array = replica.launch.pipeline.variables[place][0].is_array
            bind["{}.{}".format(*place)] = elements if is_array else elements[0]
    pushed = {
        at: address(slot, int.from_bytes(dispatch.push[at : at + 8], "little"))
        for at, slot in dispatch.addresses
    }
    keys = {
        "entry": dispatch.module.entry,
        "groups": dispatch.groups,
        "subgroup_size": reflection.uses_subgroups and dispatch.subgroup_size,  # else it only bars devices
        "constants": {
            id_: reflection.constant(id_).type.unpack(int.from_bytes(value, "little"))
            for id_, value in dispatch.constants
        },
        "push": list(_members(reflection.push, dispatch.push, 0, pushed)) if reflection.push else None,
        "bind": bind,
        "samplers": {
            f"{each.set}.{each.binding}": _sampler_keys(each.sampler)
            for each in dispatch.bindings
            if each.sampler
        },
        "formats": {name: slot.format for name, slot in slots.items() if slot.format},
        "addresses": {
            name: {each.at: address(each.slot, each.offset) for each in slot.addresses}
            for name, slot in slots.items()
            if slot.addresses
        },
    }
    if pushed:
        raise UnsupportedError("an address in its push constants is not one whole member")
    return _without_empty(keys)


def _sampler_keys(sampler: Sampler) -> dict[str, str]:
    if not sampler.normalized:
        raise UnsupportedError("a case has no samplers with unnormalized coordinates")
    return {"filter": sampler.filter, "address": sampler.address, "mip_filter": sampler.mip_filter}


def _members(type_: Type, data: bytes, at: int, addresses: dict[int, str]) -> Iterator[object]:
    """The numbers of a block, in order. Each address that is used leaves `addresses`."""
    is_pair = isinstance(type_, Series) and type_.length == 2
    if at in addresses and type_.size == 8 and (isinstance(type_, Scalar) or is_pair):
        yield addresses.pop(at)
    elif isinstance(type_, Scalar):
        yield type_.unpack(int.from_bytes(data[at : at + type_.size], "little"))
    elif isinstance(type_, Series):
        for index in range(type_.length or 0):
            yield from _members(type_.element, data, at + index * type_.stride, addresses)
    elif isinstance(type_, Block):
        for member in type_.members.values():
            yield from _members(member.type, data, at + member.offset, addresses)


def _without_empty(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value}
