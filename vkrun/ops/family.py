"""The protocol of an op family. All code that names an op lives in one, and the rest of vkrun asks it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, Generic

from numpy.random import Generator

from vkrun.compiler.kernel import Kernel
from vkrun.ir.attributes import Attributes
from vkrun.ir.dtypes import TYPES, type_of
from vkrun.ir.plan import Array, Spec
from vkrun.ir.problem import P, Problem
from vkrun.numerics.chooser import Chooser, Document, Freedom, Pick
from vkrun.numerics.intervals import Expected, Rules

RunNaive = Callable[[Problem, Mapping[str, Array]], dict[str, Array]]


@dataclass(frozen=True)
class Signature:
    types: tuple[str, ...]  # of the first input
    inputs: tuple[str, ...]
    attributes: tuple[str, ...] = ()
    optional_inputs: tuple[str, ...] = ()
    weights: str | None = None  # the input that a Plan's preparation depends on
    addends: tuple[str, ...] = ()  # the inputs that join a sum, and may have its wider type
    positions: tuple[str, ...] = ()  # the tensors of int32 indices, which no tolerance loosens
    keeps_type: bool = False  # a user's shader too must give the outputs in the inputs' type
    selects: bool = False  # each output is one of its terms, as a maximum is, and not their sum

    @property
    def all_inputs(self) -> tuple[str, ...]:
        return self.inputs + self.optional_inputs

    def own_type(self, name: str, first_type: str) -> str | None:
        """The default for an input that does not take the case's type, given that of the first input."""
        sums_integers = first_type in TYPES and TYPES[first_type].is_integer
        return "int32" if name in self.positions or (name in self.addends and sums_integers) else None


class Family(ABC, Generic[P]):
    """Ops that share a kind of Problem. It is enough to check, plan and compute one.

    What only a verdict, the fuzzer or a benchmark asks is in `judging`, `fuzzing` and `timing`.
    """

    name: str  # `vkrun fuzz NAME` draws all ops of the families with this name
    signatures: Mapping[str, Signature]  # by op
    size_attributes: Collection[str] = ()  # those that a case file may write as expressions

    @abstractmethod
    def make(self, op: str, inputs: Mapping[str, Spec], attributes: Attributes, any_types: bool, /) -> P:
        """Check shapes, types and attributes. With `any_types`, for a user's shader, any type will do."""

    @abstractmethod
    def kernels(self, op: str) -> Sequence[Kernel[P]]:
        """In the order in which `auto` considers them. The last takes every problem."""

    @abstractmethod
    def expect(self, problem: P, inputs: Mapping[str, Array], rules: Rules, /) -> dict[str, Expected]:
        """Each output's right value, with the interval in which a right kernel lands."""

    @abstractmethod
    def flops(self, problem: P) -> int:
        """The arithmetic of the plain algorithm."""

    def expect_naive(
        self, problem: P, inputs: Mapping[str, Array], rules: Rules, run: RunNaive, /
    ) -> dict[str, Expected]:
        """As `expect`, with the heavy work left to the naive kernel, which `run` runs on the device."""
        return self.expect(problem, inputs, rules)

    def parts(self, problem: P) -> Mapping[str, tuple[str, int]]:
        """If the op only copies whole blocks: the tensor that holds each, and its offset in bytes."""
        return {}

    def sizes(self, problem: P) -> dict[str, int]:
        """The names by which a user's shader may learn the problem's sizes."""
        return {}

    def size_names(self, problem: P) -> Mapping[str, Sequence[str]]:
        """For each tensor, which of those names each of its axes has."""
        return {}

    @cached_property
    def judging(self) -> "Judging[P]":
        return Judging(self)

    @cached_property
    @abstractmethod
    def fuzzing(self) -> "Fuzzing[P]": ...

    @cached_property
    def timing(self) -> "Timing[P]":
        return Timing(self)


@dataclass
class _Aspect(Generic[P]):
    family: Family[P]


class Judging(_Aspect[P]):
    """Test data, and the words for a failure. The defaults suit a simple op."""

    def exact_data(self, problem: P, name: str, rng: Generator, /) -> Array | None:
        """Values of an input for which a right kernel is exact. None leaves the choice to vkrun."""
        return None

    def real_data(self, problem: P, name: str, rng: Generator, /) -> Array | None:
        """Values of an input that use every bit of its type. None leaves the choice to vkrun."""
        return None

    def terms(self, problem: P) -> int:
        """About how many elements of the first input go into one output."""
        return self.family.flops(problem) // max(1, *(spec.size for spec in problem.outputs.values()))

    def declares_overflow(self, problem: P) -> bool:
        """Whether the case asks for sums so narrow that infinity is no surprise."""
        return False

    def axis_letters(self, problem: P, output: str) -> str | None:
        """As "nhwc", for a failure's message."""
        return None

    def operands_of(self, problem: P, inputs: Mapping[str, Array], element: tuple[int, ...]) -> str | None:
        """What a wrong element was made from, if that is short."""
        return None

    def glsl_gap(self, problem: P, inputs: Mapping[str, Array], wrong: Array) -> str | None:
        """What GLSL leaves undefined for the operands of a shader's wrong elements, if anything."""
        return None

    def hint(self, problem: P, wrong_outputs: Sequence[str]) -> str | None:
        return None


class Fuzzing(_Aspect[P], ABC):
    """Random problems."""

    budgets: Sequence[int] = (2**3, 2**8, 2**12, 2**16)  # of the product of a random problem's sizes

    @abstractmethod
    def draw(self, op: str, dtype: str, chooser: Chooser) -> tuple[Document, Document]:
        """The `inputs` and `attrs` of a random case. An attribute of None is left out."""

    @abstractmethod
    def resize(
        self, problem: P, attrs: Document, pick: Pick, freedom: Freedom, /
    ) -> tuple[Mapping[str, Sequence[int]], Document]:
        """The inputs' shapes and the attributes of a random problem like this one."""

    def fuzzed_exponents(self, problem: P, dtype: str) -> tuple[int, int]:
        """The powers of two between which a shader of plain GLSL should be right for inputs of that type."""
        return type_of(dtype).exponents

    def takes_extremes(self, attrs: Mapping[str, Any]) -> bool:
        """Whether the op promises anything for NaN, infinities and the ends of a type's range."""
        return True

    def own_sizes(self, problem: P) -> dict[str, int]:
        """Less those of axes that this problem lacks."""
        return self.family.sizes(problem)

    def freedom(
        self, problem: P, attrs: Mapping[str, object], told: set[str], conditions: Sequence[str]
    ) -> Freedom:
        """Which of those sizes may vary for a shader that is told these, and requires those."""
        return Freedom(frozenset(told), tuple(conditions))


class Timing(_Aspect[P]):
    """What a benchmark asks. By default, there is no peer."""

    peers: Mapping[str, str] = MappingProxyType({})  # for each, the module whose `ask(problem)` it calls

    def math(self, problem: P) -> str:
        """Which promise of accuracy the problem asks for."""
        return "strict"

    def as_peers_see(self, problem: P) -> P:
        """Less what only vkrun's kernels heed, so that a peer times equal problems once."""
        return problem
