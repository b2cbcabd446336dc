"""The state of a translation, and what every instruction needs of it: values, sites, calls and poison."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from vkrun.backends.sim.jit.builder import DOUBLE, LONG, REALS, VOID, Block, Builder, Operand, Value
from vkrun.backends.sim.jit.primitives import Function
from vkrun.backends.sim.jit.records import WORD, fields_of
from vkrun.backends.sim.jit.subset import call_function
from vkrun.backends.sim.runtime import events, floats
from vkrun.backends.sim.runtime.state import MOST_DETAILS, SITE_BITS, SITE_MASK, Kind, Lane, Status
from vkrun.backends.sim.sites import Site, Unmodelled
from vkrun.backends.sim.translate.interface import Interface, Pipeline
from vkrun.backends.sim.translate.phases import Phases
from vkrun.backends.sim.translate.types import Number, Type, Types
from vkrun.backends.sim.translate.values import Pointer, Result, Scalar, Variable, poisoned
from vkrun.spirv.code import Instruction, Location, read_code

Handler = Callable[["Context", Instruction], Result]  # generates an instruction's code, and gives its result
_FLUSH_TO_ZERO, _ROUND_TO_ZERO = 4460, 4463  # execution modes


class Context:
    def __init__(self, pipeline: Pipeline, handlers: Mapping[str, Handler]) -> None:
        self.pipeline, self.tracks, self._handlers = pipeline, pipeline.tracks, handlers
        code = self.code = read_code(pipeline.module)
        self.decorations = code.binary.decorations
        self.types = Types(code, self.integer, pipeline.subgroup_size)
        self.interface = Interface([Site(Location(code.name))] * 2)  # their keys are taken as origins
        self.builder = Builder("invocation", VOID, [LONG])
        self.prologue = self.builder.block  # it stays open to the end, for what is computed only once
        self.lane = self.builder.parameters[0]
        self._lane_pointer = self.builder.pointer(self.lane)
        self.phases = Phases()
        self.instruction = code.definitions[code.entry]
        self.calls: tuple[Location, ...] = ()
        self.call_number = 1  # 0 if it lies in a loop, and so stands for many calls
        self.results: dict[int, Result] = {}  # of the call that is being inlined
        self.variables: dict[Variable, tuple[Any, ...]] = {}  # the leaves of those that live in registers
        self.tally: Counter[str] = Counter()  # of what the code so far does, for the constructs around it
        self.globals: dict[int, Result] = {}
        self._fixed: dict[tuple[str, ...], Value] = {}
        self._modes = set(code.binary.modes[code.entry])

    def translate(self, instruction: Instruction) -> Result:
        if instruction.name not in self._handlers:
            raise Unmodelled(instruction)
        return self._handlers[instruction.name](self, instruction)

    def raw(self, result: int) -> Result:
        """A global is translated when it is first used, and again if that takes any code."""
        if result in self.results:
            return self.results[result]
        if result not in self.globals:
            size = self.builder.size
            value = self.translate(self.code.definitions[result])
            if size != self.builder.size:
                return value
            self.globals[result] = value
        return self.globals[result]

    def value(self, result: int) -> Result:
        """A device address is a number, once it is anything but followed."""
        value = self.raw(result)
        return Scalar(value.offset) if isinstance(value, Pointer) and not value.memory else value

    def operands(self, instruction: Instruction) -> list[Result]:
        return [self.value(operand) for operand in instruction.operands]

    def integer(self, constant: int) -> int:
        number: int | None = self.value(constant).data.constant
        if number is None:
            raise Unmodelled(self.instruction, "with an operand that is not a constant")
        return number

    def type_of(self, result: int) -> Type:
        return self.types[self.code.definitions[result].type_id]

    def long(self, number: int) -> Value:
        return self.builder.constant(LONG, number)

    def call(self, function: Function, *arguments: Operand) -> Value:
        values = [each if isinstance(each, Value) else self.long(int(each)) for each in arguments]
        return call_function(self.builder, function, values)

    def fixed(self, *path: str) -> Value:
        """A field of the lane, or of a record behind it, that stays as it is for the whole invocation."""
        if path not in self._fixed:
            record: Any = Lane
            for name in path[:-1]:
                record = fields_of(record)[name].type
            field, base = fields_of(record)[path[-1]], self.fixed(*path[:-1]) if path[1:] else self.lane
            with self.builder.at(self.prologue):
                loaded = base + field.offset if field.inline else self.builder.load(LONG, base, field.offset)
            self._fixed[path] = loaded
        return self._fixed[path]

    def get(self, field: str, index: int = 0, type_: str = LONG) -> Value:
        """From a word of the lane."""
        return self.builder.load(type_, self._lane_pointer, fields_of(Lane)[field].offset + WORD * index)

    def put(self, field: str, index: int, value: Value, stride: int = WORD) -> None:
        self.builder.store(value, self._lane_pointer, fields_of(Lane)[field].offset + stride * index)

    def site(self, phrase: str = "", **fields: Any) -> int:
        sites = self.interface.sites
        if len(sites) > SITE_MASK:
            raise Unmodelled(self.instruction, f"after {SITE_MASK:,} checks, with every call inlined")
        sites.append(Site(self.instruction.location, self.calls, phrase, **fields))
        return len(sites) - 1

    def describe(self, details: Sequence[Value], signed: bool = True) -> None:
        """Leave the numbers that an event would show."""
        for index, detail in enumerate(details[: MOST_DETAILS * self.tracks]):
            self.put("details", index, detail.resize(DOUBLE if detail.type in REALS else LONG, signed))

    def give_up_if(self, condition: Value) -> None:
        if condition.constant != 0:
            following = self.builder.new_block()
            self.builder.branch(condition, self._giving_up, following, rare=True)
            self.builder.block = following

    @cached_property
    def _giving_up(self) -> Block:
        block = self.builder.new_block()
        with self.builder.at(block):
            self.call(events.stop, self.lane, Status.SUSPECT)
            self.builder.unreachable()
        return block

    def undefined(
        self,
        result: Result,
        condition: Value,
        phrase: str,
        operands: Sequence[Value] = (),
        signed: bool = True,
    ) -> Result:
        """The result, as poison where the condition holds. The phrase says what the invocation then does."""
        if condition.constant == 0 or not self.tracks:
            self.give_up_if(condition)
            return result

        def make_origin() -> Value:
            self.describe(operands, signed)
            kinds = ["d" if each.type in REALS else "q" if signed else "Q" for each in operands]
            return self.call(events.make_origin, self.lane, Kind.UNDEFINED, self.site(phrase, kinds=kinds))

        return poisoned(result, self.builder.rarely(condition, make_origin))

    def unset_origin(self, text: str) -> Value:
        """For a variable that is read here before anything is written to it."""
        site = self.site(
            f"{text} is read before anything is written to it".replace("{", "{{").replace("}", "}}")
        )
        return (self.fixed("launch", "dispatch") << SITE_BITS + 1) + (2 * site + 1)

    def use(self, scalar: Scalar, role: str) -> Value:
        """Report poison here, and say whether it was. `role` is what the value does, as "is an index"."""
        if not (origin := scalar.origin):
            return self.builder.constant("i1", 0)
        is_poison = origin.differs(0)
        self.builder.rarely(
            is_poison, lambda: self.call(events.use_poison, self.lane, self.site(role), origin)
        )
        return is_poison

    def error_if(
        self, condition: Value, phrase: str, details: Sequence[Value] = (), stops: bool = False, **fields: Any
    ) -> None:
        def report() -> Value:
            self.describe(details)
            event = self.call(events.note_details, self.lane, Kind.STATED, self.site(phrase, **fields), 0)
            return self._stop(Status.FAULTED) if stops else event

        self.builder.rarely(condition, report) if self.tracks else self.give_up_if(condition)

    def rounds_to_zero(self, number: Number) -> bool:
        if (_ROUND_TO_ZERO, number.width) in self._modes and not number.form:
            raise Unmodelled(self.instruction, "where doubles round toward zero")
        return (_ROUND_TO_ZERO, number.width) in self._modes

    def decoded(self, data: Value, number: Number) -> Value:
        """A float to compute with: a double, unless the processor rounds the type as the module wants."""
        if data.type not in REALS:
            data = self.call(floats.decode, data.resize(LONG), number.form)
        return self._flushed(data.resize(DOUBLE) if self.rounds_to_zero(number) else data, number)

    def encoded(self, real: Value, number: Number, toward_zero: bool | None = None) -> Value:
        """Rounded to the type."""
        toward_zero = self.rounds_to_zero(number) if toward_zero is None else toward_zero
        real = self._flushed(real, number)
        if number.held_as in REALS and not toward_zero:
            return real.resize(number.held_as)
        bits = self.call(floats.encode, real.resize(DOUBLE), number.form | floats.TOWARD_ZERO * toward_zero)
        return bits.resize(f"i{number.width}").view(number.held_as)

    def _flushed(self, real: Value, number: Number) -> Value:
        if (_FLUSH_TO_ZERO, number.width) not in self._modes:
            return real
        least = 2.0 ** {16: -14, 32: -126, 64: -1022}[number.width]
        return abs(real).compare("olt", least).choose(real * 0.0, real)

    def _stop(self, status: Status) -> Value:
        result = self.call(events.stop, self.lane, status)
        self.builder.unreachable()
        self.builder.block = self.builder.new_block()
        return result
