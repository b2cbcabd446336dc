"""Calling the Python functions that a case names. Whatever goes wrong in one is that case's error."""

import inspect
import pickle
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from vkrun.frontends.cases.neighbours import importing_from, neighbours
from vkrun.frontends.cases.shader_setup import Hook
from vkrun.ir.dtypes import TYPES
from vkrun.ir.errors import ShaderError, unknown
from vkrun.ir.plan import Array
from vkrun.numerics.jitter import Probe
from vkrun.numerics.tracing import as_traced, tracing_in
from vkrun.spirv.glslang import read


def call_layout(hook: Hook, array: Array, shape: tuple[int, ...], sizes: Mapping[str, int]) -> Array:
    """After the array, a function may ask by name for sizes, parameters and the plain tensor's `shape`."""
    function, offered = _find(hook), {**sizes, "shape": shape}
    with _running(hook):
        result = function(array.copy(), **_asked_for(function, offered, skipped=1))
    return _as_array(result, str(hook))


def call_reference(
    hook: Hook, inputs: Mapping[str, Array], params: Mapping[str, float], probe: Probe | None = None
) -> Any:
    """A function takes every input by name, and those of the case's parameters that it asks for."""
    function = _find(hook)
    with _running(hook), probe.applied_in(_namespaces(hook, function)) if probe else nullcontext():
        asked = _asked_for(function, params, skipped=0)
        result = function(**{name: array.copy() for name, array in inputs.items()}, **asked)
    return _each_output(result, lambda array, which: _as_array(array, f"{hook}{which}"))


def trace_reference(hook: Hook, inputs: Mapping[str, Any], params: Mapping[str, float]) -> Any:
    """The same, on traced arrays. The hook's module and its neighbours make traced arrays too."""
    function = _find(hook)
    with _running(hook):
        with tracing_in(_namespaces(hook, function)):
            result = function(**inputs, **_asked_for(function, params, skipped=0))
        return _each_output(result, lambda array, _: as_traced(array))


def _each_output(result: Any, convert: Callable[[Any, str], Any]) -> Any:
    if isinstance(result, Mapping):
        return {name: convert(array, f", for {name},") for name, array in result.items()}
    if isinstance(result, tuple):
        return tuple(convert(array, "") for array in result)
    return convert(result, "")


def _namespaces(hook: Hook, function: Callable[..., Any]) -> list[dict[str, Any]]:
    own = getattr(function, "__globals__", {})
    is_installed = "site-packages" in own.get("__file__", "")
    namespaces = [{} if is_installed else own, *map(vars, neighbours(hook.file.parent))]
    return list({id(each): each for each in namespaces}.values())


def _asked_for(function: Callable[..., Any], offered: Mapping[str, Any], skipped: int) -> dict[str, Any]:
    """What the function names after its first arguments; or everything, if it takes any keyword."""
    parameters = list(inspect.signature(function).parameters.values())[skipped:] if offered else []
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return dict(offered)
    return {parameter.name: offered[parameter.name] for parameter in parameters if parameter.name in offered}


def _as_array(result: Any, subject: str) -> Array:
    if hasattr(result, "detach"):  # PyTorch's tensor, of which NumPy takes no gradient and no bfloat16
        result = result.detach().cpu()
        result = result.float() if "bfloat16" in str(result.dtype) else result
    try:
        array = np.asarray(result)
    except (ValueError, TypeError, RuntimeError):
        array = np.asarray(None)
    if array.dtype.name not in TYPES:
        raise ShaderError(f"{subject} must give an array of numbers, not {type(result).__name__}")
    return array


def _find(hook: Hook) -> Callable[..., Any]:
    if hook.pickled:
        with _running(hook):
            return _unpickled(hook.pickled)
    text = read(hook.file)
    with _running(hook):
        module = _load(hook.file, text)
    functions: dict[str, Callable[..., Any]] = {
        name: value for name, value in vars(module).items() if callable(value)
    }
    if hook.function not in functions:
        raise ShaderError(unknown(f"function in {hook.file.name}", hook.function, functions))
    return functions[hook.function]


@lru_cache(64)
def _unpickled(pickled: bytes) -> Callable[..., Any]:
    function: Callable[..., Any] = pickle.loads(pickled)
    return function


@lru_cache(64)
def _load(path: Path, text: bytes) -> ModuleType:
    """Once for each text."""
    module = ModuleType(f"vkrun_hook_{abs(hash(path))}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look for it there
    exec(compile(text, path, "exec"), vars(module))
    return module


@contextmanager
def _running(hook: Hook) -> Iterator[None]:
    try:
        with importing_from(hook.file.parent), np.errstate(all="ignore"):  # poison passes through unpack
            yield
    except (Exception, SystemExit) as error:
        files = (str(hook.file), "<dynamic-code>")  # cloudpickle may give code that name
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename in files]
        place = f" at {hook.file}:{lines[-1]}" if lines else ""
        raise ShaderError(f"{hook} raised {type(error).__name__}{place}: {error}") from None
