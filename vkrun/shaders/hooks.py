"""Calling the Python functions that a case names. Whatever goes wrong in one is that case's error."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from vkrun.core.dtypes import TYPES
from vkrun.core.errors import ShaderError, unknown
from vkrun.core.plan import Array
from vkrun.shaders.setup import Hook
from vkrun.spirv.glslang import read


def call_layout(hook: Hook, array: Array, shape: tuple[int, ...], sizes: Mapping[str, int]) -> Array:
    """After the array, a function may ask for sizes by name, and for the plain tensor's `shape`."""
    function, offered = _find(hook), {**sizes, "shape": shape}
    with _blaming(hook):
        wanted = list(inspect.signature(function).parameters)[1:]
        result = function(array.copy(), **{name: offered[name] for name in wanted if name in offered})
    return _as_array(result, str(hook))


def call_reference(hook: Hook, inputs: Mapping[str, Array]) -> Mapping[str, Array] | Array:
    function = _find(hook)
    with _blaming(hook):
        result = function(**{name: array.copy() for name, array in inputs.items()})
    if isinstance(result, Mapping):
        return {name: _as_array(array, f"{hook}, for {name},") for name, array in result.items()}
    return _as_array(result, str(hook))


def _as_array(result: Any, subject: str) -> Array:
    try:
        array = np.asarray(result)
    except (ValueError, TypeError, RuntimeError):
        array = np.asarray(None)
    if array.dtype.name not in TYPES:
        raise ShaderError(f"{subject} must give an array of numbers, not {type(result).__name__}")
    return array


def _find(hook: Hook) -> Callable[..., Any]:
    text = read(hook.file)
    with _blaming(hook):
        module = _load(hook.file, text)
    functions: dict[str, Callable[..., Any]] = {
        name: value for name, value in vars(module).items() if callable(value)
    }
    if hook.function not in functions:
        raise ShaderError(unknown(f"function in {hook.file.name}", hook.function, functions))
    return functions[hook.function]


@lru_cache(64)
def _load(path: Path, text: bytes) -> ModuleType:
    """Once for each text, with the file's neighbours importable, as for a script."""
    module = ModuleType(f"vkrun_hook_{abs(hash(path))}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look for it there
    sys.path.insert(0, str(path.parent))
    try:
        exec(compile(text, path, "exec"), vars(module))
    finally:
        sys.path.remove(str(path.parent))
    return module


@contextmanager
def _blaming(hook: Hook) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # poison passes through unpack
            yield
    except (Exception, SystemExit) as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(hook.file)]
        place = f" at {hook.file}:{lines[-1]}" if lines else ""
        raise ShaderError(f"{hook} raised {type(error).__name__}{place}: {error}") from None
