"""MIOpenDriver command lines, as MIOPEN_ENABLE_LOGGING_CMD=1 logs them."""

import re
from collections.abc import Iterator
from pathlib import Path

from vkrun.frontends.layers import Layers, LeftOutError, Omission, Request
from vkrun.frontends.miopen.conv import as_meant_by_log, read_conv
from vkrun.frontends.miopen.pool import read_pool
from vkrun.host.text import decoded
from vkrun.ir.errors import ProblemError, UsageError

BYTE_LIMIT = 256 * 2**20

_COMMANDS = {
    "conv": (read_conv, "float32"),
    "convfp16": (read_conv, "float16"),
    "convbfp16": (read_conv, "bfloat16"),
    "convint8": (read_conv, "int8"),
    "pool": (read_pool, "float32"),
    "poolfp16": (read_pool, "float16"),
    "poolbfp16": (read_pool, "bfloat16"),
}
_COMMAND = re.compile(r"MIOpenDriver(?:\.exe)?[\"']?\s+(.*)|^[\s\"'`]*((?:conv|pool)\w*\s+-.*)")
_TEST = re.compile(r"\b(test_\w+)(?:\.exe)?[\"']?\s+--")
_LOGGED = re.compile(r"LogCmd|MIOpen\S*: Command")
_END = re.compile(r"(?<!-)[#|>;`]|\s2>|\s&")  # of the command: what follows is the shell's, or Markdown's
_DECORATION = re.compile(
    r"[\"'\\]|\x1b\[[0-9;]*m"
)  # a shell's quoting of -! and -#, and a terminal's colours


def read_miopen(request: Request) -> Layers:
    layers = Layers(request, "line")
    layers_of: dict[tuple[str, ...], int] = {}  # a training log repeats each command thousands of times
    for number, line in enumerate(_lines(request.source), start=1):
        if line.lstrip().startswith("#"):
            continue
        if not (match := _COMMAND.search(line)):
            if test := _TEST.search(line):
                reason = f"{test[1]} is one of MIOpen's tests, whose flags are not MIOpenDriver's"
                layers.left_out.append(Omission(str(number), reason))
            continue
        words = tuple(_END.split(_DECORATION.sub("", match[1] or match[2] or ""))[0].split())
        if _LOGGED.search(line):
            words = as_meant_by_log(words)
        if words in layers_of:
            layers.repeats += layers_of[words]
            continue
        try:
            if (command := words[0] if words else "") not in _COMMANDS:
                raise LeftOutError(f"the command {command!r} is not one of {', '.join(_COMMANDS)}")
            read, dtype = _COMMANDS[command]
            passes = read(words[1:], dtype, request.batch)
            for ending, layer in passes.items():
                layers.add(f"line-{number}{ending}", layer)
            layers_of[words] = len(passes)
        except ProblemError as error:
            layers.left_out.append(Omission(str(number), str(error)))
    if not layers.distinct and not layers.left_out:
        raise UsageError(
            f"{request.source}: found no line such as 'MIOpenDriver conv -n 1 -c 3 ...'; "
            "an ONNX model's name must end in .onnx"
        )
    return layers


def _lines(source: Path) -> Iterator[str]:
    try:
        with source.open("rb") as file:
            content = file.read(BYTE_LIMIT + 1)
    except OSError as error:
        raise UsageError(f"{source}: cannot be read: {error.strerror}") from None
    if len(content) > BYTE_LIMIT:
        raise UsageError(f"{source}: the file is past the limit of {BYTE_LIMIT >> 20} MiB")
    continued = ""
    for line in decoded(content).splitlines():
        if line.endswith("\\"):
            continued += line[:-1] + " "
            yield ""  # keeps the lines' numbers
        else:
            yield continued + line
            continued = ""
    yield continued
