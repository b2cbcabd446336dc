"""A function of LLVM IR, built from typed values.

It folds constant integers as it goes, so the code that specialization turns off is never generated.
It writes the text itself, which is several times as quick as building llvmlite's objects to print them.
"""

import operator
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from vkrun.backends.sim.jit.definitions import Definition

BOOL, BYTE, INT, LONG, FLOAT, DOUBLE, POINTER, VOID = (
    "i1",
    "i8",
    "i32",
    "i64",
    "float",
    "double",
    "ptr",
    "void",
)
WIDTHS = {BOOL: 1, BYTE: 8, "i16": 16, INT: 32, LONG: 64, "i128": 128, FLOAT: 32, DOUBLE: 64, POINTER: 64}
REALS = (FLOAT, DOUBLE)
_RARELY = '!prof !{!"branch_weights", i32 1, i32 2000}'

_FOLDS: dict[str, Callable[[int, int], int]] = {
    **{"add": operator.add, "sub": operator.sub, "mul": operator.mul},
    **{"and": operator.and_, "or": operator.or_, "xor": operator.xor},
    **{"shl": operator.lshift, "lshr": operator.rshift, "ashr": operator.rshift},
    **{"udiv": operator.floordiv, "urem": operator.mod},
    "sdiv": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "srem": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
}
_SIGNED = ("ashr", "sdiv", "srem")
_COMMUTATIVE = ("add", "mul", "and", "or", "xor")
_NEUTRAL = {
    "mul": 1,
    "udiv": 1,
    "sdiv": 1,
    **dict.fromkeys(("add", "sub", "or", "xor", "shl", "lshr", "ashr"), 0),
}

Operand: TypeAlias = "Value | int | float"


class Value:
    """Its operators work on integers without their sign, and on floats."""

    __slots__ = ("builder", "constant", "step_from", "text", "type")

    def __init__(self, builder: "Builder", type_: str, text: str, constant: int | None = None) -> None:
        self.builder, self.type, self.text = builder, type_, text
        self.constant = constant  # an integer's bits, if they are known
        self.step_from: Value | None = None  # what it differs from by a constant other than 0

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    @property
    def width(self) -> int:
        return WIDTHS[self.type]

    @property
    def signed_constant(self) -> int:
        assert self.constant is not None
        return self.constant - (self.constant >> self.width - 1 << self.width)

    def like(self, other: Operand) -> "Value":
        return other if isinstance(other, Value) else self.builder.constant(self.type, other)

    def apply(self, operation: str, other: Operand) -> "Value":
        """By LLVM's name for it. The caller rules out a division by zero and a shift by the width."""
        a, b = self, self.like(other)
        if a.type in REALS:
            return a.builder.emit(a.type, f"f{operation} {a}, {b.text}")
        if a.constant is not None and b.constant is not None:
            pair = (
                (a.signed_constant, b.signed_constant) if operation in _SIGNED else (a.constant, b.constant)
            )
            return a.like(_FOLDS[operation](*pair))
        if a.constant is not None and operation in _COMMUTATIVE:
            a, b = b, a
        if b.constant is not None:
            is_full = b.constant + 1 == 1 << a.width
            if b.constant == _NEUTRAL.get(operation) or (is_full and operation == "and"):
                return a
            if (b.constant == 0 and operation in ("mul", "and")) or (is_full and operation == "or"):
                return b
            if b.constant == 1 and operation in ("urem", "srem"):
                return a.like(0)
        result = a.builder.emit(a.type, f"{operation} {a}, {b.text}")
        if b.constant and operation in ("add", "sub"):
            result.step_from = a
        return result

    def compare(self, predicate: str, other: Operand) -> "Value":
        """By LLVM's name for it, as "ult" or "oeq"."""
        b = self.like(other)
        if self.constant is not None and b.constant is not None:
            pair = (
                (self.signed_constant, b.signed_constant)
                if predicate[0] == "s"
                else (self.constant, b.constant)
            )
            return self.builder.constant(BOOL, getattr(operator, predicate[-2:])(*pair))
        if predicate in ("eq", "ne") and (self is b or self.step_from is b):
            return self.builder.constant(BOOL, (self is b) == (predicate == "eq"))
        if predicate == "ne" and self.type == BOOL and b.constant == 0:
            return self
        return self.builder.emit(
            BOOL, f"{'f' if self.type in REALS else 'i'}cmp {predicate} {self}, {b.text}"
        )

    def equals(self, other: Operand) -> "Value":
        return self.compare("oeq" if self.type in REALS else "eq", other)

    def differs(self, other: Operand) -> "Value":
        return self.compare("une" if self.type in REALS else "ne", other)

    def choose(self, chosen: Operand, other: Operand) -> "Value":
        """Of a condition. One of the two must be a Value."""
        model = chosen if isinstance(chosen, Value) else other
        assert isinstance(model, Value)
        a, b = model.like(chosen), model.like(other)
        if self.constant is not None or a.text == b.text:
            return a if self.constant else b
        return self.builder.emit(a.type, f"select {self}, {a}, {b}")

    def resize(self, type_: str, signed: bool = False) -> "Value":
        """From one integer to another, or from one float to another."""
        if type_ == self.type:
            return self
        if self.constant is not None:
            return self.builder.constant(type_, self.signed_constant if signed else self.constant)
        widening, narrowing = (
            ("fpext", "fptrunc") if type_ in REALS else ("sext" if signed else "zext", "trunc")
        )
        return self.cast(widening if WIDTHS[type_] > self.width else narrowing, type_)

    def view(self, type_: str) -> "Value":
        """The same bits."""
        return self if type_ == self.type else self.cast("bitcast", type_)

    def bits(self) -> "Value":
        return self.view(f"i{self.width}")

    def cast(self, operation: str, type_: str) -> "Value":
        return self.builder.emit(type_, f"{operation} {self} to {type_}")

    def intrinsic(self, name: str, *others: Operand) -> "Value":
        """One of LLVM's that keeps the type, as "fabs"."""
        suffix = f"f{self.width}" if self.type in REALS else self.type
        return self.builder.call(f"llvm.{name}.{suffix}", self.type, [self, *map(self.like, others)])

    def __add__(self, other: Operand) -> "Value":
        return self.apply("add", other)

    def __sub__(self, other: Operand) -> "Value":
        return self.apply("sub", other)

    def __rsub__(self, other: Operand) -> "Value":
        return self.like(other).apply("sub", self)

    def __mul__(self, other: Operand) -> "Value":
        return self.apply("mul", other)

    def __truediv__(self, other: Operand) -> "Value":
        return self.apply("div", other)

    def __floordiv__(self, other: Operand) -> "Value":
        return self.apply("udiv", other)

    def __mod__(self, other: Operand) -> "Value":
        return self.apply("urem", other)

    def __and__(self, other: Operand) -> "Value":
        return self.apply("and", other)

    def __or__(self, other: Operand) -> "Value":
        return self.apply("or", other)

    def __xor__(self, other: Operand) -> "Value":
        return self.apply("xor", other)

    def __lshift__(self, other: Operand) -> "Value":
        return self.apply("shl", other)

    def __rshift__(self, other: Operand) -> "Value":
        return self.apply("lshr", other)

    def __invert__(self) -> "Value":
        return self ^ -1

    def __neg__(self) -> "Value":
        return self.builder.emit(self.type, f"fneg {self}") if self.type in REALS else 0 - self

    def __abs__(self) -> "Value":
        return self.intrinsic("fabs") if self.type in REALS else self.compare("slt", 0).choose(-self, self)


class Phi(Value):
    __slots__ = ("block", "sources")
    block: "Block"
    sources: list[str]

    def add(self, value: Value, block: "Block") -> None:
        self.sources.append(f"[{value.text}, %{block.label}]")


class Block:
    def __init__(self, label: str) -> None:
        self.label = label
        self.phis: list[Phi] = []
        self.lines: list[str] = []
        self.successors: tuple[Block, ...] = ()


class Builder:
    def __init__(self, name: str, result: str, parameters: Sequence[str]) -> None:
        self.name, self._result = name, result
        self.size = 0  # in values
        self.reserved = 0  # bytes of the stack
        self.callees: dict[str, str] = {}
        self.parameters = [Value(self, type_, f"%p{n}") for n, type_ in enumerate(parameters)]
        self._blocks: list[Block] = []
        self._reservations: list[str] = []
        self._integers: dict[tuple[str, int | float], Value] = {}
        self.block = self.new_block()

    def finish(self) -> Definition:
        lines = []
        for number, block in enumerate(self._blocks):
            lines.append(f"{block.label}:")
            lines += (f"{phi.text} = phi {phi.type} {', '.join(phi.sources)}" for phi in block.phis)
            lines += block.lines if number else self._reservations + block.lines
        head = f"{self._result} @{self.name}({', '.join(map(str, self.parameters))})"
        return Definition(self.name, head, "\n".join(lines), self.callees)

    def constant(self, type_: str, number: int | float) -> Value:
        if known := self._integers.get((type_, number)):
            return known
        if type_ not in REALS:
            bits = int(number) & (1 << WIDTHS[type_]) - 1
            return self._integers.setdefault((type_, number), Value(self, type_, str(bits), bits))
        if type_ == FLOAT:
            (number,) = struct.unpack("f", struct.pack("f", number))
        return Value(self, type_, "0x" + struct.pack(">d", number).hex())

    def emit(self, type_: str, text: str) -> Value:
        self.size += 1
        name = f"%v{self.size}"
        self.block.lines.append(text if type_ == VOID else f"{name} = {text}")
        return Value(self, type_, name)

    def call(self, name: str, result: str, arguments: Sequence[Value], attributes: str = "") -> Value:
        if name not in self.callees:
            types = ", ".join(each.type for each in arguments)
            self.callees[name] = f"declare {result} @{name}({types}) nounwind {attributes}"
        return self.emit(result, f"call {result} @{name}({', '.join(map(str, arguments))})")

    def reserve(self, size: int) -> Value:
        """So many bytes of the stack, for as long as the function runs."""
        self.reserved += size
        name = f"%s{len(self._reservations)}"
        self._reservations.append(f"{name} = alloca [{size} x i8], align 8")
        return Value(self, POINTER, name)

    def pointer(self, base: Value, offset: Value | int = 0) -> Value:
        """`base` is a pointer or an address, and `offset` is in bytes."""
        base = base if base.type == POINTER else base.cast("inttoptr", POINTER)
        bytes_ = offset.text if isinstance(offset, Value) else str(offset)
        return base if bytes_ == "0" else self.emit(POINTER, f"getelementptr i8, {base}, i64 {bytes_}")

    def load(self, type_: str, base: Value, offset: Value | int = 0, fixed: bool = False) -> Value:
        """What is `fixed` does not change while the function runs."""
        promise = ", !invariant.load !{}" * fixed
        return self.emit(type_, f"load {type_}, {self.pointer(base, offset)}, align 1{promise}")

    def store(self, value: Value, base: Value, offset: Value | int = 0) -> None:
        self.emit(VOID, f"store {value}, {self.pointer(base, offset)}, align 1")

    def fill(self, base: Value, byte: Value, size: Value) -> None:
        arguments = [self.pointer(base), byte.resize(BYTE), size, self.constant(BOOL, 0)]
        self.call("llvm.memset.p0.i64", VOID, arguments)

    def assume(self, condition: Value) -> None:
        self.call("llvm.assume", VOID, [condition])

    def new_block(self) -> Block:
        self._blocks.append(Block(f"b{len(self._blocks)}"))
        return self._blocks[-1]

    def phi(self, type_: str, block: Block) -> Phi:
        self.size += 1
        phi = Phi(self, type_, f"%v{self.size}")
        phi.block, phi.sources = block, []
        block.phis.append(phi)
        return phi

    def jump(self, target: Block) -> None:
        self.emit(VOID, f"br label %{target.label}")
        self.block.successors = (target,)

    def branch(self, condition: Value, taken: Block, other: Block, rare: bool = False) -> None:
        weights = f", {_RARELY}" * rare
        self.emit(VOID, f"br {condition}, label %{taken.label}, label %{other.label}{weights}")
        self.block.successors = taken, other

    def leave(self, result: Value | None = None) -> None:
        self.emit(VOID, f"ret {result or VOID}")

    def unreachable(self) -> None:
        self.emit(VOID, "unreachable")

    @contextmanager
    def at(self, block: Block) -> Iterator[None]:
        """Go on with another block for a while."""
        current, self.block = self.block, block
        yield
        self.block = current

    def rarely(self, condition: Value, action: Callable[[], Value], rare: bool = True) -> Value:
        """What the action gives if the condition holds, and otherwise 0."""
        if condition.constant is not None:
            return action() if condition.constant else self.constant(LONG, 0)
        before, taken, after = self.block, self.new_block(), self.new_block()
        self.branch(condition, taken, after, rare)
        self.block = taken
        result = action()
        self.jump(after)
        taken, self.block = self.block, after
        if result.type == VOID:
            return result
        phi = self.phi(result.type, after)
        phi.add(result, taken)
        phi.add(result.like(0), before)
        return phi
