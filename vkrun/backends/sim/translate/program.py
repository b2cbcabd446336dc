"""A whole translation, and its machine code."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from vkrun.backends.sim.jit.linker import Effort, is_cached, link, needs_all
from vkrun.backends.sim.runtime import waits
from vkrun.backends.sim.sites import Unmodelled
from vkrun.backends.sim.translate.built_ins import BUILT_INS
from vkrun.backends.sim.translate.context import Context
from vkrun.backends.sim.translate.control import Call
from vkrun.backends.sim.translate.flow import routine_of
from vkrun.backends.sim.translate.instructions import HANDLERS
from vkrun.backends.sim.translate.instructions.barriers import LOOP_KEY
from vkrun.backends.sim.translate.instructions.descriptors import preload_memories
from vkrun.backends.sim.translate.instructions.variables import declare, store_leaves
from vkrun.backends.sim.translate.interface import NeedsTracking, Pipeline
from vkrun.backends.sim.translate.loops import PASSES
from vkrun.backends.sim.translate.values import Scalar
from vkrun.host.collector import collector_paused
from vkrun.ir.errors import ShaderError
from vkrun.ir.plan import round_up
from vkrun.spirv.binary import Decoration, Storage

_STACK_OF_THE_LIBRARY = 1 << 15  # with room for a signal handler
_STACK_OF_A_VALUE = (
    32  # generous: unoptimized code may spill each one, and optimized code has copies of helpers
)
_CACHE_LINE = 64


class Program:
    @collector_paused()
    def __init__(self, pipeline: Pipeline) -> None:
        t = Context(pipeline, HANDLERS)
        try:
            _translate(t)
        except (Unmodelled, NeedsTracking):
            raise
        except Exception as error:
            raise _failure(
                pipeline, f"{t.instruction.name} in {t.instruction.location.function}", error
            ) from error
        self.pipeline, self.interface, self.size = pipeline, t.interface, t.builder.size
        self._function = t.builder.finish()
        self.needs_all = needs_all(self._function) or pipeline.tracks
        needed = t.builder.reserved + _STACK_OF_A_VALUE * t.builder.size + _STACK_OF_THE_LIBRARY
        self.stack_bytes = round_up(needed, 4096) + 5 * _CACHE_LINE  # so that stacks start in different sets
        self.traits = np.array([site.traits for site in t.interface.sites], np.int64)
        self.gave_up = False  # it tracks no poison, and has met some
        self._loaded: dict[Effort, Mapping[str, int]] = {}

    @property
    def effort(self) -> Effort:
        """The highest that needs no more compiling."""
        if self._loaded:
            return max(self._loaded)
        return Effort.HOT if is_cached(self._function) else Effort.NOTHING

    def address(self, effort: Effort) -> int:
        if effort not in self._loaded:
            try:
                self._loaded[effort] = link(self._function, effort)
            except RuntimeError as error:
                raise _failure(self.pipeline, "its generated code", error) from error
        return self._loaded[effort][self._function.name]


program_of = lru_cache(128)(Program)


def _translate(t: Context) -> None:
    start = t.builder.block = t.builder.new_block()
    t.variables = dict.fromkeys((PASSES, LOOP_KEY), (Scalar(t.long(0)),))
    routine = routine_of(t.code, t.code.entry)
    for variable, (_, storage) in t.code.binary.variables.items():
        if storage in (Storage.PRIVATE, Storage.INPUT) and variable in routine.touched:
            t.instruction = t.code.definitions[variable]
            place = t.globals[variable] = declare(t, t.instruction, variable in routine.indexed)
            if storage == Storage.INPUT:
                number = t.decorations[variable].get(Decoration.BUILT_IN, -1)
                if number not in BUILT_INS:
                    raise Unmodelled(
                        t.instruction, f"of the built-in {t.code.binary.names.get(variable, number)}"
                    )
                store_leaves(
                    t,
                    place,
                    [Scalar(each.resize(place.held.number.held_as)) for each in BUILT_INS[number](t)],
                )
    if Call(t, t.code.entry).run([]) is not None:
        t.call(waits.finish, t.lane, t.variables[PASSES][0].data)
        t.builder.leave()
    t.builder.block = t.prologue
    preload_memories(t)
    t.builder.jump(start)
    t.phases.excuse_reads(t.prologue)


def _failure(pipeline: Pipeline, where: str, error: Exception) -> ShaderError:
    reason = f"{type(error).__name__}: {str(error).strip()[:200]}"
    return ShaderError(
        f"the simulator failed on {pipeline.module.name}, at {where} ({reason}). "
        "Unless the module is invalid, this is a fault in vkrun; --sanitize never runs the case without it"
    )
