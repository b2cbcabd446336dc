"""LLVM itself: from text to machine code in this process, with a cache on disk. Only this file loads it."""

import hashlib
import itertools
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from vkrun.host import paths
from vkrun.host.files import write_atomically
from vkrun.ir.errors import UsageError

_SEAL_BYTES = 32
_numbers = itertools.count()


def load(text: str, optimized: bool, exports: Iterable[str], imports: Mapping[str, int]) -> Mapping[str, int]:
    """The address of each export. The code stays for as long as the result is kept."""
    library = llvm.JITLibraryBuilder().add_object_img(_object_code(text, optimized)).add_current_process()
    for name in exports:
        library.export_symbol(name)
    for name, address in imports.items():
        library.import_symbol(name, address)
    addresses: Mapping[str, int] = library.link(_linker(), f"library{next(_numbers)}")
    return addresses


def is_cached(text: str, optimized: bool) -> bool:
    return _path(text, optimized).is_file()


def _path(text: str, optimized: bool) -> Path:
    key = f"{llvm.llvm_version_info} {_host()} {optimized}\n{text}"
    return paths.cache_folder() / "simulator-1" / hashlib.sha256(key.encode()).hexdigest()


def _object_code(text: str, optimized: bool) -> bytes:
    """An entry of the cache is the hash of its code, and the code."""
    path = _path(text, optimized)
    with suppress(OSError):
        entry: bytes = path.read_bytes()
        if entry[:_SEAL_BYTES] == hashlib.sha256(entry[_SEAL_BYTES:]).digest():
            return entry[_SEAL_BYTES:]
    code = _compile(text, optimized)
    with suppress(OSError, UsageError):  # a cache that cannot be written only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, hashlib.sha256(code).digest() + code)
    return code


def _compile(text: str, optimized: bool) -> bytes:
    machine = _machine(optimized)
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2 * optimized)
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False
    builder = llvm.create_pass_builder(machine, tuning)
    if optimized:
        passes = builder.getModulePassManager()
    else:
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
    passes.run(module, builder)
    code: bytes = machine.emit_object(module)
    return code


@cache
def _host() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@cache
def _machine(optimized: bool) -> Any:
    triple, cpu, features = _host()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(cpu, features, opt=2 * optimized, reloc="pic", codemodel="small")


@cache
def _linker() -> Any:
    _host()
    return llvm.create_lljit_compiler(use_jit_link=True)
