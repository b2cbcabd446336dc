"""Cases that a Python program gives as dicts, with arrays for values and functions for hooks."""

import inspect
import os
import sys
import sysconfig
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from vkrun.frontends.cases.shader_setup import Hook
from vkrun.ir.dtypes import TYPES
from vkrun.ir.errors import ProblemError
from vkrun.ir.shown import shown

_INSTALLED = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]


def as_written(value: Any, functions: dict[str, Hook] | None, keys: tuple[object, ...] = ()) -> Any:
    """The data that a case file would have, but with arrays under `data`.

    Each function gives way to a key of `functions`, which takes its Hook.
    """
    is_tensor = keys[-2:-1] in (("inputs",), ("expect",))
    if isinstance(value, Mapping):
        written = {key: as_written(item, functions, (*keys, key)) for key, item in value.items()}
        data = written.get("data")
        if keys[-2:-1] == ("inputs",) and isinstance(data, np.ndarray):
            written.setdefault("dtype", data.dtype.name)
        return written
    if is_tensor and (isinstance(value, list | tuple) or _is_array(value)):
        return as_written({"data": value}, functions, keys)
    if _is_array(value):
        array = _array(value, keys)
        return array if keys[-1:] == ("data",) else array.tolist()
    if isinstance(value, list | tuple | range):
        return [as_written(item, functions, (*keys, number)) for number, item in enumerate(value)]
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value).name
    if callable(value) and functions is not None:
        hook = _hook(value, keys)
        functions[key := f"{hook} {len(functions)}".replace("$", "")] = hook
        return key
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if isinstance(value, np.generic) else value


def _is_array(value: object) -> bool:
    return hasattr(value, "__array__") and not isinstance(value, np.generic | type)


def _array(value: Any, keys: tuple[object, ...]) -> np.ndarray[Any, Any]:
    try:
        array = np.array(value.detach().numpy() if hasattr(value, "detach") else value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ProblemError(f"{_place(keys)} is not an array: {error}") from None
    if array.dtype.name not in TYPES:
        raise ProblemError(f"{_place(keys)} must hold numbers, not {shown(value)}")
    return array


def _hook(function: Callable[..., Any], keys: tuple[object, ...]) -> Hook:
    """It runs in a worker process, which may be unable to import the user's module, so the code travels."""
    inner = inspect.unwrap(getattr(function, "func", function))
    module = sys.modules.get(getattr(inner, "__module__", None) or "")
    file = getattr(module, "__file__", None) or ""
    is_own = file and not any(Path(file).is_relative_to(folder) for folder in _INSTALLED)
    registered = cloudpickle.list_registry_pickle_by_value()
    by_value = module if module and is_own and module.__name__ not in registered else None
    if by_value:
        cloudpickle.register_pickle_by_value(by_value)
    try:
        pickled = cloudpickle.dumps(
            partial(_in_order, function) if isinstance(function, np.ufunc) else function
        )
    except Exception as error:  # whatever the objects that it holds raise
        raise ProblemError(f"{_place(keys)} cannot be sent to a worker process: {error}") from None
    finally:
        if by_value:
            cloudpickle.unregister_pickle_by_value(by_value)
    source = getattr(getattr(inner, "__code__", None), "co_filename", "python")
    return Hook(Path(source), getattr(inner, "__name__", "function"), pickled)


def _in_order(function: np.ufunc, /, **inputs: Any) -> Any:
    """NumPy's own functions take no input by name."""
    return function(*inputs.values())


def _place(keys: tuple[object, ...]) -> str:
    return ".".join(map(str, keys))
