"""A case as written, with its variables filled in, to a checked Case."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vkrun.frontends.cases.case import Case, TensorSource
from vkrun.frontends.cases.model import CaseModel
from vkrun.frontends.cases.network_keys import read_network
from vkrun.frontends.cases.parameters import read_params
from vkrun.frontends.cases.shader_keys import check_expectations, read_shader, refuse_shader_keys
from vkrun.frontends.cases.sweep import Variables
from vkrun.frontends.cases.tensors import TensorReader
from vkrun.frontends.cases.validation import validate
from vkrun.frontends.cases.values import read_dtype
from vkrun.ir.errors import ProblemError, unknown
from vkrun.ir.expressions import evaluate
from vkrun.ir.plan import Spec
from vkrun.ir.window import PADDINGS
from vkrun.numerics.tolerance import Tolerance
from vkrun.ops.plans import find_kernel
from vkrun.ops.registry import families, make_problem


def build_case(
    document: Mapping[str, Any],
    suffix: str,
    variables: Variables,
    reader: TensorReader,
    file: Path | None,
    line: int,
    warnings: tuple[str, ...] = (),
) -> Case:
    """`suffix` is what the sweep adds to the name to make the id."""
    written = validate(CaseModel, document)
    if written.shader is None:
        refuse_shader_keys(written)
        if written.op is None and written.model is None:
            raise ProblemError("the key 'op' is missing")
    op, attrs = None if written.op is None else written.op.strip().lower(), written.attrs or {}
    params = read_params(written)
    inputs: dict[str, TensorSource] = {}
    problem = refusal = shader = network = None
    specs: dict[str, Spec] = {}
    try:
        if written.model is None:
            inputs = _read_inputs(written, op, params, reader)
        else:
            network, inputs = read_network(written, reader)
        specs = {name: source.spec for name, source in inputs.items()}
        attrs = _evaluate_attributes(op, attrs, params | specs)
        if op is not None:
            problem = make_problem(op, specs, attrs, any_types=written.shader is not None)
            if written.shader is None and written.kernel not in (None, "auto"):
                find_kernel(op, written.kernel)
        if written.shader is not None:
            shader, problem = read_shader(written, specs, params, problem, reader)
    except ProblemError as error:
        if written.expect_error is None:
            raise
        problem, refusal = None, str(error)
    outputs = shader.outputs if shader else problem.outputs if problem else None
    expect = {} if outputs is None else _read_expectations(written, outputs, params | specs, reader)
    if shader and op is None and written.expect_error is None:
        check_expectations(shader, expect)
    return Case(
        id=written.name + suffix,
        name=written.name,
        op=op,
        inputs=inputs,
        problem=problem,
        attrs=attrs,
        refusal=refusal,
        expect=expect,
        expect_error=written.expect_error,
        tolerance=Tolerance(**written.tolerance.model_dump()) if written.tolerance else None,
        variables=variables,
        tags=tuple(written.tags or ()),
        seed=written.seed,
        kernel=written.kernel,
        timeout=written.timeout,
        file=file,
        line=line,
        shader=shader,
        network=network,
        warnings=warnings,
        allow=tuple(written.allow or ()),
    )


def _read_inputs(
    written: CaseModel, op: str | None, params: Mapping[str, float], reader: TensorReader
) -> dict[str, TensorSource]:
    dtype = "float32" if written.dtype is None else read_dtype(written.dtype)
    signature = families()[op].signatures[op] if op in families() else None
    first = signature and written.inputs.get(signature.inputs[0])
    first_type = first.dtype.strip().lower() if first and first.dtype else dtype
    sources: dict[str, TensorSource] = {}
    earlier: dict[str, object] = dict(params)
    for name, tensor in written.inputs.items():
        if tensor is not None:
            default = (signature and signature.own_type(name, first_type)) or dtype
            sources[name] = reader.read(tensor, ("inputs", name), default, earlier)
            earlier[name] = sources[name].spec
    return sources


def _read_expectations(
    written: CaseModel, outputs: Mapping[str, Spec], names: Mapping[str, object], reader: TensorReader
) -> dict[str, TensorSource]:
    expect = {}
    for name, tensor in (written.expect or {}).items():
        if tensor is None:
            continue
        if name not in outputs:
            raise ProblemError(unknown("output", name, outputs), ("expect", name))
        source = reader.expected(tensor, name, outputs[name], names)
        if not source.generated:  # else it states only the shape and type, which now are checked
            expect[name] = source
    return expect


def _evaluate_attributes(
    op: str | None, attrs: Mapping[str, Any], names: Mapping[str, object]
) -> dict[str, Any]:
    """Sizes may be expressions, as in `padding: $R // 2`."""

    def evaluated(value: object) -> object:
        if isinstance(value, list):
            return [evaluated(item) for item in value]
        return evaluate(value, names) if isinstance(value, str) and not is_word(value) else value

    def is_word(text: str) -> bool:
        word = text.strip()
        return word not in names and (word.isidentifier() or word.lower().startswith(PADDINGS))

    result = dict(attrs)
    for name in attrs:
        if op in families() and name in families()[op].size_attributes:
            try:
                result[name] = evaluated(attrs[name])
            except ProblemError as error:
                raise ProblemError(f"{name}: {error}", ("attrs", name)) from None
    return result
