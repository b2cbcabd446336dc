"""Which tensors and which sampler stand behind each of a shader's bindings."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from vkrun.ir.errors import ShaderError, unknown
from vkrun.ir.plan import Descriptor, Sampler
from vkrun.ops.shader.step import Bound
from vkrun.spirv.reflect import Reflection, Resource

Place = tuple[int, int]  # (set, binding)
Places = Mapping[Place, Sequence[Resource]]


def group_resources(reflection: Reflection) -> dict[Place, list[Resource]]:
    """The variables of each binding. Of variables of several kinds, only those that the code uses count."""
    places: dict[Place, list[Resource]] = defaultdict(list)
    for resource in sorted(reflection.resources, key=lambda each: (each.set, each.binding, not each.used)):
        if resource.kind is None:
            if resource.used:
                raise ShaderError(f"{label([resource])} is a {resource.type}, for which no tensor can stand")
            continue
        sharing = places[resource.set, resource.binding]
        if not sharing or sharing[0].kind is resource.kind:
            sharing.append(resource)
        elif resource.used:
            raise ShaderError(
                f"{label([*sharing, resource])} is both a {sharing[0].kind} and a {resource.kind}"
            )
    return places


def by_place(places: Places, bind: Mapping[str, tuple[Bound, ...]]) -> dict[Place, tuple[Bound, ...]]:
    """One for each descriptor. Outside an array, the two of [input, output] make one."""
    found = {}
    for key, bounds in bind.items():
        place = _find_place("bind", key, places)
        if len(bounds) > 1 and not places[place][0].is_array:
            if any(bound != Bound(bound.tensors) for bound in bounds):
                raise ShaderError(
                    f"bind: {key} is no array; for work in place, write tensor: [INPUT, OUTPUT]"
                )
            bounds = (Bound(_distinct(tuple(name for bound in bounds for name in bound.tensors))),)
        found[place] = bounds
    return found


def choose_tensors(
    places: Places, bind: Mapping[str, tuple[Bound, ...]], tensors: Collection[str]
) -> dict[Place, tuple[str, ...]]:
    """The tensors of each place: one, two in place, or none. An array's are in order, with "" for a dummy."""
    chosen = {
        place: tuple((*bound.tensors, "")[0] for bound in bounds)
        if places[place][0].is_array
        else tuple(name for bound in bounds for name in bound.tensors)
        for place, bounds in by_place(places, bind).items()
    }
    unbound = []
    for place, resources in places.items():
        first = resources[0]
        if first.kind is Descriptor.SAMPLER:
            if chosen.setdefault(place, ()):
                raise ShaderError(f"bind: {label(resources)} is a sampler, and takes no tensor")
            continue
        if place not in chosen:
            # Of one variable's names, the first that is a tensor's counts.
            chosen[place] = tuple(next((n for n in r.names if n in tensors), "") for r in resources)
            if not any(chosen[place]) and first.used and (first.is_array or not first.uniform):
                unbound.append(resources)
            chosen[place] = _distinct(chosen[place])
    if unbound:
        first = unbound[0][0]
        raise ShaderError(
            f"no tensor is bound to {', '.join(map(label, unbound))}: say which of {', '.join(tensors)} "
            f"it takes, as in bind: {{{yaml_key(first)}: {'[NAME, NAME]' if first.is_array else 'NAME'}}}, "
            "or write null for a dummy"
        )
    return chosen


def choose_samplers(
    places: Places, tensors: Mapping[Place, tuple[str, ...]], given: Mapping[str, Sampler]
) -> dict[Place, Sampler]:
    """A key is as in `bind`, or the name of the tensor that is bound there."""
    sampling = {place: each for place, each in places.items() if each[0].kind and each[0].kind.has_sampler}
    chosen = dict.fromkeys(sampling, Sampler())
    for key, sampler in given.items():
        holding = [place for place in sampling if key in tensors[place]]
        chosen |= dict.fromkeys(holding or [_find_place("samplers", key, sampling)], sampler)
    return chosen


def label(resources: Sequence[Resource]) -> str:
    names = ", ".join(dict.fromkeys(name for resource in resources for name in resource.names))
    return f"binding {_key(resources[0])}" + (f" ({names})" if names else "")


def yaml_key(resource: Resource) -> str:
    """YAML would read 1.10 as the number 1.1."""
    return f'"{_key(resource)}"' if resource.set else _key(resource)


def _key(resource: Resource) -> str:
    return f"{resource.set}.{resource.binding}" if resource.set else str(resource.binding)


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name in names if name))


def _find_place(section: str, key: str, places: Places) -> Place:
    """A key is a binding of set 0, SET.BINDING, or a name in the shader."""
    # An instance's name comes first, since HLSL's buffers of one type share the name of their block.
    found = [
        (number, binding)
        for (number, binding), resources in places.items()
        if key == f"{number}.{binding}"
        or (number, key) == (0, str(binding))
        or any(key == resource.name for resource in resources)
    ] or [
        place for place, resources in places.items() if any(key in resource.names for resource in resources)
    ]
    if len(found) > 1:
        raise ShaderError(f"{section}: {key} is a name of {' and '.join(label(places[p]) for p in found)}")
    if not found:
        known = [label(resources).removeprefix("binding ") for resources in places.values()]
        raise ShaderError(f"{section}: {unknown('binding', key, known)}")
    return found[0]
