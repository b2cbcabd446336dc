"""`vkrun.jit`: a function is traced once for each set of shapes, and then replayed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, TypeVar, overload

import numpy as np

from vkrun.frontends.python.arrays import to_array
from vkrun.frontends.python.compiled import Compiled
from vkrun.frontends.python.execute import DeviceChoice, check_home
from vkrun.frontends.python.tensor import Tensor
from vkrun.frontends.python.trace import Trace
from vkrun.host.recent import Recent
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array, Spec
from vkrun.ir.shown import shown

F = TypeVar("F", bound=Callable[..., Any])

_KEPT_TRACES = 16  # each holds device memory for its intermediate results


@overload
def jit(function: F, *, device: DeviceChoice = None) -> F: ...
@overload
def jit(*, device: DeviceChoice = None) -> Callable[[F], F]: ...
def jit(function: Callable[..., Any] | None = None, *, device: DeviceChoice = None) -> Any:
    """Make a function of Tensors cost the host as little as one operation, with the same bits as before.

        @vkrun.jit
        def block(x):
            return vkrun.maximum(vkrun.conv(x, w, padding="same") + x, 0)

    The first call with given shapes and types runs the function on Tensors that have no values, and records
    its operations. Later calls replay them. So only the Tensors and arrays among the arguments may change:
    whatever else the function reads, such as `w` above, keeps the value that it had then. Another value of
    any other argument, such as a number, is traced anew.

    Arguments and results may lie in tuples, lists and dicts. If any argument is a Tensor, the results are
    Tensors; otherwise they are arrays. `device` is as for an op function.
    """
    if function is None:
        return partial(jit, device=device)
    if not callable(function):
        raise ProblemError(f"jit takes a function, not {shown(function)}")
    traces = Recent[_Traced](_KEPT_TRACES)

    @wraps(function)
    def replay(*args: Any, **keywords: Any) -> Any:
        values: list[Tensor | Array] = []
        key = _key(args, values), _key(keywords, values) if keywords else None
        homes = {value._device for value in values if isinstance(value, Tensor)}
        if not values or any(isinstance(home, Trace) for home in homes):
            return function(*args, **keywords)  # there is nothing to trace, or it joins its caller's trace
        traced = traces.get(key, lambda: _trace(function, (args, keywords), values, homes, device))
        results = traced.compiled(values)
        finished = iter(results if homes else traced.compiled.device._download(results))
        return _replaced(traced.result, lambda leaf: next(finished) if isinstance(leaf, Tensor) else leaf)

    return replay


@dataclass(frozen=True)
class _Traced:
    compiled: Compiled
    result: object  # as the function gave it. Its Tensors stand for the Graph's outputs, in order


def _trace(
    function: Callable[..., Any],
    arguments: object,
    values: list[Tensor | Array],
    homes: set[Any],
    choice: DeviceChoice,
) -> _Traced:
    name = getattr(function, "__name__", "the function")
    if len(homes) > 1:
        raise ProblemError(
            f"the arguments of {name} are on different Devices; move them with Device.tensor()"
        )
    if homes:
        (home,) = homes
        check_home(home, choice)
        choice = home
    trace = Trace(name, choice)
    inputs = [trace.placeholder(Spec(value.shape, value.dtype.name)) for value in values]
    unused, leaves = iter(inputs), list[object]()
    args, keywords = _replaced(arguments, lambda leaf: next(unused) if _has_values(leaf) else leaf)
    try:
        result = function(*args, **keywords)
        _replaced(result, leaves.append)
        outputs = [trace.name_of(leaf) for leaf in leaves if isinstance(leaf, Tensor)]
    finally:
        trace.ended = True
    names = [each._storage for each in inputs]
    return _Traced(Compiled(trace._real, trace.builder.graph(outputs), names, trace.held), result)


def _has_values(leaf: object) -> bool:
    return hasattr(leaf, "__dlpack__") and not isinstance(leaf, np.generic)


def _key(argument: Any, values: list[Tensor | Array]) -> object:
    """All that a trace depends on. The Tensors and arrays are added to `values`."""
    if isinstance(argument, Tensor):
        values.append(argument)
        return argument._device, argument._kind
    if isinstance(argument, tuple | list):
        return type(argument), *[_key(item, values) for item in argument]
    if isinstance(argument, dict):
        return type(argument), *[(name, _key(item, values)) for name, item in argument.items()]
    if _has_values(argument):
        values.append(array := to_array("an argument", argument))
        return array.shape, array.dtype.name
    if isinstance(argument, float | complex | np.generic):
        return type(argument), repr(argument)  # which tells -0.0 from 0.0, and finds NaN again
    try:
        hash(argument)
    except TypeError:
        raise ProblemError(
            "under vkrun.jit, an argument is a Tensor, an array, a tuple, list or dict of such, or something "
            f"hashable; {type(argument).__name__} is none of these"
        ) from None
    return type(argument), argument


def _replaced(tree: Any, replace: Callable[[Any], Any]) -> Any:
    """The same tuples, lists and dicts, with each other thing in them replaced."""
    if isinstance(tree, dict):
        return {name: _replaced(item, replace) for name, item in tree.items()}
    if isinstance(tree, tuple | list):
        return getattr(tree, "_make", type(tree))([_replaced(item, replace) for item in tree])
    return replace(tree)
