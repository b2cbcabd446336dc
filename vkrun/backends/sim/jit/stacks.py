"""Switching stacks, which lets an invocation stop in the middle of any function and go on later.

Each sequence pushes the frame pointer and the address to go on at, and saves the stack pointer through its
first operand. The other registers are declared lost, so the compiler saves those that it needs.
"""

import platform
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from vkrun.backends.sim.jit.builder import Value
from vkrun.ir.errors import UnsupportedError


@dataclass(frozen=True)
class _Processor:
    operands: Sequence[
        str
    ]  # the registers of the place to save to, the other stack, a function, its argument
    others: Sequence[str]
    save: str
    resume: str
    start: str
    arrive: str


_X86 = _Processor(
    operands=("rdi", "rsi", "rdx", "rcx"),
    others=("rax", "rbx", *(f"r{n}" for n in range(8, 16)), *(f"xmm{n}" for n in range(32)), "flags"),
    save="leaq 1f(%rip), %rax; pushq %rbp; pushq %rax; movq %rsp, (%rdi); movq %rsi, %rsp",
    resume="popq %rax; jmpq *%rax",
    start="subq $$32, %rsp; movq %rcx, %rdi; callq *%rdx",  # by the conventions of both Windows and Unix
    arrive="1: popq %rbp",
)
_ARM = _Processor(
    operands=("x0", "x1", "x2", "x3"),
    others=(
        *(
            f"x{n}" for n in range(4, 29) if n != 18 or sys.platform == "linux"
        ),  # elsewhere x18 is the system's
        *(f"v{n}" for n in range(32)),
        *("lr", "cc"),
    ),
    save="adr x9, 1f; stp x29, x9, [sp, #-16]!; mov x9, sp; str x9, [x0]; mov sp, x1",
    resume="ldp x29, x9, [sp], #16; br x9",
    start="mov x0, x3; blr x2",
    arrive="1:",
)
_PROCESSORS = {"x86_64": _X86, "amd64": _X86, "aarch64": _ARM, "arm64": _ARM}


def switch_stacks(*operands: Value) -> Value:
    """With two operands it resumes a stack, and with four it calls a function on a fresh one."""
    processor = _PROCESSORS.get(platform.machine().lower())
    if processor is None:
        raise UnsupportedError(f"the simulator runs on x86-64 and ARM64, but not on {platform.machine()}")
    steps = processor.save, processor.resume if len(operands) == 2 else processor.start, processor.arrive
    code = "; ".join(steps).replace("; ", r"\0A")
    used, unused = processor.operands[: len(operands)], processor.operands[len(operands) :]
    constraints = [
        *(f"={{{register}}}" for register in used),
        *(f"{{{register}}}" for register in used),
        *(f"~{{{register}}}" for register in (*unused, *processor.others, "memory")),
    ]
    results = f"{{{', '.join(each.type for each in operands)}}}"
    call = f'call {results} asm sideeffect "{code}", "{",".join(constraints)}"'
    return operands[0].builder.emit(results, f"{call}({', '.join(map(str, operands))})")
