"""Compiling a subset of Python, in which the simulator's run-time library is written.

An `int` or a `bool` is 64 bits with a sign, a `float` is a double, and a Record or a Table is its address.
A variable keeps the type of its first value. There are `if`, `while`, `for` over a rising `range`, and calls
of annotated functions. Global names are constants. `//` and `%` are for numbers that are not negative.
"""

import ast
import inspect
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, get_args, get_type_hints

from vkrun.backends.sim.jit.builder import DOUBLE, LONG, VOID, Block, Builder, Value
from vkrun.backends.sim.jit.definitions import Definition
from vkrun.backends.sim.jit.primitives import LINKAGES, PRIMITIVES, Function, Linkage
from vkrun.backends.sim.jit.records import WORD, fields_of, size_of

_OPERATIONS = {
    **{
        ast.Add: "add",
        ast.Sub: "sub",
        ast.Mult: "mul",
        ast.Div: "div",
        ast.FloorDiv: "udiv",
        ast.Mod: "urem",
    },
    **{ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "shl", ast.RShift: "ashr"},
}
# For integers, and for floats.
_PREDICATES = {
    **{ast.Eq: ("eq", "oeq"), ast.NotEq: ("ne", "une"), ast.Lt: ("slt", "olt"), ast.LtE: ("sle", "ole")},
    **{ast.Gt: ("sgt", "ogt"), ast.GtE: ("sge", "oge")},
}
FUNCTIONS: dict[str, Function] = {}  # all that were called so far, by symbol


class _Typed(NamedTuple):
    value: Value
    type: Any


def symbol(function: Function) -> str:
    name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
    FUNCTIONS[name] = function
    return name


def call_function(builder: Builder, function: Function, arguments: Sequence[Value]) -> Value:
    result = _hints(function)["return"]
    attributes = "cold" * (LINKAGES.get(function) is Linkage.RARE) + " noreturn" * (result is NoReturn)
    return builder.call(symbol(function), _machine_type(result), arguments, attributes)


def module_text(functions: list[Definition], optimized: bool) -> tuple[str, list[str]]:
    """The functions with copies of their helpers, and the symbols of the entries that they call."""
    waiting, declarations = list(functions), dict[str, str]()
    defined = {each.name: each.text("", "noinline") for each in waiting}
    copied = (None, Linkage.INLINE) if optimized else (None,)
    while waiting:
        for name, declaration in waiting.pop().callees.items():
            declarations[name] = declaration
            if name not in defined and name in FUNCTIONS and LINKAGES.get(FUNCTIONS[name]) in copied:
                waiting.append(compile_function(FUNCTIONS[name]))
                defined[name] = waiting[-1].text("internal", "alwaysinline")
    outside = sorted(declarations.keys() - defined.keys())
    text = "\n".join([*defined.values(), *(declarations[name] for name in outside)])
    return text, [name for name in outside if name in FUNCTIONS]


@cache
def compile_function(function: Function) -> Definition:
    return _Compiler(function).builder.finish()


@cache
def _hints(function: Function) -> dict[str, Any]:
    return get_type_hints(function)


@cache
def _definitions(module: str) -> dict[str, ast.FunctionDef]:
    tree = ast.parse(Path(inspect.getfile(sys.modules[module])).read_bytes())
    return {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}


def _machine_type(type_: Any) -> str:
    return {float: DOUBLE, type(None): VOID, NoReturn: VOID}.get(type_, LONG)


class _Compiler:
    def __init__(self, function: Function) -> None:
        *parameters, (_, result) = _hints(function).items()
        types = [_machine_type(type_) for _, type_ in parameters]
        self.builder = builder = Builder(symbol(function), _machine_type(result), types)
        self._globals = {**vars(sys.modules["builtins"]), **function.__globals__}
        self._variables: dict[str, _Typed] = {}  # the place of each
        self._loops: list[tuple[Block, Block]] = []  # where `continue` and `break` go
        for (name, type_), value in zip(parameters, builder.parameters, strict=True):
            self._assign(ast.Name(name), _Typed(value, type_))
        self._run(_definitions(function.__module__)[function.__name__].body)
        builder.leave() if result is type(None) else builder.unreachable()

    def _run(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        builder = self.builder
        match node:
            case ast.Expr(ast.Constant()) | ast.Pass():
                pass
            case ast.Expr(value):
                self._evaluate(value)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                for target, typed in zip(targets, [*map(self._evaluate, values)], strict=True):
                    self._assign(target, typed)
            case ast.Assign([target], value):
                self._assign(target, self._evaluate(value))
            case ast.AugAssign(target, operation, value):
                self._assign(target, self._evaluate(ast.BinOp(target, operation, value)))
            case ast.If(test, body, others):
                self._choose(test, body, others)
            case ast.While(test, body, []):
                self._loop(test, body, [])
            case ast.For(ast.Name(name) as counter, ast.Call(ast.Name("range"), limits), body, []):
                first, end, step = (*[ast.Constant(0)] * (len(limits) == 1), *limits, ast.Constant(1))[:3]
                last = ast.Name(f"end of {name}")
                self._run([ast.Assign([counter], first), ast.Assign([last], end)])
                self._loop(
                    ast.Compare(counter, [ast.Lt()], [last]), body, [ast.AugAssign(counter, ast.Add(), step)]
                )
            case ast.Return(result):
                builder.leave(self._evaluate(result).value if result else None)
                builder.block = builder.new_block()
            case ast.Continue() | ast.Break():
                builder.jump(self._loops[-1][isinstance(node, ast.Break)])
                builder.block = builder.new_block()
            case _:
                raise SyntaxError(f"{builder.name} cannot be compiled: {ast.unparse(node)}")

    def _choose(self, test: ast.expr, body: list[ast.stmt], others: list[ast.stmt]) -> None:
        builder = self.builder
        blocks = [builder.new_block() for _ in range(3 if others else 2)]
        self._branch(test, *blocks[:2])
        for builder.block, statements in zip(blocks[:-1], (body, others), strict=False):
            self._run(statements)
            builder.jump(blocks[-1])
        builder.block = blocks[-1]

    def _loop(self, test: ast.expr, body: list[ast.stmt], step: list[ast.stmt]) -> None:
        builder = self.builder
        head, inside, latch, after = (builder.new_block() for _ in range(4))
        builder.jump(head)
        builder.block = head
        self._branch(test, inside, after)
        self._loops.append((latch, after))
        for builder.block, statements, following in ((inside, body, latch), (latch, step, head)):
            self._run(statements)
            builder.jump(following)
        self._loops.pop()
        builder.block = after

    def _branch(self, test: ast.expr, taken: Block, other: Block) -> None:
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                self._branch(operand, other, taken)
            case ast.BoolOp(operation, [*firsts, last]):
                for each in firsts:
                    rest = self.builder.new_block()
                    self._branch(each, *((rest, other) if isinstance(operation, ast.And) else (taken, rest)))
                    self.builder.block = rest
                self._branch(last, taken, other)
            case _:
                self.builder.branch(self._test(test), taken, other)

    def _test(self, node: ast.expr) -> Value:
        match node:
            case ast.Compare(left, [comparison], [right]):
                a, b = self._evaluate(left).value, self._evaluate(right).value
                return a.compare(_PREDICATES[type(comparison)][a.type == DOUBLE], b)
        return self._evaluate(node).value.differs(0)

    def _assign(self, target: ast.expr, typed: _Typed) -> None:
        if isinstance(target, ast.Name) and target.id not in self._variables:
            self._variables[target.id] = _Typed(self.builder.reserve(WORD), typed.type)
        self.builder.store(typed.value, self._place(target).value)

    def _place(self, node: ast.expr) -> _Typed:
        """A pointer, and the type of what lies there."""
        if isinstance(node, ast.Name):
            return self._variables[node.id]
        assert isinstance(node, ast.Attribute | ast.Subscript)
        whole = self._evaluate(node.value)
        if isinstance(node, ast.Attribute):
            field = fields_of(whole.type)[node.attr]
            return _Typed(self.builder.pointer(whole.value, field.offset), field.type)
        offset = self._evaluate(node.slice).value * WORD
        return _Typed(self.builder.pointer(whole.value, offset), get_args(whole.type)[0])

    def _evaluate(self, node: ast.expr) -> _Typed:
        builder = self.builder
        match node:
            case ast.Constant(constant):
                return self._constant(constant)
            case ast.Name(name) if name not in self._variables:
                return self._constant(self._globals[name])
            case ast.Attribute(ast.Name(name), member) if name not in self._variables:
                return self._constant(getattr(self._globals[name], member))
            case ast.Attribute(record, member):
                return self._field(self._evaluate(record), member)
            case ast.Name() | ast.Subscript():
                place = self._place(node)
                return _Typed(builder.load(_machine_type(place.type), place.value), place.type)
            case ast.BinOp(left, operation, right):
                a, b = self._evaluate(left), self._evaluate(right)
                return _Typed(a.value.apply(_OPERATIONS[type(operation)], b.value), a.type)
            case ast.UnaryOp(ast.USub() | ast.Invert() as operation, operand):
                a = self._evaluate(operand)
                return _Typed(-a.value if isinstance(operation, ast.USub) else ~a.value, a.type)
            case ast.Compare(_, [_]):
                return _Typed(self._test(node).resize(LONG), int)
            case ast.UnaryOp(ast.Not(), operand):
                return _Typed((~self._test(operand)).resize(LONG), int)
            case ast.BoolOp():
                return self._evaluate(ast.IfExp(node, ast.Constant(1), ast.Constant(0)))
            case ast.IfExp(test, chosen, other):
                result = ast.Name(f"choice {builder.size} {len(self._variables)} {id(node)}")
                self._statement(ast.If(test, [ast.Assign([result], chosen)], [ast.Assign([result], other)]))
                return self._evaluate(result)
            case ast.Call(ast.Attribute(ast.Name(record), "at"), [address]):
                return _Typed(self._evaluate(address).value, self._globals[record])
            case ast.Call(ast.Name(name), [ast.Name(record)]) if self._globals[name] is size_of:
                return self._constant(size_of(self._globals[record]))
            case ast.Call(ast.Name(name), arguments):
                return self._call(self._globals[name], [self._evaluate(each).value for each in arguments])
        raise SyntaxError(f"{builder.name} cannot be compiled: {ast.unparse(node)}")

    def _constant(self, constant: Any) -> _Typed:
        if inspect.isfunction(constant):
            self.builder.callees[symbol(constant)] = ""
            return _Typed(Value(self.builder, LONG, f"ptrtoint (ptr @{symbol(constant)} to i64)"), int)
        type_ = float if isinstance(constant, float) else int
        return _Typed(self.builder.constant(_machine_type(type_), constant), type_)

    def _field(self, record: _Typed, name: str) -> _Typed:
        if name == "address":
            return _Typed(record.value, int)
        field = fields_of(record.type)[name]
        if field.inline:
            return _Typed(record.value + field.offset, field.type)
        value = self.builder.load(_machine_type(field.type), record.value, field.offset, field.fixed)
        return _Typed(value, field.type)

    def _call(self, function: Function, arguments: list[Value]) -> _Typed:
        first = arguments[0]
        is_real = first.type == DOUBLE
        if function in (min, max):
            keeps = first.compare(
                f"{'o' if is_real else 's'}{'lt' if function is min else 'gt'}", arguments[1]
            )
            return _Typed(keeps.choose(*arguments), float if is_real else int)
        if function is float:
            return _Typed(first.cast("sitofp", DOUBLE), float)
        if function is int:
            return _Typed(self.builder.call("llvm.fptosi.sat.i64.f64", LONG, arguments), int)
        if function in PRIMITIVES:
            return _Typed(PRIMITIVES[function](*arguments), _hints(function)["return"])
        return _Typed(call_function(self.builder, function, arguments), _hints(function)["return"])
