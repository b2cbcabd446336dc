"""Reading a shader case's own keys, and writing them out again."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vkrun.frontends.cases.block_formats import BlockFormat
from vkrun.frontends.cases.layouts import read_layout
from vkrun.frontends.cases.model import CaseModel, TensorModel
from vkrun.frontends.cases.parameters import check_unlike, read_ranges
from vkrun.frontends.cases.shader_model import ShaderModel
from vkrun.frontends.cases.shader_setup import Hook, Packing, ShaderSetup
from vkrun.frontends.cases.step_keys import by_text, read_step
from vkrun.frontends.cases.tensors import TensorReader
from vkrun.frontends.cases.texel_formats import TexelFormat
from vkrun.frontends.cases.validation import validate
from vkrun.ir.attributes import one_of
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import Location, ProblemError, unknown
from vkrun.ir.plan import Spec
from vkrun.ir.problem import Problem, check_size
from vkrun.ops.registry import family_of, problem_sizes, signature_of

_OWN_ATTRIBUTES = {"acc_dtype": ("float32", "float16", "bfloat16", "float64"), "math": ("strict", "half")}


def refuse_shader_keys(written: CaseModel) -> None:
    """In a case that has no shader."""
    keys = ("outputs", "scratch", "reference", "params", "fuzz")
    places: list[Location] = [(key,) for key in keys if getattr(written, key)]
    places += [(section, name, key) for section, name, key, _ in _hook_texts(written)]
    for where in places:
        raise ProblemError(f"{where[-1]} is for your own shader, but the case has no key 'shader'", where)


def read_shader(
    written: CaseModel,
    inputs: Mapping[str, Spec],
    params: Mapping[str, float],
    problem: Problem | None,
    reader: TensorReader,
) -> tuple[ShaderSetup, Problem | None]:
    """The problem comes back with the float types that the case gives its outputs."""
    _check_keys(written, problem)
    sizes = problem_sizes(problem)
    if problem:
        check_unlike(params, [*sizes, *problem.outputs], problem.op)
    for name, spec in inputs.items():
        check_size(name, spec, ("inputs", name))
    hooks: dict[str, dict[str, Hook]] = {"pack": {}, "unpack": {}}
    layout_texts: dict[Location, str] = {}
    for section, name, key, text in _hook_texts(written):
        if section == "scratch" or (section, key) == ("inputs", "unpack"):
            raise ProblemError(f"{section}.{name} takes no {key}: it is never judged", (section, name, key))
        if ":" in text or ".py" in text:
            hooks[key][name] = _read_hook(text, reader, (section, name, key))
        else:
            layout_texts[section, name, key] = text

    buffers, fills = _read_buffers(written, inputs, {**params, **sizes}, problem, reader)
    outputs = {name: spec for name, spec in buffers.items() if name not in _present(written.scratch)}
    if problem:
        outputs = {
            name: _judged(name, spec, problem, name in hooks["unpack"]) for name, spec in outputs.items()
        }
        problem = replace(problem, outputs=outputs)
    for name in sorted(hooks["pack"].keys() - hooks["unpack"].keys() - inputs.keys()):
        raise ProblemError(f"the output {name} has pack, so it needs unpack too", ("outputs", name))

    models = dict(validate_steps(written.shader))
    tensors = {**inputs, **buffers, **outputs}
    setup = ShaderSetup(
        steps=tuple(read_step(model, reader.folder, tensors, where) for where, model in models.items()),
        tune={key: tuple(values) for model in models.values() for key, values in by_text(model.tune).items()},
        outputs=outputs,
        buffers=buffers,
        fills=fills,
        pack=hooks["pack"],
        unpack=hooks["unpack"],
        reference=None
        if written.reference is None
        else _read_hook(written.reference, reader, ("reference",)),
        written={
            "shader": [model.model_dump(exclude_unset=True) for model in models.values()],
            "inputs": {
                name: tensor.model_dump(include={"shape"}, exclude_none=True)
                for name, tensor in _present(written.inputs).items()
            },
            "attrs": written.attrs or {},
            "outputs": _dump(written.outputs, buffers),
            "scratch": _dump(written.scratch, buffers),
        },
        layouts=_read_layouts(written, layout_texts, {*hooks["pack"], *hooks["unpack"]}, tensors, problem),
        params=params,
        fuzz=read_ranges(written, params, sizes, tensors),
    )
    return setup, problem


def check_expectations(setup: ShaderSetup, expected: Collection[str]) -> None:
    """In a case with no op."""
    for name in setup.outputs:
        if setup.reference is None and name not in expected:
            raise ProblemError(
                f"nothing says what {name} should be: give an op, a reference, or its values under expect",
                ("outputs", name),
            )


def with_shader(
    document: Mapping[str, Any], setup: ShaderSetup, folder: Path | None = None
) -> dict[str, Any]:
    """A case's document, with the setup's keys added. Paths are relative to `folder`, or else absolute."""

    def spell(path: Path) -> str:
        return str(path) if folder is None else os.path.relpath(path.resolve(), folder.resolve())

    def with_hooks(name: str, tensor: Mapping[str, Any]) -> dict[str, Any]:
        if name in setup.layouts:
            return {**tensor, "pack": str(setup.layouts[name])}
        hooks = {"pack": setup.pack.get(name), "unpack": setup.unpack.get(name)}
        return {**tensor, **{key: f"{spell(h.file)}:{h.function}" for key, h in hooks.items() if h}}

    steps = []
    for written, step in zip(setup.written["shader"], setup.steps, strict=True):
        folders = (
            {"include_dirs": list(map(spell, step.source.include_dirs))} if step.source.include_dirs else {}
        )
        steps.append({**written, "file": spell(step.source.file), **folders})
    outputs = {name: with_hooks(name, setup.written["outputs"].get(name, {})) for name in setup.outputs}
    keys = {
        "shader": steps if len(steps) > 1 else steps[0],
        "inputs": {name: with_hooks(name, tensor) for name, tensor in document["inputs"].items()},
        "scratch": document.get("scratch", setup.written["scratch"]),
        "outputs": {
            name: tensor | document.get("outputs", {}).get(name, {})
            for name, tensor in outputs.items()
            if tensor
        },
        "reference": setup.reference and f"{spell(setup.reference.file)}:{setup.reference.function}",
        "params": {**setup.params, **document.get("params", {})},
        "fuzz": document.get("fuzz", {key: list(span) for key, span in setup.fuzz.items()}),
    }
    return {
        key: value
        for key, value in {**document, **keys}.items()
        if value not in (None, {}) and key != "kernel"
    }


def _check_keys(written: CaseModel, problem: Problem | None) -> None:
    if written.kernel is not None:
        raise ProblemError(
            "kernel names a built-in kernel, but the case has a shader of its own", ("kernel",)
        )
    if problem and written.reference is not None:
        raise ProblemError("the op supplies the reference: give op or reference, not both", ("reference",))
    for name, value in ({} if problem else written.attrs or {}).items():
        if name not in _OWN_ATTRIBUTES:
            known = " and ".join(_OWN_ATTRIBUTES)
            raise ProblemError(
                f"attrs belong to an op, but the case has none; it may give {known}", ("attrs",)
            )
        one_of(name, value, _OWN_ATTRIBUTES[name])
    if not problem and not _present(written.outputs):
        raise ProblemError("a shader case needs the key 'op', or else 'outputs'")


def validate_steps(shader: object) -> Iterator[tuple[Location, ShaderModel]]:
    if shader == []:
        raise ProblemError("the list of the shader's steps is empty", ("shader",))
    for number, step in enumerate(shader if isinstance(shader, list) else [shader]):
        where: Location = ("shader", number) if isinstance(shader, list) else ("shader",)
        yield where, validate(ShaderModel, step, where)


def _read_buffers(
    written: CaseModel,
    inputs: Mapping[str, Spec],
    numbers: Mapping[str, float],
    problem: Problem | None,
    reader: TensorReader,
) -> tuple[dict[str, Spec], dict[str, Any]]:
    """The outputs and the scratch, and the numbers that some of them start as."""
    supplied = problem.outputs if problem else {}
    buffers, fills = dict(supplied), {}
    for section in ("outputs", "scratch"):
        for name, tensor in _present(getattr(written, section)).items():
            where = (section, name)
            if problem and section == "outputs" and name not in supplied:
                raise ProblemError(unknown(f"output of {problem.op}", name, supplied), where)
            if name in inputs or (section == "scratch" and name in buffers):
                hint = f"; for work in place, give it another name and write bind: {{0: [{name}, OTHER]}}"
                raise ProblemError(f"two tensors are named {name}{hint * (name in inputs)}", where)
            if tensor.data is not None or tensor.file is not None or isinstance(tensor.fill, str):
                raise ProblemError(
                    f"{section}.{name} starts as poison, or as a number under fill; "
                    "right values go under expect",
                    where,
                )
            own = supplied.get(name)
            dtype = own.dtype if own else (written.dtype or "float32").strip().lower()
            names = {**inputs, **buffers, **supplied, **numbers}
            source = reader.read(tensor, where, dtype, names, own.shape if own else None)
            check_size(name, source.spec, where)
            buffers[name] = source.spec
            if source.fill is not None:
                fills[name] = source.fill
    return buffers, fills


def _judged(name: str, buffer: Spec, problem: Problem, unpacks: bool) -> Spec:
    """An op's output keeps its shape. Its float type follows the buffer's, and so does its bound."""
    own = problem.outputs[name]
    if buffer.shape != own.shape and not unpacks:
        raise ProblemError(
            f"outputs.{name} has shape {list(buffer.shape)}, but {problem.op} gives {list(own.shape)}; "
            "another layout needs unpack",
            ("outputs", name, "shape"),
        )
    encoded = type_of(buffer.dtype).category is not type_of(own.dtype).category
    if buffer.dtype == own.dtype or not type_of(own.dtype).is_inexact or (encoded and unpacks):
        return own
    if encoded or signature_of(problem.op).keeps_type:
        raise ProblemError(
            f"{name} of this {problem.op} is {own.dtype}, not {buffer.dtype}", ("outputs", name, "dtype")
        )
    return replace(own, dtype=buffer.dtype)


def _present(tensors: Mapping[str, TensorModel | None] | None) -> dict[str, TensorModel]:
    return {name: tensor for name, tensor in (tensors or {}).items() if tensor is not None}


def _dump(tensors: Mapping[str, TensorModel | None] | None, buffers: Mapping[str, Spec]) -> dict[str, Any]:
    return {
        name: tensor.model_dump(exclude_unset=True, exclude={"pack", "unpack"})
        | {"dtype": buffers[name].dtype}
        for name, tensor in _present(tensors).items()
    }


def _hook_texts(written: CaseModel) -> Iterator[tuple[str, str, str, str]]:
    """Each one's section, tensor, key and text."""
    for section in ("inputs", "outputs", "scratch", "expect"):
        for name, tensor in (getattr(written, section) or {}).items():
            if tensor is not None and tensor.pack is not None:
                yield section, name, "pack", tensor.pack
            if tensor is not None and tensor.unpack is not None:
                yield section, name, "unpack", tensor.unpack


def _read_layouts(
    written: CaseModel,
    texts: Mapping[Location, str],
    hooked: Collection[str],
    tensors: Mapping[str, Spec],
    problem: Problem | None,
) -> dict[str, Packing]:
    layouts: dict[str, Packing] = {}
    for where, text in texts.items():
        section, name, key = map(str, where)
        try:
            if name not in tensors:
                raise ProblemError(unknown("tensor", name, tensors))
            if coding := BlockFormat.find(text) or TexelFormat.find(text):
                coding.check(tensors[name], section == "inputs", bool(written.expect))
            size_names = _size_names(problem, name) if problem and not coding else None
            layout = coding or read_layout(text, tensors[name].shape, size_names)
            if name in hooked or layouts.setdefault(name, layout) != layout:
                raise ProblemError("a built-in layout packs and unpacks, so it takes no other beside it")
        except ProblemError as error:
            raise ProblemError(f"{section}.{name}.{key}: {error}", where) from None
    return layouts


def _size_names(problem: Problem, name: str) -> Sequence[str] | None:
    """A tensor whose axes the op does not name, as `indices`, has those of one with its shape."""
    named, specs = family_of(problem.op).size_names(problem), {**problem.outputs, **problem.inputs}
    alike = (
        other
        for other in (name, *specs)
        if other in named and name in specs and specs[other].shape == specs[name].shape
    )
    return next((named[other] for other in alike), None)


def _read_hook(text: str, reader: TensorReader, where: Location) -> Hook:
    if text in reader.functions:
        return reader.functions[text]
    file, _, function = text.strip().rpartition(":")
    if not file or not function.strip().isidentifier():
        raise ProblemError(f"{where[-1]} must read file.py:function, not {text!r}", where)
    return Hook((reader.folder / file).absolute(), function.strip())
