"""The features that a module's atomics need. One capability stands for several, by where the memory lies."""

from vkrun.spirv.binary import Binary, Op, Storage

# Int64Atomics, and those of float additions, minimums and maximums.
CAPABILITIES = {12, 5612, 5613, 5616, 6033, 6034, 6095}
_STORE, _UNTYPED_POINTER, _IMAGE = 228, 4417, 11
_SUFFIXES = {
    **dict.fromkeys(range(227, 243), "Atomics"),
    **{6035: "AtomicAdd", 5614: "AtomicMinMax", 5615: "AtomicMinMax"},
}
# Variables, parameters, calls, loads, access chains, casts and selections.
_MAY_GIVE_POINTER = {55, 57, 59, 60, 61, 65, 66, 67, 70, 81, 83, 120, 124, 169, 245, *range(4418, 4425)}
_NUMBERS: dict[int, str] = {Op.TYPE_FLOAT: "Float", Op.TYPE_INT: "Int"}  # vectors have a capability
_PLACES = {Storage.WORKGROUP: "Shared", _IMAGE: "Image"}


def atomic_features(binary: Binary) -> set[str]:
    pointer_types = {
        operands[0]: operands[1:]
        for opcode, operands in binary.instructions
        if opcode in (Op.TYPE_POINTER, _UNTYPED_POINTER)
    }
    pointers = {
        operands[1]: pointer_types[operands[0]]
        for opcode, operands in binary.instructions
        if opcode in _MAY_GIVE_POINTER and operands[0] in pointer_types
    }
    features = set()
    for opcode, operands in binary.instructions:
        if opcode in _SUFFIXES:
            storage, *pointee = pointers[operands[0 if opcode == _STORE else 2]]
            for type_id in pointee if opcode == _STORE else operands[:1]:
                kind, (bits, *_) = binary.types[type_id]
                number = _NUMBERS.get(kind)
                if number and (number, bits) != ("Int", 32):
                    features.add(f"shader{_PLACES.get(storage, 'Buffer')}{number}{bits}{_SUFFIXES[opcode]}")
    return features
