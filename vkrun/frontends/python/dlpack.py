"""DLPack on the host. NumPy does the exchange, but lacks bfloat16, which travels as relabelled uint16."""

import ctypes
from typing import Any, Protocol, runtime_checkable

import numpy as np

from vkrun.ir.plan import Array

HOST = (1, 0)  # kDLCPU
_HOST_KINDS = (1, 3, 11)  # plain memory, and that which CUDA or ROCm has pinned
_UINT16, _BFLOAT16 = bytes([1, 16]), bytes([4, 16])  # DLDataType's code and bits
_VERSIONED, _FLAGS_OFFSET, _IS_COPIED = b"dltensor_versioned", 24, 2
_TYPE_OFFSETS = {b"dltensor": 20, _VERSIONED: 52}  # in the struct that a capsule points to
# PyTorch exports no tensor that needs a gradient, or that it has yet to conjugate or negate.
_SETTLING_METHODS = ("detach", "resolve_conj", "resolve_neg")

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@runtime_checkable
class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...

    def __dlpack_device__(self) -> tuple[Any, int]: ...


def is_on_host(source: SupportsDLPack) -> bool:
    return source.__dlpack_device__()[0] in _HOST_KINDS


def import_array(source: SupportsDLPack) -> Array:
    """A view of the source's memory."""
    for method in _SETTLING_METHODS:
        if hasattr(source, method):
            source = getattr(source, method)()
    relabelling = _Relabelling(source)
    array = np.from_dlpack(relabelling)
    return array.view("bfloat16") if relabelling.was_bfloat16 else array


def export_array(array: Array, **options: Any) -> object:
    """A capsule of a fresh copy. The options are those of `__dlpack__`."""
    is_bfloat16 = array.dtype == "bfloat16"
    capsule = (array.view(np.uint16) if is_bfloat16 else array).__dlpack__(**options)
    if is_bfloat16:
        _relabel(capsule, _UINT16, _BFLOAT16)
    if _name_of(capsule) == _VERSIONED:  # the older kind has no flags
        ctypes.c_uint64.from_address(_address_of(capsule, _VERSIONED) + _FLAGS_OFFSET).value |= _IS_COPIED
    return capsule


class _Relabelling:
    def __init__(self, source: SupportsDLPack) -> None:
        self._source = source
        self.was_bfloat16 = False

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._source.__dlpack__(**options)
        self.was_bfloat16 = _relabel(capsule, _BFLOAT16, _UINT16)
        return capsule


def _relabel(capsule: object, old: bytes, new: bytes) -> bool:
    name = _name_of(capsule)
    label = (ctypes.c_char * len(old)).from_address(_address_of(capsule, name) + _TYPE_OFFSETS[name])
    if found := label.raw == old:
        label.raw = new
    return found
