"""The findings about a program's commands."""

from vkrun.check.watch.ordering import Conflict, Done
from vkrun.frontends.watch import masks
from vkrun.frontends.watch.commands import Access, Command
from vkrun.frontends.watch.resources import Image, Resource
from vkrun.frontends.watch.spans import Spans
from vkrun.ir.findings import Finding, Severity, weak

HOW_TO_GET_LINES = (
    "the module has no source lines: compile it with `glslang -g`, `glslc -g`, `slangc -g1` or `dxc -Zi`"
)


def hazard(done: Done, access: Access, conflict: Conflict) -> Finding:
    earlier, before = conflict.earlier, conflict.access
    where = _bytes(access.resource, access.spans & before.spans)
    alias = f" through {before.resource}" if before.resource is not access.resource else ""
    sentence = f"{done.command} {_verb(access)} {where}, which {earlier.command} {_verb(before)}{alias}"
    if earlier.queue is not done.queue:
        lack = " on another queue, with no semaphore or fence between them"
    else:
        is_apart = earlier.run != done.run
        lack = f" in an earlier command buffer (number {earlier.run:,}, and this is {done.run:,})" * is_apart
        lack += (
            ", and no barrier between them covers these accesses"
            if conflict.is_ordered
            else ", with no barrier between them"
        )
        lack += (
            f"\nit needs a barrier from {_masks(before, before.writes)} to {_masks(access, before.writes)}"
        )
        lack += " that covers these bytes" * conflict.is_ordered
        lack += ", or a wait for a semaphore or a fence that follows the earlier one" * is_apart
    if access.certain and before.certain:
        return Finding("hazard", Severity.ERROR, sentence + lack)
    return weak(
        f"{sentence}{lack}\nNot both were simulated, so that is not certain; --all simulates every dispatch"
    )


def destroyed_in_flight(resource: Resource, done: Done, access: Access) -> Finding:
    sentence = (
        f"the program destroys {resource} without having waited for {done.command}, which {_verb(access)} it"
    )
    return Finding("hazard", Severity.ERROR, sentence)


def use_after_free(command: Command, resource: Resource) -> Finding:
    state = "was destroyed" if resource.destroyed else f"is bound to {resource.memory}, and that was freed"
    return Finding("bounds", Severity.ERROR, f"{command} uses {resource}, which {state}")


def updated_late(pipeline: str) -> Finding:
    sentence = (
        f"the program changes a descriptor set between recording a dispatch of {pipeline} and submitting it\n"
        "A dispatch does not keep the descriptors that it was recorded with, so give each its own set"
    )
    return Finding("hazard", Severity.ERROR, sentence)


def updated_in_flight(command: Command) -> Finding:
    sentence = (
        f"the program changes a descriptor set without having waited for {command}, which uses it\n"
        "Give each frame that is in flight its own set"
    )
    return Finding("hazard", Severity.ERROR, sentence)


def copy_onto_itself(command: Command, source: Access, target: Access) -> Finding:
    both = _bytes(target.resource, source.spans & target.spans)
    return Finding("hazard", Severity.ERROR, f"{command} both reads and writes {both}")


def not_understood(name: str) -> Finding:
    return weak(f"{name} is not understood, so what it reads, writes or binds was not checked")


def _verb(access: Access) -> str:
    verb = "write" if access.writes else "read"
    return f"{verb}s" if access.certain else f"may {verb}"


def _masks(access: Access, with_access: bool) -> str:
    stage = masks.STAGE_NAMES.get(access.stage, "TRANSFER")
    return f"{stage} ({masks.ACCESS_NAMES[access.kind]})" if with_access else stage


def _bytes(resource: Resource, spans: Spans) -> str:
    if isinstance(resource, Image):
        return f"{resource.count_texels(spans):,} texels of {resource}"
    some = f"{spans.size:,} of the " if spans.edges.size > 2 else ""
    return (
        f"{some}bytes {spans.start - resource.start:,} to {spans.stop - resource.start - 1:,} of {resource}"
    )
