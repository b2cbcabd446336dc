"""plan.json as the calls of Vulkan that vkrun.h makes: the objects, the setup and the parts of a run."""

import struct
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from vkrun.backends.c import document as doc
from vkrun.backends.c.syntax import Statics, file_row, row, structure, text

_NONE, _COMPUTE = "VK_NULL_HANDLE", "VK_SHADER_STAGE_COMPUTE_BIT"
_COLOR, _GENERAL = "VK_IMAGE_ASPECT_COLOR_BIT", "VK_IMAGE_LAYOUT_GENERAL"
_UNWRITTEN = "0x7FF97FF9"  # NaN at every width, so that reading unwritten scratch shows
_ALL, _SHADER = "VK_PIPELINE_STAGE_ALL_COMMANDS_BIT", "VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT"
# The stages before and after, and their accesses.
_FULL_BARRIER = (
    _ALL,
    f"{_ALL} | VK_PIPELINE_STAGE_HOST_BIT",
    ["MEMORY_WRITE"],
    ["MEMORY_READ", "MEMORY_WRITE"],
)
_COMPUTE_BARRIER = _SHADER, _SHADER, ["SHADER_WRITE"], ["SHADER_READ", "UNIFORM_READ", "SHADER_WRITE"]


class Value(NamedTuple):
    """One of the values of a buffer."""

    buffer: int
    part: str = "HANDLE"


class Call(NamedTuple):
    """A VkrunCall. A number among its values stands for the handle of that object."""

    kind: str
    element: str = ""  # the type of its info, which is an array
    info: tuple[object, ...] = ()
    uses: tuple[Value | int, ...] = ()
    links: tuple[tuple[str | int, Value | int], ...] = ()  # each at a member, or at an offset


class Calls:
    def __init__(self, document: doc.Document, statics: Statics) -> None:
        self._document, self._statics = document, statics
        self.objects: list[Call] = []
        self._known: dict[Call, int] = {}
        own = document.buffers[len(document.ports) :]
        self.storages = [row(False, row("NULL", each.size, 0), "NULL") for each in own]
        self._images = [self._add_image(each) for each in document.images]
        self._sets = self._add_sets()
        descriptors = [
            self._descriptor(number, each)
            for number, found in zip(self._sets, document.sets, strict=True)
            for each in found.descriptors
        ]
        self._layouts = [self._pipeline_layout(each) for each in document.pipelines]
        pipelines = list(map(self._pipeline, document.pipelines, self._layouts))
        self._first_pipeline = len(self.objects)
        self.objects += pipelines
        self.setup = [*descriptors, *self._setup()]
        self.parts = [list(self._part(each)) for each in _parts(document.commands)]

    def rows(self, calls: Iterable[Call]) -> Iterator[str]:
        def value(each: Value | int) -> object:
            if isinstance(each, Value):
                return f"{len(self.objects)} + {each.buffer} * VKRUN_VALUES_OF_A_BUFFER + VKRUN_{each.part}"
            return each

        for kind, element, info, uses, links in calls:
            name = self._statics.array(element, info)
            places = (at if isinstance(at, int) else f"offsetof({element}, {at})" for at, _ in links)
            linked = self._statics.array(
                "VkrunLink", map(row, places, (value(each) for _, each in links)), "links"
            )
            used = row(*map(value, (*uses, 0, 0)[:2]))
            yield row(kind, used, name, f"sizeof {name}" if info else 0, len(links), linked)

    def _add(self, call: Call) -> int:
        self.objects.append(call._replace(kind=f"VK_OBJECT_TYPE_{call.kind}"))
        return len(self.objects) - 1

    def _shared(self, call: Call) -> int:
        if call not in self._known:
            self._known[call] = self._add(call)
        return self._known[call]

    def _add_image(self, image: doc.Image) -> int:
        usage = " | ".join(f"VK_IMAGE_USAGE_{each}_BIT" for each in image.usage)
        call = _creation(
            "IMAGE",
            *(f"VK_IMAGE_TYPE_{image.dimensions}D", f"VK_FORMAT_{image.format}", row(*image.extent)),
            *(image.levels, image.layers, "VK_SAMPLE_COUNT_1_BIT", "VK_IMAGE_TILING_OPTIMAL", usage),
            *("VK_SHARING_MODE_EXCLUSIVE", 0, "NULL", "VK_IMAGE_LAYOUT_UNDEFINED"),
        )
        number = self._add(call)
        self._add(Call("DEVICE_MEMORY", uses=(number,)))
        return number

    def _set_layout(self, number: int) -> Call:
        bindings = [
            row(each.binding, f"VK_DESCRIPTOR_TYPE_{each.type}", each.count, _COMPUTE, "NULL")
            for each in self._document.set_layouts[number]
        ]
        name = self._statics.array("VkDescriptorSetLayoutBinding", bindings)
        return _creation("DESCRIPTOR_SET_LAYOUT", len(bindings), name)

    def _add_sets(self) -> list[int]:
        sets, counts = self._document.sets, Counter[str]()
        if not sets:
            return []
        for each in (each for found in sets for each in self._document.set_layouts[found.layout]):
            counts[f"VK_DESCRIPTOR_TYPE_{each.type}"] += each.count
        sizes = self._statics.array("VkDescriptorPoolSize", map(row, counts, counts.values()))
        pool = self._add(_creation("DESCRIPTOR_POOL", len(sets), len(counts), sizes))
        info = structure("DESCRIPTOR_SET_ALLOCATE_INFO", _NONE, 1, "NULL")
        call = Call(
            "DESCRIPTOR_SET", "VkDescriptorSetAllocateInfo", (info,), links=(("descriptorPool", pool),)
        )
        return [
            self._add(call._replace(uses=(self._shared(self._set_layout(each.layout)),))) for each in sets
        ]

    def _descriptor(self, holder: int, each: doc.Descriptor) -> Call:
        links: dict[str | int, Value | int] = {"write.dstSet": holder}
        span, texels = each.range, 0
        if each.sampler:
            links["image.sampler"] = self._shared(_sampler(each.sampler))
        if each.view:
            links["image.imageView"] = self._shared(self._image_view(each.view))
        if span and span.format:
            call = _creation("BUFFER_VIEW", _NONE, f"VK_FORMAT_{span.format}", span.offset, span.size)
            place = ("buffer", Value(span.buffer)), ("offset", Value(span.buffer, "OFFSET"))
            texels = self._shared(call._replace(links=place))
        elif span:
            links |= {"buffer.buffer": Value(span.buffer), "buffer.offset": Value(span.buffer, "OFFSET")}
            links |= {} if span.exact else {"buffer.range": Value(span.buffer, "GUARD_BAND")}
        kind = f"VK_DESCRIPTOR_TYPE_{each.type}"
        write = structure("WRITE_DESCRIPTOR_SET", _NONE, each.binding, each.element, 1, kind, *["NULL"] * 3)
        buffer = row(_NONE, span.offset, span.size or 1) if span else row(_NONE, 0, 0)
        info = row(write, row(_NONE, _NONE, _GENERAL), buffer)
        return Call("VKRUN_WRITE_DESCRIPTOR", "VkrunDescriptor", (info,), (0, texels), tuple(links.items()))

    def _image_view(self, view: doc.View) -> Call:
        image = self._document.images[view.image]
        call = _creation(
            "IMAGE_VIEW",
            *(_NONE, f"VK_IMAGE_VIEW_TYPE_{image.dimensions}D{'_ARRAY' * image.arrayed}"),
            *(f"VK_FORMAT_{image.format}", row(*["VK_COMPONENT_SWIZZLE_IDENTITY"] * 4)),
            row(_COLOR, view.first_level, view.level_count, 0, image.layers),
        )
        return call._replace(links=(("image", self._images[view.image]),))

    def _pipeline_layout(self, pipeline: doc.Pipeline) -> int:
        """Its set layouts stand side by side, so that their handles make an array."""
        pushes = [row(_COMPUTE, 0, pipeline.push_bytes)] * bool(pipeline.push_bytes)
        push = self._statics.array("VkPushConstantRange", pushes)
        call = _creation("PIPELINE_LAYOUT", len(pipeline.set_layouts), "NULL", len(pushes), push)
        if (key := call._replace(uses=pipeline.set_layouts)) not in self._known:
            sets = [self._add(self._set_layout(each)) for each in pipeline.set_layouts]
            self._known[key] = self._add(call._replace(uses=tuple(sets[:1])))
        return self._known[key]

    def _pipeline(self, pipeline: doc.Pipeline, layout: int) -> Call:
        file = file_row(pipeline.module, self._document.files[pipeline.module])
        module = self._shared(Call("SHADER_MODULE", "VkrunFile", (file,)))
        size = structure("PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO", pipeline.subgroup_size)
        sizes = [size] * bool(pipeline.subgroup_size)
        stage = row(
            "VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO",
            self._statics.array("VkPipelineShaderStageRequiredSubgroupSizeCreateInfo", sizes),
            "VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT" if pipeline.full_subgroups else 0,
            *(_COMPUTE, _NONE, text(pipeline.entry), "NULL"),
        )
        call = _creation("COMPUTE_PIPELINE", stage, _NONE, _NONE, 0)
        return call._replace(
            kind="VK_OBJECT_TYPE_PIPELINE", links=(("stage.module", module), ("layout", layout))
        )

    def _staging(self, contents: str, probe: str = "NULL") -> int:
        self.storages.append(row(True, contents, probe))
        return len(self._document.ports) + len(self.storages) - 1

    def _setup(self) -> Iterator[Call]:
        document = self._document
        for number, buffer in list(enumerate(document.buffers))[len(document.ports) :]:
            if buffer.file and buffer.size:
                yield _copy(
                    self._staging(file_row(buffer.file, document.files[buffer.file])), number, buffer.size
                )
            else:
                yield Call("VKRUN_FILL", "uint32_t", (_UNWRITTEN,), (Value(number),))
        for number, image in zip(self._images, document.images, strict=True):
            yield _barrier(*_FULL_BARRIER, row(_COLOR, 0, image.levels, 0, image.layers))._replace(
                links=(("image.image", number),)
            )
        yield _barrier(*_FULL_BARRIER)
        for probe in document.probes:
            size = document.buffers[probe.buffer].size
            yield from self._dispatch(probe.dispatch, None)
            yield _barrier(*_FULL_BARRIER)
            result = self._staging(row("NULL", size, f"{probe.crc32:#010x}"), text(probe.expects))
            yield _copy(probe.buffer, result, size)
            yield _barrier(*_FULL_BARRIER)

    def _part(self, commands: Sequence[doc.Command]) -> Iterator[Call]:
        yield _barrier(*_FULL_BARRIER)
        last = None
        for number, each in enumerate(commands):
            match each:
                case doc.Dispatch():
                    yield from self._dispatch(each, last)
                    last = each
                case doc.Barrier():
                    is_inner = commands[number - 1].do == commands[number + 1].do == "dispatch"
                    yield _barrier(*_COMPUTE_BARRIER if is_inner else _FULL_BARRIER)
                case doc.Copy():
                    yield _copy(each.source, each.target, each.size)
                case doc.WriteAddress(target=target, address=address):
                    links = (0, Value(target, "OFFSET")), (8, Value(address.buffer, "ADDRESS"))
                    yield Call(
                        "VKRUN_UPDATE", "int64_t", (address.at, address.offset), (Value(target),), links
                    )
                case doc.ImageCopy():
                    image = self._document.images[each.image]
                    layers, extent = row(_COLOR, each.level, 0, image.layers), image.extent_at(each.level)
                    yield Call(
                        f"VKRUN_{each.do.upper()}",
                        "VkBufferImageCopy",
                        (row(0, 0, 0, layers, row(0, 0, 0), row(*extent)),),
                        (Value(each.buffer), self._images[each.image]),
                        (("bufferOffset", Value(each.buffer, "OFFSET")),),
                    )
        yield _barrier(*_FULL_BARRIER)

    def _dispatch(self, step: doc.Dispatch, last: doc.Dispatch | None) -> Iterator[Call]:
        layout, push = self._layouts[step.pipeline], bytearray.fromhex(step.push)
        yield Call("VKRUN_BIND_PIPELINE", uses=(self._first_pipeline + step.pipeline,))
        if not last or (last.sets, self._layouts[last.pipeline]) != (step.sets, layout):
            for number, each in enumerate(step.sets):
                yield Call("VKRUN_BIND_SET", "uint32_t", (number,), (layout, self._sets[each]))
        for address in step.addresses:
            struct.pack_into("<q", push, address.at, address.offset)
        if push:
            words = tuple(f"{word:#x}" for (word,) in struct.iter_unpack("<I", push))
            links = tuple((each.at, Value(each.buffer, "ADDRESS")) for each in step.addresses)
            yield Call("VKRUN_PUSH", "uint32_t", words, (layout,), links)
        yield Call("VKRUN_DISPATCH", "uint32_t", step.groups)


def _parts(commands: Sequence[doc.Command]) -> list[list[doc.Command]]:
    """Those of each submission. Each stands between two barriers anyway."""
    parts: list[list[doc.Command]] = [[]]
    load = 0.0
    for each in commands:
        if isinstance(each, doc.Dispatch):
            if load and load + each.load > 1:
                parts[-1:], load = [parts[-1][: -1 if parts[-1][-1].do == "barrier" else None], []], 0.0
            load += each.load
        parts[-1].append(each)
    return parts


def _creation(kind: str, *members: object) -> Call:
    """With no flags."""
    element = f"Vk{kind.title().replace('_', '')}CreateInfo"
    return Call(kind, element, (structure(f"{kind}_CREATE_INFO", 0, *members),))


def _sampler(sampler: doc.Sampler) -> Call:
    return _creation(
        "SAMPLER",
        *[f"VK_FILTER_{sampler.filter}"] * 2,
        f"VK_SAMPLER_MIPMAP_MODE_{sampler.mipmap_mode}",
        *[f"VK_SAMPLER_ADDRESS_MODE_{sampler.address_mode}"] * 3,
        *(0, "VK_FALSE", 0, "VK_FALSE", "VK_COMPARE_OP_NEVER", 0, "VK_LOD_CLAMP_NONE"),
        *(f"VK_BORDER_COLOR_{sampler.border_color}", "VK_FALSE"),
    )


def _barrier(
    before: str, after: str, made: list[str], seen: list[str], levels: str = row(0, 0, 0, 0, 0)
) -> Call:
    """If it is linked to an image, these levels of it become GENERAL."""
    accesses = (" | ".join(f"VK_ACCESS_{name}_BIT" for name in names) for names in (made, seen))
    layouts, families = ("VK_IMAGE_LAYOUT_UNDEFINED", _GENERAL), ["VK_QUEUE_FAMILY_IGNORED"] * 2
    image = structure("IMAGE_MEMORY_BARRIER", 0, 0, *layouts, *families, _NONE, levels)
    return Call(
        "VKRUN_BARRIER", "VkrunBarrier", (row(before, after, structure("MEMORY_BARRIER", *accesses), image),)
    )


def _copy(source: int, target: int, size: int) -> Call:
    links = ("srcOffset", Value(source, "OFFSET")), ("dstOffset", Value(target, "OFFSET"))
    return Call("VKRUN_COPY", "VkBufferCopy", (row(0, 0, size),), (Value(source), Value(target)), links)
