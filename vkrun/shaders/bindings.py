"""Which tensor stands behind each of a shader's bindings."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from vkrun.core.errors import ShaderError, unknown
from vkrun.spirv.layout import Block, Scalar, Series, Type
from vkrun.spirv.reflect import Reflection, Resource

Place = tuple[int, int]  # (set, binding)


def group_resources(reflection: Reflection) -> dict[Place, list[Resource]]:
    """The buffers that the shader declares. Whatever else it uses is refused."""
    places = defaultdict(list)
    for resource in reflection.resources:
        if isinstance(resource.type, Block):
            places[resource.set, resource.binding].append(resource)
        elif resource.used:
            kind = "an array of descriptors" if isinstance(resource.type, Series) else "not a buffer"
            raise ShaderError(
                f"{label([resource])} is {kind} ({resource.type}); "
                "vkrun binds only single storage and uniform buffers"
            )
    for resources in places.values():
        if len({resource.uniform for resource in resources}) > 1:
            raise ShaderError(f"{label(resources)} is both a storage and a uniform buffer")
    if "bufferDeviceAddress" in reflection.module.features:
        blocks = [reflection.push, *(resource.type for resource in reflection.resources)]
        names = [name for block in blocks if block for name in _addresses(block, "")]
        raise ShaderError(
            f"the shader uses buffer addresses ({', '.join(names) or 'GL_EXT_buffer_reference'}); "
            "vkrun binds a shader's buffers only through descriptors"
        )
    return places


def choose_tensors(
    places: Mapping[Place, Sequence[Resource]], bind: Mapping[str, tuple[str, ...]], tensors: Collection[str]
) -> dict[Place, tuple[str, ...]]:
    """The tensors of each place: one, several in place, or none."""
    chosen = {_find_place(key, places): names for key, names in bind.items()}
    unbound = []
    for place, resources in places.items():
        if place in chosen:
            continue
        # Of one variable's names, the first that is a tensor's counts.
        matches = (next((name for name in r.names if name in tensors), None) for r in resources)
        chosen[place] = tuple(dict.fromkeys(name for name in matches if name))
        if not chosen[place] and any(resource.used and not resource.uniform for resource in resources):
            unbound.append(resources)
    if unbound:
        key = f'"{_key(unbound[0][0])}"' if unbound[0][0].set else _key(unbound[0][0])
        raise ShaderError(
            f"no tensor is bound to {', '.join(map(label, unbound))}: "
            f"say which of {', '.join(tensors)} it takes, as in bind: {{{key}: NAME}}, "
            "or write null for a dummy"
        )
    return chosen


def label(resources: Sequence[Resource]) -> str:
    names = ", ".join(dict.fromkeys(name for resource in resources for name in resource.names))
    return f"binding {_key(resources[0])}" + (f" ({names})" if names else "")


def _key(resource: Resource) -> str:
    return f"{resource.set}.{resource.binding}" if resource.set else str(resource.binding)


def _find_place(key: str, places: Mapping[Place, Sequence[Resource]]) -> Place:
    """A key is a binding of set 0, SET.BINDING, or a name in the shader."""
    found = [
        (number, binding)
        for (number, binding), resources in places.items()
        if key == f"{number}.{binding}"
        or (number, key) == (0, str(binding))
        or any(key in resource.names for resource in resources)
    ]
    if len(found) > 1:
        raise ShaderError(f"bind: {key} is a name of {' and '.join(label(places[place]) for place in found)}")
    if not found:
        known = [label(resources).removeprefix("binding ") for resources in places.values()]
        raise ShaderError(f"bind: {unknown('binding', key, known)}")
    return found[0]


def _addresses(kind: Type, path: str) -> Iterator[str]:
    if isinstance(kind, Block):
        for name, member in kind.members.items():
            yield from _addresses(member.type, f"{path}.{name}".lstrip("."))
    elif isinstance(kind, Series):
        yield from _addresses(kind.element, path)
    elif kind == Scalar("address"):
        yield path
