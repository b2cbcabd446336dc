"""What compiled Python can do beyond arithmetic, and the marks that say how a function is compiled.

Each primitive is declared with the types that its callers see, and decorated with its code.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, TypeVar

from vkrun.backends.sim.jit.builder import DOUBLE, LONG, VOID, Value
from vkrun.backends.sim.jit.stacks import switch_stacks

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)
T = TypeVar("T")


class Linkage(Enum):
    ENTRY = auto()  # compiled once, with the other entries of its module, and called from anywhere
    HOT = auto()  # an entry on which most dispatches spend their time, so its module is optimized early
    RARE = auto()  # an entry that is seldom called
    INLINE = auto()  # an entry of which optimized callers get a copy


LINKAGES: dict[Function, Linkage] = {}  # a function that has none is copied to each module that calls it
PRIMITIVES: dict[Function, Callable[..., Value]] = {}


def _registering(table: dict[Function, T], item: T) -> Callable[[F], F]:
    def register(function: F) -> F:
        table[function] = item
        return function

    return register


def entry(function: F) -> F:
    return _registering(LINKAGES, Linkage.ENTRY)(function)


def hot(function: F) -> F:
    return _registering(LINKAGES, Linkage.HOT)(function)


def rare(function: F) -> F:
    return _registering(LINKAGES, Linkage.RARE)(function)


def inline(function: F) -> F:
    return _registering(LINKAGES, Linkage.INLINE)(function)


def _primitive(code: Callable[..., Value]) -> Callable[[F], F]:
    return _registering(PRIMITIVES, code)


def _load(address: Value, size: Value) -> Value:
    assert size.constant
    return address.builder.load(f"i{8 * size.constant}", address).resize(LONG)


@_primitive(_load)
def load(address: int, size: int) -> int:
    """So many bytes, which must be a constant, as a number without a sign."""
    raise NotImplementedError


def _store(address: Value, size: Value, number: Value) -> Value:
    assert size.constant
    address.builder.store(number.resize(f"i{8 * size.constant}"), address)
    return number


@_primitive(_store)
def store(address: int, size: int, number: int) -> None:
    raise NotImplementedError


def _fill(address: Value, byte: Value, size: Value) -> Value:
    address.builder.fill(address, byte, size)
    return size


@_primitive(_fill)
def fill(address: int, byte: int, size: int) -> None:
    raise NotImplementedError


def _atomically(operation: str) -> Callable[..., Value]:
    def code(table: Value, index: Value, number: Value) -> Value:
        pointer = table.builder.pointer(table, index * 8)
        return table.builder.emit(LONG, f"atomicrmw {operation} {pointer}, {number} acquire")

    return code


@_primitive(_atomically("xchg"))
def exchange(table: object, index: int, number: int) -> int:
    """Atomically."""
    raise NotImplementedError


@_primitive(_atomically("add"))
def fetch_add(table: object, index: int, number: int) -> int:
    raise NotImplementedError


def _publish(table: Value, index: Value, number: Value) -> Value:
    pointer = table.builder.pointer(table, index * 8)
    return table.builder.emit(VOID, f"store atomic {number}, {pointer} release, align 8")


@_primitive(_publish)
def publish(table: object, index: int, number: int) -> None:
    """A store that another thread sees only after this one's earlier stores."""
    raise NotImplementedError


@_primitive(lambda size: size.builder.call("malloc", LONG, [size]))
def malloc(size: int) -> int:
    raise NotImplementedError


@_primitive(lambda address: address.builder.call("free", VOID, [address]))
def free(address: int) -> None:
    raise NotImplementedError


@_primitive(lambda a, b: a.compare("ult", b).resize(LONG))
def below(a: int, b: int) -> bool:
    """Whether 0 <= a < b, for a `b` that is not negative."""
    raise NotImplementedError


@_primitive(lambda condition: condition.intrinsic("expect", 0))
def seldom(condition: bool) -> bool:
    """The condition, with a hint to the optimizer."""
    raise NotImplementedError


@_primitive(lambda real: real.view(LONG))
def bits_of(real: float) -> int:
    raise NotImplementedError


@_primitive(lambda bits: bits.view(DOUBLE))
def real_of(bits: int) -> float:
    raise NotImplementedError


@_primitive(lambda real: real.intrinsic("floor"))
def floor(real: float) -> float:
    raise NotImplementedError


@_primitive(lambda real: real.intrinsic("rint"))
def nearest(real: float) -> float:
    raise NotImplementedError


@_primitive(lambda base, exponent: base.intrinsic("pow", exponent))
def power(base: float, exponent: float) -> float:
    raise NotImplementedError


@_primitive(lambda code, a: code.builder.emit(VOID, f"call void {code.builder.pointer(code).text}({a})"))
def call(code: int, argument: object) -> None:
    """The machine code at an address."""
    raise NotImplementedError


@_primitive(switch_stacks)
def resume(saved: object, stack: int) -> None:
    """Save this stack in the first word of `saved`, and go on with another that was saved."""
    raise NotImplementedError


@_primitive(switch_stacks)
def start(saved: object, top: int, function: Function, argument: object) -> None:
    """As `resume`, but call a function, which must never return, on a fresh stack."""
    raise NotImplementedError
