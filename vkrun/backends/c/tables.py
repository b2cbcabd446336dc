"""plan.json as the C tables of plan.h and test.h, so that the runtime needs no parser."""

from collections.abc import Iterator
from itertools import accumulate, chain

from vkrun.backends.c import document as doc
from vkrun.backends.c.calls import Calls
from vkrun.backends.c.syntax import Statics, file_row, row, text
from vkrun.ir.dtypes import Category, type_of

# VkComponentTypeKHR and its like, by number, since older headers lack them.
_COMPONENT_TYPES = {"float16": 0, "float32": 1, "int8": 3, "int32": 5, "uint8": 7, "uint32": 9}
_COMPONENT_TYPES["bfloat16"] = 1000141000
_MATRIX_PROPERTIES, _SUBGROUP_SCOPE = 1000506001, 3
# The headers have these flags as variables, which no initializer in C may name.
_WIDE_FORMAT_FEATURES = {
    "STORAGE_READ_WITHOUT_FORMAT": "1ull << 31",
    "STORAGE_WRITE_WITHOUT_FORMAT": "1ull << 32",
}
_BUFFER_USAGE = (
    *("STORAGE_BUFFER", "UNIFORM_BUFFER", "STORAGE_TEXEL_BUFFER", "UNIFORM_TEXEL_BUFFER"),
    *("TRANSFER_SRC", "TRANSFER_DST"),
)
_STRUCTURES = {
    "VkPhysicalDeviceProperties2": "PHYSICAL_DEVICE_PROPERTIES_2",
    "VkPhysicalDeviceVulkan11Properties": "PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES",
    "VkPhysicalDeviceVulkan12Properties": "PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES",
    "VkPhysicalDeviceSubgroupSizeControlProperties": "PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES",
    "VkFormatProperties2": "FORMAT_PROPERTIES_2",
    "VkFormatProperties3": "FORMAT_PROPERTIES_3",
}
_CORE, _OF_1_1, _OF_1_2, _OF_SUBGROUPS, _OF_FORMATS, _OF_WIDE_FORMATS = _STRUCTURES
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
static const Written written_addresses[] = {{{addresses}}};
"""


def plan_header(document: doc.Document) -> str:
    statics, requires = Statics(), document.requires
    calls, needs = Calls(document, statics), list(_needs(document, statics))
    lists = [calls.setup, *calls.parts]
    has_addresses = any(each.name == "bufferDeviceAddress" for each in requires.features)
    usage = [*_BUFFER_USAGE, *["SHADER_DEVICE_ADDRESS"] * has_addresses]
    ports = [
        row(
            text(port.name),
            text(port.dtype),
            buffer.size,
            len(port.shape),
            statics.array("uint64_t", port.shape, "shape"),
        )
        for port, buffer in zip(document.ports, document.buffers, strict=False)
    ]
    counted = document.inputs, ports, needs, calls.storages, calls.objects, calls.parts
    fields = [
        text(document.name),
        text(document.made_for),
        f"VK_API_VERSION_{requires.api_version.replace('.', '_')}",
        " | ".join(f"VK_BUFFER_USAGE_{each}_BIT" for each in usage),
        ", ".join(str(len(each)) for each in counted),
        statics.array("VkrunPort", ports, "ports"),
        statics.array("VkrunNeed", needs, "needs"),
        statics.array("VkrunStorage", calls.storages, "storages"),
        statics.array("VkrunCall", calls.rows(calls.objects), "objects"),
        statics.array("VkrunCall", calls.rows(chain(*lists)), "commands"),
        statics.array("uint32_t", accumulate(map(len, lists)), "ends"),
    ]
    return _PLAN.format(
        version=document.version, arrays="\n".join(statics.lines), fields=",\n        ".join(fields)
    )


def test_header(document: doc.Document, plan_json: doc.File) -> str:
    def file(name: str | None) -> str:
        return file_row(name, document.files.get(name or ""))

    def output(port: doc.Port, crc32: int | None) -> str:
        return row(f"{type_of(port.dtype).poison_word:#x}", crc32 is not None, f"{crc32 or 0:#010x}")

    def check(each: doc.Check) -> str:
        number = type_of(each.dtype)
        kind = {Category.FLOAT: "'f'", Category.SIGNED: "'i'", Category.UNSIGNED: "'u'"}[number.category]
        exponent_bits = 8 * number.itemsize - number.digits if number.is_float else 0
        mask = "UINT64_MAX" if each.mask is None else f"{each.mask:#x}"
        files = map(file, (each.low, each.high, each.flags, each.places, each.want))
        numbers = row(kind, number.itemsize, exponent_bits, mask)
        return row(text(each.name), each.output, numbers, each.norm_limit or 0, row(*files))

    written = [each for each in document.commands if isinstance(each, doc.WriteAddress)]
    return _TEST.format(
        plan_json=file_row("plan.json", plan_json),
        inputs=",\n    ".join(map(file, document.test.inputs or [None])),
        outputs=",\n    ".join(map(output, document.outputs, document.test.crc32s)),
        checks=",\n    ".join(map(check, document.test.checks)),
        addresses=", ".join([*(row(each.target, each.address.at) for each in written), row("UINT32_MAX", 0)]),
    )


def _needs(document: doc.Document, statics: Statics) -> Iterator[str]:
    """An extension stands before what may be asked only of a device that has it."""
    needs = document.requires
    for name in needs.extensions:
        yield _listed(name, "EXTENSION")
    yield _listed("VK_KHR_portability_subset", "EXTENSION", optional=True)  # a device that lists it needs it
    for each in needs.features:
        offset = f"sizeof(VkBaseOutStructure) + 4 * {each.flag}"
        yield row(
            text(each.name), "VKRUN_FEATURE", each.optional, each.structure, offset, 4, "'!'", 0, "NULL"
        )
    for name in needs.properties:
        yield _number(name, _OF_1_2, name, "!", 0)
    for name in needs.subgroup_operations:
        bit = f"VK_SUBGROUP_FEATURE_{name}_BIT"
        yield _number(bit, _OF_1_1, "subgroupSupportedOperations", "&", bit)
    for name, need in needs.limits.items():
        holder = _OF_SUBGROUPS if "Subgroup" in name else _OF_1_1 if "AllocationSize" in name else _CORE
        member = f"properties.limits.{name}" if holder == _CORE else name
        test, words = ("<", "at most") if name.startswith("min") else (">", "at least")
        yield _number(f"a {name} of {words} {need:,}", holder, member, test, need)
    if any(each.subgroup_size for each in document.pipelines):
        name, stage = "requiredSubgroupSizeStages", "VK_SHADER_STAGE_COMPUTE_BIT"
        yield _number(f"{stage} in {name}", _OF_SUBGROUPS, name, "&", stage)
    for test in "<>" if needs.subgroup_size else "":
        yield _number(
            f"subgroups of {needs.subgroup_size}", _OF_1_1, "subgroupSize", test, needs.subgroup_size
        )
    if needs.long_loops:
        yield _number("loops of over 65,535 passes", _OF_1_2, "driverID", "!", "VK_DRIVER_ID_MESA_LLVMPIPE")
    for test in "<>" if needs.half_packing_to_nearest else "":
        name = "a packHalf2x16 that is known to round to nearest, as NVIDIA's does"
        yield _number(name, _OF_1_2, "driverID", test, "VK_DRIVER_ID_NVIDIA_PROPRIETARY")
    for use in needs.formats:
        name, member = (
            f"VK_FORMAT_{use.format}",
            "optimalTilingFeatures" if use.of == "image" else "bufferFeatures",
        )
        for feature in use.features:
            wide = _WIDE_FORMAT_FEATURES.get(feature)
            place = (_OF_WIDE_FORMATS, member) if wide else (_OF_FORMATS, f"formatProperties.{member}")
            bit, about = wide or f"VK_FORMAT_FEATURE_{feature}_BIT", statics.array("uint32_t", [name])
            yield _number(f"{name} with {feature}", *place, "&", bit, about)
    for matrix in needs.matrices:
        m, n, k, operand, total = matrix.m, matrix.n, matrix.k, matrix.operand_type, matrix.sum_type
        types = (_COMPONENT_TYPES[name] for name in (operand, operand, total, total))
        about = statics.array("uint32_t", [m, n, k, *types, "VK_FALSE", _SUBGROUP_SCOPE])
        name = f"cooperative matrices of {m}x{n}x{k} {operand} into {total}"
        yield _listed(name, "MATRIX", structure=_MATRIX_PROPERTIES, about=about)


def _listed(name: str, query: str, optional: bool = False, structure: int = 0, about: str = "NULL") -> str:
    return row(text(name), f"VKRUN_{query}", optional, structure, 0, 0, 0, 0, about)


def _number(name: str, holder: str, member: str, test: str, value: object, of_format: str = "NULL") -> str:
    query = "VKRUN_PROPERTY" if of_format == "NULL" else "VKRUN_FORMAT"
    place = f"offsetof({holder}, {member})", f"sizeof(({holder}*)0)->{member}"
    return row(
        text(name),
        query,
        False,
        f"VK_STRUCTURE_TYPE_{_STRUCTURES[holder]}",
        *place,
        f"'{test}'",
        value,
        of_format,
    )
