"""plan.json as the C tables of plan.h and test.h, so that the runtime needs no parser."""

import math
from collections.abc import Iterable, Iterator, Sequence

from vkrun.backends.c import document as doc
from vkrun.ir.dtypes import Category, type_of

_NONE = "VKRUN_NONE"
# VkComponentTypeKHR, by number, since older headers lack it.
_COMPONENT_TYPES = {"float16": 0, "float32": 1, "int8": 3, "int32": 5, "uint8": 7, "uint32": 9}
_COMPONENT_TYPES["bfloat16"] = 1000141000
_PLAN = """\
// plan.json as a table for vkrun.h. `vkrun export` wrote it, and writes it anew each time.
// To include several Plans, define VKRUN_PLAN as a name for this function before each.
#include "vkrun.h"

#if VKRUN_FORMAT_VERSION != {version}
#error "this Plan is of version {version}: use the vkrun.h that was exported with it"
#endif
#ifndef VKRUN_PLAN
#define VKRUN_PLAN vkrun_plan
#endif

static inline const VkrunPlan* VKRUN_PLAN(void) {{
{arrays}
    static const VkrunPlan plan = {{
        {fields},
    }};
    return &plan;
}}

#undef VKRUN_PLAN
"""
_TEST = """\
// The stored inputs and bounds, for main.c. `vkrun export` wrote it, and writes it anew each time.
static const VkrunFile plan_json = {plan_json};
static const VkrunFile stored_inputs[] = {{
    {inputs},
}};
static const Output stored_outputs[] = {{
    {outputs},
}};
static const Check stored_checks[] = {{
    {checks},
}};
"""


def plan_header(document: doc.Document) -> str:
    table, needs = _Table(document), document.requires
    steps = [probe.step for probe in document.probes] + list(document.steps)
    parts = list(_parts(document.steps))
    ports = document.inputs + document.outputs
    held = ((n, each) for n, tensor in enumerate(document.tensors) for each in tensor.addresses)
    operations = " | ".join(f"VK_SUBGROUP_FEATURE_{name}_BIT" for name in needs.subgroup_operations)
    fields = [
        _list(document.version, _text(document.name), _text(document.made_for)),
        f"VK_API_VERSION_{needs.api_version.replace('.', '_')}",
        _list(any(each.name == "bufferDeviceAddress" for each in needs.features)),
        _list(needs.long_loops, needs.half_packing_to_nearest),
        _list(operations or 0, needs.subgroup_size or 0),
        _list(len(document.inputs), len(document.outputs), max(parts, default=0) + 1),
        table.array("VkrunPort", "ports", map(table.port, ports)),
        table.array("char* const", "extensions", map(_text, needs.extensions)),
        table.array("VkrunFeature", "features", map(_feature, needs.features)),
        table.array("VkrunProperty", "properties", map(_property, needs.properties)),
        table.array("VkrunLimit", "limits", (_limit(*each) for each in needs.limits.items())),
        table.array("VkrunFormat", "formats", map(_format, needs.formats)),
        table.array("VkrunMatrix", "matrices", map(_matrix, needs.matrices)),
        table.array("VkrunFile", "files", (_file(document, name) for name in table.files)),
        table.array("VkrunBlock", "blocks", map(table.block, range(len(document.buffers)))),
        table.array("VkrunTensor", "tensors", map(_tensor, document.tensors)),
        table.array("VkrunAddress", "addresses", (_address(*each) for each in held)),
        table.array("VkrunImage", "images", map(table.image, document.images)),
        table.array("VkrunSampler", "samplers", map(_sampler, document.samplers)),
        table.array("VkrunPipeline", "pipelines", map(table.pipeline, document.pipelines)),
        table.array("VkrunProbe", "probes", map(_probe, document.probes)),
        table.array("VkrunStep", "steps", map(table.step, steps, [0] * len(document.probes) + parts)),
    ]
    return _PLAN.format(
        version=document.version, arrays="\n".join(table.lines), fields=",\n        ".join(fields)
    )


def test_header(document: doc.Document, plan_json: doc.File) -> str:
    def output(port: doc.Port, crc32: int | None) -> str:
        poison = type_of(document.tensors[port.tensor].dtype).poison_word
        return _row(f"{poison:#x}", crc32 is not None, f"{crc32 or 0:#010x}")

    def check(each: doc.Check) -> str:
        number = type_of(each.dtype)
        kind = {Category.FLOAT: "'f'", Category.SIGNED: "'i'", Category.UNSIGNED: "'u'"}[number.category]
        exponent_bits = 8 * number.itemsize - number.digits if number.is_float else 0
        mask = "UINT64_MAX" if each.mask is None else f"{each.mask:#x}"
        files = (_file(document, name) for name in (each.low, each.high, each.flags, each.places, each.want))
        numbers = _row(kind, number.itemsize, exponent_bits, mask)
        return _row(_text(each.name), each.output, numbers, each.norm_limit or 0, _row(*files))

    return _TEST.format(
        plan_json=_row(_text("plan.json"), plan_json.size, f"{plan_json.crc32:#010x}"),
        inputs=",\n    ".join(_file(document, name) for name in document.test.inputs or [None]),
        outputs=",\n    ".join(map(output, document.outputs, document.test.crc32s)),
        checks=",\n    ".join(map(check, document.test.checks)),
    )


class _Table:
    """Collects the arrays. Equal ones are one, so the runtime can tell by a pointer that sets are bound."""

    def __init__(self, document: doc.Document) -> None:
        self._document = document
        self._names: dict[tuple[str, ...], str] = {}
        self._ports = {
            document.tensors[port.tensor].buffer: number
            for number, port in enumerate(document.inputs + document.outputs)
        }
        used = (name for name in document.files if not name.startswith("test/"))
        self.files = {name: number for number, name in enumerate(used)}
        self.lines: list[str] = []

    def array(self, element: str, stem: str, items: Iterable[object]) -> str:
        """Its length and its name."""
        rows = [str(item) for item in items]
        if rows and (key := (element, *rows)) not in self._names:
            name = self._names[key] = f"{stem}_{len(self._names)}"
            body = (
                "".join(f"\n        {row}," for row in rows) + "\n    " if "{" in rows[0] else ", ".join(rows)
            )
            self.lines.append(f"    static const {element} {name}[] = {{{body}}};")
        return _list(len(rows), self._names[element, *rows] if rows else "NULL")

    def port(self, port: doc.Port) -> str:
        tensor, shape = self._document.tensors[port.tensor], self.array("uint64_t", "shape", port.shape)
        return _row(_text(port.name), _text(tensor.dtype), shape, tensor.size, port.tensor, port.copy_of)

    def block(self, number: int) -> str:
        buffer = self._document.buffers[number]
        return _row(buffer.size, self.files.get(buffer.file or ""), self._ports.get(number))

    def image(self, image: doc.Image) -> str:
        return _row(
            f"VK_IMAGE_TYPE_{image.dimensions}D",
            f"VK_IMAGE_VIEW_TYPE_{image.dimensions}D{'_ARRAY' * image.arrayed}",
            f"VK_FORMAT_{self._document.tensors[image.levels[0]].format}",
            _row(*image.extent),
            image.layers,
            " | ".join(f"VK_IMAGE_USAGE_{usage}_BIT" for usage in image.usage),
            self.array("uint32_t", "levels", image.levels),
        )

    def pipeline(self, each: doc.Pipeline) -> str:
        subgroups = each.subgroup_size or 0, each.full_subgroups
        return _row(self.files[each.module], _text(each.entry), math.prod(each.local_size), *subgroups)

    def step(self, step: doc.Step, part: int) -> str:
        push = bytes.fromhex(step.push)
        return _row(
            *(step.pipeline, part, step.barrier, _row(*step.groups)),
            *(len(push), '"' + "".join(f"\\x{byte:02x}" for byte in push) + '"'),
            self.array("VkrunAddress", "addresses", (_address(None, each) for each in step.addresses)),
            self.array("VkrunBinding", "bindings", map(self._binding, step.bindings)),
        )

    def _binding(self, binding: doc.Binding) -> str:
        span, view = binding.range, binding.view
        texels = self._document.tensors[span.tensor].format if span and "TEXEL" in binding.type else None
        return _row(
            *(binding.set, binding.binding, binding.element, f"VK_DESCRIPTOR_TYPE_{binding.type}"),
            *((span.tensor, span.offset, span.size, span.exact) if span else (None, 0, 0, True)),
            f"VK_FORMAT_{texels or 'UNDEFINED'}",
            *((view.image, view.first_level, view.level_count) if view else (None, 0, 0)),
            binding.sampler,
        )


def _parts(steps: Sequence[doc.Step]) -> Iterator[int]:
    """The submission of each."""
    part, load = 0, 0.0
    for step in steps:
        if load and load + step.load > 1:
            part, load = part + 1, 0.0
        load += step.load
        yield part


def _feature(feature: doc.Feature) -> str:
    return _row(_text(feature.name), feature.structure, feature.flag, feature.optional)


def _property(name: str) -> str:
    return _row(_text(name), f"offsetof(VkPhysicalDeviceVulkan12Properties, {name})")


def _limit(name: str, need: int) -> str:
    return _row(_text(name), f"offsetof(VkPhysicalDeviceLimits, {name})", need, name.startswith("min"))


def _format(use: doc.FormatUse) -> str:
    # The headers have the wide flags as variables, which no initializer in C may name.
    wide = {"STORAGE_READ_WITHOUT_FORMAT": "1ull << 31", "STORAGE_WRITE_WITHOUT_FORMAT": "1ull << 32"}
    bits = " | ".join(wide.get(name, f"VK_FORMAT_FEATURE_{name}_BIT") for name in use.features)
    name = f"VK_FORMAT_{use.format}"
    return _row(_text(f"{name} with {', '.join(use.features)}"), name, use.of == "image", bits)


def _matrix(each: doc.Matrix) -> str:
    name = _text(f"{each.m}x{each.n}x{each.k} {each.operand_type} into {each.sum_type}")
    types = _COMPONENT_TYPES[each.operand_type], _COMPONENT_TYPES[each.sum_type]
    return _row(name, each.m, each.n, each.k, *types)


def _file(document: doc.Document, name: str | None) -> str:
    if name is None:
        return _row("NULL", 0, 0)
    return _row(_text(name), document.files[name].size, f"{document.files[name].crc32:#010x}")


def _tensor(tensor: doc.Tensor) -> str:
    return _row(tensor.buffer, tensor.offset, tensor.size, tensor.starts_as)


def _address(holder: int | None, address: doc.Address) -> str:
    return _row(holder, address.at, address.tensor, address.offset)


def _sampler(sampler: doc.Sampler) -> str:
    return _row(
        f"VK_FILTER_{sampler.filter}",
        f"VK_SAMPLER_MIPMAP_MODE_{sampler.mipmap_mode}",
        f"VK_SAMPLER_ADDRESS_MODE_{sampler.address_mode}",
        f"VK_BORDER_COLOR_{sampler.border_color}",
    )


def _probe(probe: doc.Probe) -> str:
    return _row(_text(probe.expects), probe.tensor, f"{probe.crc32:#010x}")


def _list(*values: object) -> str:
    return ", ".join(
        _NONE if v is None else str(v).lower() if isinstance(v, bool) else str(v) for v in values
    )


def _row(*values: object) -> str:
    return f"{{{_list(*values)}}}"


def _text(text: str) -> str:
    """A literal in which a user's name stays text. A question mark could start a trigraph."""
    plain = set(range(32, 127)) - set(b'"\\?')
    data = text.encode(errors="replace")[:1000]  # C99 promises literals of 4,095 characters
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in data) + '"'
