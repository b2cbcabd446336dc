"""An exported folder as a source of a Graph, as an ONNX file is. Its one node lowers to the stored Plan."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vkrun.backends.c.document import Requirements
from vkrun.backends.c.rebuild import read_folder
from vkrun.compiler.fit import check_fits
from vkrun.ir.errors import ProblemError, UnsupportedError, unknown
from vkrun.ir.executor import Executor
from vkrun.ir.graph import Graph, GraphBuilder, Node
from vkrun.ir.plan import Limits, MatrixShape, Plan, Role, Spec


class _Input(Spec):
    def __str__(self) -> str:
        return f"{self.dtype} {list(self.shape)}"


@dataclass(frozen=True)
class _Work:
    plan: Plan
    weights = None

    @property
    def inputs(self) -> Mapping[str, Spec]:
        return {name: slot.spec for name, slot in self.plan.named(Role.INPUT).items()}

    @property
    def outputs(self) -> Mapping[str, Spec]:
        return {name: slot.spec for name, slot in self.plan.named(Role.OUTPUT).items()}

    def lower(self, limits: Limits, specialize: bool) -> Plan:
        return self.plan


class Stored:
    unread_bytes = 0

    def __init__(self, path: Path) -> None:
        self.path = path
        self._bundle, self._needs, self._probes = read_folder(path)
        self.inputs = {port.name: _Input(port.spec.shape, port.spec.dtype) for port in self._bundle.inputs}
        self.outputs = tuple(port.name for port in self._bundle.outputs)

    def check_device(self, device: Executor) -> None:
        """As vkrun.h does."""
        try:
            _check_requirements(self._needs, device.limits)
            check_fits(self._bundle.plan, device.limits)
            for probe in self._probes:
                (result,) = device.execute(probe.plan, probe.inputs).outputs.values()
                if zlib.crc32(result.tobytes()) != probe.crc32:
                    raise UnsupportedError(f"it lacks {probe.expects}")
        except UnsupportedError as error:
            raise UnsupportedError(f"{device.info.name} cannot run {self.path}: {error}") from None

    def specs(self, shapes: Mapping[str, Sequence[int]]) -> dict[str, Spec]:
        for name, shape in shapes.items():
            if name not in self.inputs:
                raise ProblemError(unknown(f"input of {self.path.name}", name, self.inputs))
            self._check_input(name, Spec(tuple(shape), self.inputs[name].dtype))
        return {port.name: port.spec for port in self._bundle.inputs}

    def check_operators(self) -> None:
        """The Plan has none left."""

    def graph(self, specs: Mapping[str, Spec]) -> Graph:
        """Its inputs have the ports' names."""
        bundle, builder, work = self._bundle, GraphBuilder(), _Work(self._bundle.plan)
        for name, spec in specs.items():
            self._check_input(name, spec)
        names = {port.slot: builder.tensor(port.name, port.spec) for port in bundle.inputs}
        names |= {
            slot: builder.constant(slot, Spec.of(each), each) for slot, each in bundle.constants.items()
        }
        # The others get names too, so that none of them is taken for a port.
        others = {slot: each.spec for slot, each in bundle.plan.slots.items() if slot not in names}
        names |= {slot: builder.tensor(slot, spec) for slot, spec in others.items()}
        outputs = {slot: names[slot] for slot in work.outputs}
        builder.nodes.append(
            Node(bundle.name, work, {s: n for s, n in names.items() if s not in outputs}, outputs)
        )
        return builder.graph([builder.view(names[port.slot], port.spec.shape) for port in bundle.outputs])

    def _check_input(self, name: str, spec: Spec) -> None:
        wanted = self.inputs[name]
        if (spec.shape, spec.dtype) != (wanted.shape, wanted.dtype):
            raise ProblemError(
                f"the input {name} of {self.path.name} was exported as {wanted}, "
                f"not {spec.dtype} {list(spec.shape)}"
            )


def _check_requirements(needs: Requirements, limits: Limits) -> None:
    """But for the limits, which follow from the steps. Robust access is for replaying a fault from C."""
    names = {each.name for each in needs.features if not each.optional} - {"robustBufferAccess"}
    names |= {f"VK_VERSION_{needs.api_version.replace('.', '_')}", *needs.properties}
    names |= {f"VK_SUBGROUP_FEATURE_{name}_BIT" for name in needs.subgroup_operations}
    lacking = sorted(names - limits.features)
    lacking += [
        f"cooperative matrices of {each.m}x{each.n}x{each.k} {each.operand_type} into {each.sum_type}"
        for each in needs.matrices
        if MatrixShape(each.m, each.n, each.k, each.operand_type, each.sum_type) not in limits.matrix_shapes
    ]
    if needs.subgroup_size not in (None, limits.subgroup_size):
        lacking.append(f"subgroups of {needs.subgroup_size}")
    if needs.long_loops and limits.loop_passes:
        lacking.append(f"loops of over {limits.loop_passes:,} passes")
    if needs.half_packing_to_nearest and not limits.packs_to_nearest:
        lacking.append("a packHalf2x16 that is known to round to nearest")
    if lacking:
        raise UnsupportedError(f"it lacks {', '.join(lacking)}")
