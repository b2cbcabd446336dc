"""LLVM itself: from text to machine code, and from that into this process. Only this file loads it."""

import itertools
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from vkrun.backends.sim.jit.definitions import Level

_LEAST_PASSES = ("sroa", "simplify_cfg")
_LIGHT_PASSES = (*_LEAST_PASSES, "always_inliner", "instruction_combine", "jump_threading", "simplify_cfg")
_numbers = itertools.count()


def load(code: bytes, exports: Iterable[str], imports: Mapping[str, int]) -> Mapping[str, int]:
    """The address of each export. The code stays for as long as the result is kept."""
    library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    for name in exports:
        library.export_symbol(name)
    for name, address in imports.items():
        library.import_symbol(name, address)
    addresses: Mapping[str, int] = library.link(_linker(), f"library{next(_numbers)}")
    return addresses


def host() -> str:
    return f"{llvm.llvm_version_info} {_host()}"


def compile_text(text: str, level: Level) -> bytes:
    optimized = level is not Level.NONE
    machine = _machine(optimized)
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2 * optimized)
    tuning.loop_vectorization = tuning.slp_vectorization = False
    builder = llvm.create_pass_builder(machine, tuning)
    if level is Level.FULL:
        passes = builder.getModulePassManager()
    else:
        passes = llvm.create_new_module_pass_manager()
        for name in _LIGHT_PASSES if optimized else _LEAST_PASSES:
            getattr(passes, f"add_{name}_pass")()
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
