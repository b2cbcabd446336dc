"""A compute shader's interface: its constants, push constants, descriptors and workgroup."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from vkrun.ir.errors import ShaderError, unknown
from vkrun.ir.plan import Descriptor, Grid, Module
from vkrun.spirv.binary import Decoration, Storage, Uses, parse
from vkrun.spirv.constants import Constants, PackedConstants
from vkrun.spirv.features import LOCAL_SIZE, LOCAL_SIZE_ID, required_features
from vkrun.spirv.images import ImageType
from vkrun.spirv.layout import SAMPLER, Block, Scalar, Series, Type, Types

_WORKGROUP_SIZE = 25  # the built-in
_DESCRIPTORS = (Storage.UNIFORM_CONSTANT, Storage.UNIFORM, Storage.STORAGE_BUFFER)
_WRITABLE = (Descriptor.STORAGE_BUFFER, Descriptor.STORAGE_IMAGE, Descriptor.STORAGE_TEXEL_BUFFER)


@dataclass(frozen=True)
class Constant:
    """A specialization constant."""

    id: int
    names: tuple[str, ...]  # several variables may share an id, and one may have no name
    type: Scalar
    default: bool | int | float
    # Each variable keeps its own default until the id is set. These are the name and default of each.
    variables: tuple[tuple[str, bool | int | float], ...] = ()

    @property
    def has_two_defaults(self) -> bool:
        return len({str(default) for _, default in self.variables}) > 1

    def __str__(self) -> str:
        return self.names[0] if self.names else str(self.id)


@dataclass(frozen=True)
class Resource:
    """A variable behind a descriptor. Several may share one binding."""

    set: int
    binding: int
    name: str  # of the instance; may be empty
    type: Type  # of one descriptor
    kind: Descriptor | None  # None: no tensor can stand for it
    access: str  # "read", "write" or "read, write", as declared
    used: bool
    written: bool
    measured: bool  # the shader asks for its length, or for an image's size
    is_array: bool  # of descriptors
    variable: int  # its id

    @property
    def uniform(self) -> bool:
        return self.kind is Descriptor.UNIFORM_BUFFER

    @property
    def names(self) -> tuple[str, ...]:
        """The instance's, the block's and, in a storage buffer, its members'."""
        names = [self.name]
        if isinstance(self.type, Block):
            names += [self.type.name, *(() if self.uniform else self.type.members)]
        return tuple(dict.fromkeys(name for name in names if name and not name.isdecimal()))


@contextmanager
def _well_formed() -> Iterator[None]:
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise ShaderError("the module is malformed: its declarations do not fit together") from None


class Reflection:
    def __init__(self, name: str, code: bytes, entry: str | None = None) -> None:
        """Without `entry`, it is the only compute entry point, or `main`."""
        try:
            with _well_formed():
                self._binary = parse(code)
                self._reflect(name, code, entry)
        except ShaderError as error:
            raise ShaderError(f"{name}: {error}") from None
        # A plan asks for both once a dispatch, mostly with constants that it has asked about before.
        self.local_size = lru_cache(256)(self._local_size)
        self.shared_bytes = lru_cache(256)(self._shared_bytes)

    @property
    def uses_subgroups(self) -> bool:
        return any(
            word in feature.lower() for feature in self.module.features for word in ("subgroup", "matrix")
        )

    @property
    def member_blocks(self) -> list[Block]:
        """The push constants, and the uniform blocks that the code uses."""
        uniforms = (r.type for r in self.resources if r.uniform and r.used and not r.is_array)
        return [block for block in (self.push, *uniforms) if isinstance(block, Block)]

    def constant(self, key: str | int) -> Constant:
        """By name or id."""
        if key not in self._by_key:
            known = [name for constant in self.all_constants for name in constant.names or [str(constant.id)]]
            raise ShaderError(unknown(f"specialization constant of {self.module.name}", key, known))
        return self._by_key[key]

    def pack_constants(self, values: Mapping[Any, Any]) -> PackedConstants:
        """Keys are names or ids."""
        packed = {}
        for key, value in values.items():
            constant = self.constant(key)
            packed[constant.id] = constant.type.pack(value, f"the constant {key}")
        return tuple(sorted(packed.items()))

    @_well_formed()
    def array_length(self, resource: Resource, constants: PackedConstants = ()) -> int | None:
        """Of an array of descriptors, unless the module leaves it open."""
        array = Types(self._binary, Constants(self._binary, constants)).of_variable(resource.variable)
        return array.length if isinstance(array, Series) else None

    @_well_formed()
    def _local_size(self, constants: PackedConstants = ()) -> Grid:
        if self._local_size_constants:
            x, y, z = map(Constants(self._binary, constants).value, self._local_size_constants)
        else:
            x, y, z = self._modes[LOCAL_SIZE]
        return int(x), int(y), int(z)

    @_well_formed()
    def _shared_bytes(self, constants: PackedConstants = ()) -> int:
        """The least that any driver needs."""
        types = Types(self._binary, Constants(self._binary, constants))
        sizes = [types.of_variable(variable).size for variable in self._shared]
        return max(sizes) if self._shared_overlap else sum(sizes)

    def _reflect(self, name: str, code: bytes, entry: str | None) -> None:
        binary = self._binary
        entry = self._choose_entry(entry)
        self._entry = binary.entries[entry]
        self.version = binary.version
        self.module = Module(name, code, required_features(binary, self._entry), entry)

        defaults = Constants(binary)
        types = Types(binary, defaults)
        self.all_constants = self._find_constants(types, defaults)
        self.constants: Mapping[str, Constant] = {n: c for c in self.all_constants for n in c.names}
        self._by_key: dict[str | int, Constant] = {c.id: c for c in self.all_constants}
        self._by_key.update({key: c for c in self.all_constants for key in (str(c.id), *c.names)})

        uses = binary.uses(self._entry)
        self.resources = tuple(
            sorted(
                (self._resource(variable, types, uses) for variable in self._variables(*_DESCRIPTORS)),
                key=lambda resource: (resource.set, resource.binding),
            )
        )
        # With several entry points, a block that this one leaves alone is another's.
        pushes = [
            v
            for v in self._variables(Storage.PUSH_CONSTANT)
            if v in uses.variables or len(binary.entries) == 1
        ]
        block = types.of_variable(pushes[0]) if pushes else None
        self.push = block if isinstance(block, Block) else None
        self.push_name = binary.names.get(pushes[0], "") if pushes else ""

        self._shared = [
            variable for variable in self._variables(Storage.WORKGROUP) if variable in uses.variables
        ]
        self._shared_overlap = any(
            Decoration.BLOCK in binary.decorations[self._pointee(v)] for v in self._shared
        )
        self._modes = {mode: operands for mode, *operands in binary.modes[self._entry]}
        self._local_size_constants = self._find_local_size_constants()
        self._local_size()  # so that a malformed module fails here
        ids = [binary.decorations[c].get(Decoration.SPEC_ID) for c in self._local_size_constants]
        self.local_size_ids = tuple(ids) or (None, None, None)  # of the constant behind each axis

    def _find_local_size_constants(self) -> Sequence[int]:
        for constant, (_, _, operands) in self._binary.constants.items():
            if self._binary.decorations[constant].get(Decoration.BUILT_IN) == _WORKGROUP_SIZE:
                return operands  # the built-in overrides both modes
        return self._modes.get(LOCAL_SIZE_ID, ())

    def _choose_entry(self, entry: str | None) -> str:
        entries = self._binary.entries
        if not entries:
            raise ShaderError("the module has no compute entry point")
        chosen = entry or (next(iter(entries)) if len(entries) == 1 else "main")
        if chosen not in entries:
            raise ShaderError(unknown("entry point", chosen, entries))
        return chosen

    def _find_constants(self, types: Types, defaults: Constants) -> tuple[Constant, ...]:
        sharing: dict[int, list[tuple[str, Scalar, bool | int | float]]] = {}
        for result, (_, type_id, _) in self._binary.constants.items():
            spec_id = self._binary.decorations[result].get(Decoration.SPEC_ID)
            if spec_id is not None and isinstance(scalar := types.build(type_id), Scalar):
                name = self._binary.names.get(result, "")
                sharing.setdefault(spec_id, []).append((name, scalar, scalar.unpack(defaults.value(result))))
        found = []
        for spec_id, variables in sorted(sharing.items()):
            named = [variable for variable in variables if variable[0]]
            _, scalar, default = named[-1] if named else variables[0]
            names, each = (
                tuple(name for name, _, _ in named),
                tuple((name, own) for name, _, own in variables),
            )
            found.append(Constant(spec_id, names, scalar, default, each))
        return tuple(found)

    def _variables(self, *storages: Storage) -> list[int]:
        return [variable for variable, (_, storage) in self._binary.variables.items() if storage in storages]

    def _pointee(self, variable: int) -> int:
        return self._binary.variables[variable][0]

    def _resource(self, variable: int, types: Types, uses: Uses) -> Resource:
        decorations, pointee = self._binary.decorations, self._pointee(variable)
        whole = contents = types.of_variable(variable)
        if isinstance(whole, Series):
            contents, pointee = whole.element, self._binary.types[pointee][1][0]
        members = range(len(contents.members) if isinstance(contents, Block) else 0)

        def declared(decoration: Decoration) -> bool:
            on_members = [decoration in decorations[pointee, number] for number in members]
            return decoration in decorations[variable] or (bool(on_members) and all(on_members))

        kind = contents.descriptor if isinstance(contents, ImageType) else None
        if isinstance(contents, Block):
            uniform = (
                self._binary.variables[variable][1] == Storage.UNIFORM
                and Decoration.BUFFER_BLOCK not in decorations[pointee]  # a storage buffer before SPIR-V 1.3
            )
            kind = Descriptor.UNIFORM_BUFFER if uniform else Descriptor.STORAGE_BUFFER
        elif contents == SAMPLER:
            kind = Descriptor.SAMPLER
        reads = not declared(Decoration.NON_READABLE)
        writes = kind in _WRITABLE and not declared(Decoration.NON_WRITABLE)
        return Resource(
            set=decorations[variable].get(Decoration.DESCRIPTOR_SET, 0),
            binding=decorations[variable].get(Decoration.BINDING, 0),
            name=self._binary.names.get(variable, ""),
            type=contents,
            kind=kind,
            access=", ".join(["read"] * reads + ["write"] * writes),
            used=variable in uses.variables,
            written=variable in uses.written,
            measured=variable in uses.measured,
            is_array=isinstance(whole, Series),
            variable=variable,
        )
