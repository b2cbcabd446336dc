"""MIOpenDriver command lines, as MIOPEN_ENABLE_LOGGING_CMD=1 logs them."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from vkrun.cases.importers.layers import Layer, Layers, LeftOutError, Omission, Request, per_axis
from vkrun.core.errors import ProblemError, UsageError, unknown
from vkrun.core.plan import Spec
from vkrun.core.window import AXIS_LETTERS

BYTE_LIMIT = 256 * 2**20

# Long name: (short name, the driver's default).
_FLAGS = {
    "batchsize": ("n", "100"),
    "in_channels": ("c", "3"),
    "out_channels": ("k", "32"),
    "group_count": ("g", "1"),
    "spatial_dim": ("_", "2"),
    "bias": ("b", "0"),
    "forw": ("F", "0"),
    "mode": ("m", "conv"),
    "pad_mode": ("z", "default"),
    "pad_val": ("r", "0"),
    "in_layout": ("I", ""),
    "fil_layout": ("f", ""),
    "out_layout": ("O", ""),
    **{
        f"{name}_{axis}": (short, default)
        for name, shorts, default in (
            ("in", "!HW", "32"),
            ("fil", "@yx", "3"),
            ("conv_stride", "#uv", "1"),
            ("pad", "$pq", "0"),
            ("dilation", "^lj", "1"),
            ("trans_output_pad", "%YX", "0"),
        )
        for axis, short in zip("dhw", shorts, strict=True)
    },
}
# These steer the driver's run, and leave the problem as it is.
_IGNORED = {
    **{"time": "t", "verify": "V", "iter": "i", "wall": "w", "search": "s", "solution": "S"},
    **{"printconv": "P", "verification_cache": "C", "dump_output": "o", "gpubuffer_check": "G"},
    **{"in_data": "d", "weights": "e", "in_bias": "a", "dout_data": "D", "math_type": "M"},
    **{"tensor_vect": "Z", "vector_length": "L"},
    **{"in_cast_type": "U", "out_cast_type": "T", "wei_cast_type": "R"},
}
_SHORT = {name: short for name, (short, _) in _FLAGS.items()} | _IGNORED
_SPELLINGS = {flag: name for name, short in _SHORT.items() for flag in (f"--{name}", f"-{short}")}
_TYPES = {"conv": "float32", "convfp16": "float16", "convint8": "int8"}
_DECORATION = r"[\"'\\]|\x1b\[[0-9;]*m"  # a shell's quoting of -! and -#, and a terminal's colours
_COMMAND = re.compile(r"MIOpenDriver(?:\.exe)?[\"']?\s+(.*)|^\s*(conv\w*\s+-.*)")


def read_miopen(request: Request) -> Layers:
    source, layers = request.source, Layers(request, "line")
    for number, line in enumerate(_lines(source), start=1):
        if line.lstrip().startswith("#") or not (match := _COMMAND.search(line)):
            continue
        command = re.split(r"\s[#|>;]|\s2>", match[1] or match[2] or "")[0]  # less what is the shell's
        words = re.sub(_DECORATION, "", command).split()
        try:
            layers.add(f"line-{number}", _layer(words))
        except ProblemError as error:
            layers.left_out.append(Omission(str(number), str(error)))
    if not layers.distinct and not layers.left_out:
        raise UsageError(
            f"{source}: found no line such as 'MIOpenDriver conv -n 1 -c 3 ...'; "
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
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell redirects
    continued = ""
    for line in content.decode("utf-16" if wide else "utf-8-sig", errors="replace").splitlines():
        if line.endswith("\\"):
            continued += line[:-1] + " "
            yield ""  # keeps the lines' numbers
        else:
            yield continued + line
            continued = ""
    yield continued


def _read_flags(words: list[str]) -> dict[str, str]:
    flags = {name: default for name, (_, default) in _FLAGS.items()}
    remaining = iter([part for word in words for part in word.split("=", 1)])
    for flag in remaining:
        if flag not in _SPELLINGS:
            raise LeftOutError(unknown("flag", flag, _SPELLINGS).partition("(known")[0].rstrip("; "))
        value = next(remaining, None)
        if value is None or value in _SPELLINGS:
            raise LeftOutError(f"{flag} has no value")
        flags[_SPELLINGS[flag]] = value.lower()
    return flags


def _layer(words: list[str]) -> Layer:
    command = words[0] if words else ""
    if command not in _TYPES:
        raise LeftOutError(f"the command {command!r} is not one of {', '.join(_TYPES)}")
    flags, dtype = _read_flags(words[1:]), _TYPES[command]

    def number(name: str) -> int:
        if not re.fullmatch("[0-9]{1,18}", flags[name]):
            raise LeftOutError(f"--{name} takes a whole number that is not negative, not {flags[name]!r}")
        return int(flags[name])

    if flags["mode"] not in ("conv", "group", "dw"):
        raise LeftOutError(f"--mode {flags['mode']}: vkrun has no transposed conv")
    if number("forw") and not number("forw") & 1:
        raise LeftOutError(f"--forw {flags['forw']} is a backward pass, and vkrun has only the forward one")
    if number("pad_val"):
        raise LeftOutError(f"--pad_val {flags['pad_val']}: vkrun pads with zero")
    if number("spatial_dim") not in (2, 3):
        raise LeftOutError(f"--spatial_dim must be 2 or 3, not {flags['spatial_dim']}")
    # A 2D line's depth flags are never read: logs give them values such as a stride of 0.
    axes = AXIS_LETTERS[number("spatial_dim")]

    def along(name: str) -> list[int]:
        return [number(f"{name}_{axis}") for axis in axes]

    def channels_first(name: str) -> bool:
        layout = flags[name] or flags["in_layout"] or f"nc{axes}"
        if layout not in (f"nc{axes}", f"n{axes}c"):
            raise LeftOutError(f"--{name} must be NC{axes.upper()} or N{axes.upper()}C, not {layout.upper()}")
        return layout.startswith("nc")

    def spec(layout: str, outer: int, channels: int, spatial: list[int]) -> Spec:
        first = channels_first(layout)
        return Spec((outer, channels, *spatial) if first else (outer, *spatial, channels), dtype)

    if channels_first("out_layout") != channels_first("in_layout"):
        raise LeftOutError("--in_layout and --out_layout differ, and vkrun has one layout for both")
    channels, filters, groups = number("in_channels"), number("out_channels"), max(number("group_count"), 1)
    inputs = {
        "x": spec("in_layout", number("batchsize"), channels, along("in")),
        "w": spec("fil_layout", filters, channels // groups, along("fil")),
    }
    if number("bias"):
        inputs["bias"] = Spec((filters,), "int32" if dtype == "int8" else dtype)
    explicit = flags["pad_mode"] == "default"
    attrs = {
        "layout": f"nc{axes}" if channels_first("in_layout") else f"n{axes}c",
        "weight_layout": f"oi{axes}" if channels_first("fil_layout") else f"o{axes}i",
        **per_axis("stride", along("conv_stride"), 1),
        **per_axis("dilation", along("dilation"), 1),
        **(per_axis("padding", along("pad"), 0) if explicit else {"padding": flags["pad_mode"]}),
        **per_axis("groups", [groups], 1),
    }
    return Layer("conv", inputs, attrs)
