"""An op function is declared once. Its code, its full signature and its help all follow from that.

A keyword is declared as `name: Annotated[type, default, help]` in a TypedDict, which functions share.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from operator import itemgetter
from textwrap import fill
from typing import (
    Annotated,
    Any,
    Concatenate,
    ParamSpec,
    Protocol,
    TypedDict,
    TypeVar,
    cast,
    get_args,
    get_type_hints,
    overload,
)

from vkrun.frontends.python.arrays import Input
from vkrun.frontends.python.execute import DeviceChoice, execute
from vkrun.frontends.python.tensor import Tensor
from vkrun.ir.errors import unknown
from vkrun.ir.plan import Array
from vkrun.ops.registry import signature_of

P = ParamSpec("P")
Queued = TypeVar("Queued", covariant=True)
Finished = TypeVar("Finished", covariant=True)

_RESULT_HELP = """
An input is a Tensor, an array, a list, a number, or anything that has DLPack and is on the host.
If any input is a Tensor, the work is queued and the result is a Tensor; otherwise it is an array.
A bad shape, type or attribute raises vkrun.Error."""


class Keywords(TypedDict, total=False):
    """Those of every function."""

    kernel: Annotated[
        str, "auto", '"auto" picks the best kernel, and a name forces one. "naive" always exists.'
    ]
    device: Annotated[
        DeviceChoice,
        None,
        "A Device, an index or a part of a name. The default is the device of the Tensors given, "
        "or else the variable VKRUN_DEVICE, or else the best.",
    ]


class OpFunction(Protocol[P, Queued, Finished]):
    """What a type checker is told: a Tensor among the first two inputs gives Tensors."""

    @overload
    def __call__(self, first: Tensor, /, *args: P.args, **kwargs: P.kwargs) -> Queued: ...
    @overload
    def __call__(self, first: Input, second: Tensor, /, *args: Any, **kwargs: Any) -> Queued: ...
    @overload
    def __call__(self, first: Input, /, *args: P.args, **kwargs: P.kwargs) -> Finished: ...
    @overload
    def __call__(self, **kwargs: Any) -> Any: ...


def op_function(declared: Callable[Concatenate[Input, P], None]) -> OpFunction[P, Tensor, Array]:
    """The function of the op that has the declaration's name."""
    return cast(Any, _define(declared, itemgetter(0)))  # type: ignore[no-any-return]


def op_function_of_two(
    declared: Callable[Concatenate[Input, P], None],
) -> OpFunction[P, tuple[Tensor, Tensor], tuple[Array, Array]]:
    """The same, for an op with two outputs."""
    return cast(Any, _define(declared, tuple))  # type: ignore[no-any-return]


def _define(declared: Callable[..., None], result: Callable[[list[Any]], Any]) -> Callable[..., Any]:
    op, (signature, help_text) = declared.__name__, _expanded(declared)
    inputs, attributes = signature_of(op).all_inputs, signature_of(op).attributes
    parameters = signature.parameters.values()
    positional = [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    names = frozenset(signature.parameters)

    @wraps(declared)
    def function(*args: Any, **keywords: Any) -> Any:
        given = dict(zip(positional, args, strict=False), **keywords)
        values = defaults | given
        if values.keys() != names or len(given) != len(args) + len(keywords):
            for name in keywords.keys() - names:
                raise TypeError(f"{op}() got an {unknown('keyword', name, signature.parameters)}")
            signature.bind(*args, **keywords)  # too slow for every call, but it raises Python's own error
        operands, attrs = [values[name] for name in inputs], tuple([values[name] for name in attributes])
        return result(execute(op, operands, attrs, values["kernel"], values["device"]))

    vars(function)["__signature__"], function.__doc__ = signature, help_text
    return function


def _expanded(declared: Callable[..., None]) -> tuple[inspect.Signature, str]:
    """With each keyword in the place of `**keywords`, and at the end of the docstring's arguments."""
    *parameters, keywords = inspect.signature(declared).parameters.values()
    lines = [inspect.getdoc(declared) or ""]
    hints = get_type_hints(get_args(keywords.annotation)[0], include_extras=True)
    for name in sorted(hints, key=Keywords.__annotations__.__contains__):
        hint, default, text = get_args(hints[name])
        parameters.append(inspect.Parameter(name, keywords.KEYWORD_ONLY, default=default, annotation=hint))
        lines.append(fill(f"{name}: {text}", 104, initial_indent=" " * 4, subsequent_indent=" " * 8))
    return inspect.Signature(parameters), "\n".join([*lines, _RESULT_HELP])
