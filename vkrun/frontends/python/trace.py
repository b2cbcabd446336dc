"""Running a function on Tensors that have no values, to learn its Graph."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from vkrun.frontends.python.arrays import Input
from vkrun.frontends.python.device import Device, check_request
from vkrun.frontends.python.execute import DeviceChoice, find_device
from vkrun.frontends.python.operands import host_operand
from vkrun.frontends.python.tensor import Home, Tensor
from vkrun.ir.errors import ProblemError
from vkrun.ir.graph import GraphBuilder, Work
from vkrun.ir.plan import Array, Spec
from vkrun.ops.registry import signature_of


class Trace(Home):
    """The home of such Tensors. An op on one adds a node; an op on others alone runs at once, as ever."""

    def __init__(self, function: str, choice: DeviceChoice) -> None:
        self.builder = GraphBuilder()
        self.held: dict[str, Tensor] = {}  # the constants that are on the device
        self.ended = False
        self._function = function
        self._choice = choice

    @property
    def name(self) -> str:
        return f"the trace of {self._function}"

    @property
    def _real(self) -> Device:
        """That of the Tensors which the function has met, unless one was chosen."""
        device = self._choice = find_device(self._choice)
        return device

    def tensor(self, array: Input) -> Tensor:
        return self._real.tensor(array)

    def synchronize(self) -> None:
        self._real.synchronize()

    def placeholder(self, spec: Spec) -> Tensor:
        return Tensor(self, spec, self.builder.tensor("input", spec))

    def name_of(self, tensor: Tensor) -> str:
        """In the Graph."""
        home = tensor._device
        if home is self:
            return self.builder.view(tensor._storage, tensor.shape)
        if isinstance(home, Trace):
            home._check_running()
            raise ProblemError(f"{self._function} uses a Tensor of {home.name}; pass it as an argument")
        self._choice = home if self._choice is None else self._choice
        if home is not self._real:
            raise ProblemError(
                f"{self._function} runs on {self._real!r}, but uses a Tensor of another Device"
            )
        known = (name for name, other in self.held.items() if other is tensor)
        name = next(known, None) or self.builder.constant("constant", tensor._spec, None)
        self.held[name] = tensor
        return name

    def _apply(
        self, op: str, operands: Sequence[Any], attrs: tuple[object, ...] = (), kernel: str = "auto"
    ) -> list[Tensor]:
        self._check_running()
        inputs = {
            own: value if isinstance(value, Tensor) else host_operand(op, operands, place)
            for place, (own, value) in enumerate(zip(signature_of(op).all_inputs, operands, strict=True))
            if value is not None
        }
        specs = {own: Spec(value.shape, value.dtype.name) for own, value in inputs.items()}
        return self.add(op, check_request(op, specs, attrs, kernel), inputs)

    def add(self, name: str, work: Work, inputs: Mapping[str, Tensor | Array]) -> list[Tensor]:
        """A node. An array among its inputs is a constant."""
        self._check_running()
        builder = self.builder
        names = {
            own: self.name_of(value)
            if isinstance(value, Tensor)
            else builder.constant("constant", Spec.of(value), value.copy())
            for own, value in inputs.items()
        }
        return [Tensor(self, builder.tensors[made], made) for made in builder.node(name, work, names)]

    def _download(self, tensors: Sequence[Tensor]) -> NoReturn:
        self._check_running()
        raise ProblemError(
            f"{self._function} reads the values of a Tensor, which has none while vkrun.jit traces "
            "it. Only its shape and type are known: return the Tensor, and read it outside"
        )

    def _check_running(self) -> None:
        if self.ended:
            raise ProblemError(
                f"this Tensor was made while vkrun.jit traced {self._function}, and has no values. "
                "Return it from the function, by itself or in a tuple, a list or a dict"
            )
