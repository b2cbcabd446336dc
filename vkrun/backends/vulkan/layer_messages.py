"""What the validation layer said during one execution, put as an Outcome has it."""

import re
from collections.abc import Iterable, Sequence

from vkrun.backends.vulkan.validation import Validation
from vkrun.ir.findings import Finding, weak
from vkrun.ir.plan import Module

_NUMBER = re.compile(r"0x[0-9a-fA-F]+|\d+")
_PLACE = re.compile(r"binding = \d+|Binding \d+|VUID-[\w-]+|(?:occurred at|Instruction Index) .*")
_HANDLES = re.compile(r"^\s*(Command buffer|Shader Module|Unable to find SPIR-V OpSource).*\n?", re.MULTILINE)
# What stands before a shader's own text, in newer releases of the layer and in older ones.
_PRINTF_HEADING = re.compile(r"\A(.*DebugPrintf:\n|.*\| MessageID = 0x\w+ \| (vkQueueSubmit\(\): +)?)")


def folded(messages: Iterable[str]) -> list[str]:
    """One for each fault in one place, whichever invocations and offsets it had."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for message in messages:
        alike.setdefault((_NUMBER.sub("", message), *_PLACE.findall(message)), []).append(message)
    return [
        f"validation layer{f' ({len(more) + 1} like this)' * bool(more)}: {_HANDLES.sub('', first).strip()}"
        for first, *more in alike.values()
    ]


def printed_text(messages: Iterable[str]) -> str:
    """A line for each call of debugPrintfEXT."""
    return "".join(_PRINTF_HEADING.sub("", message).removesuffix("\n") + "\n" for message in messages)


def left_out(validation: Validation, modules: Sequence[Module]) -> tuple[Finding, ...]:
    spared = dict.fromkeys(module.name for module in modules if not validation.checks(module))
    if not validation.accesses or not spared:
        return ()
    lost = "its check of each access" + " and what is printed" * validation.printf
    return (
        weak(
            f"--validate left out {lost} in {', '.join(spared)}: in a loop, those checks crash this lavapipe"
        ),
    )
