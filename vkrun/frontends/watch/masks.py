"""Vulkan's stage and access masks, and what each bit stands for besides itself."""

TOP, DRAW_INDIRECT, COMPUTE, TRANSFER, BOTTOM = 0x1, 0x2, 0x800, 0x1000, 0x2000
HOST, ALL_GRAPHICS, ALL_COMMANDS = 0x4000, 0x8000, 0x10000
COPY, RESOLVE, BLIT, CLEAR = (1 << bit for bit in range(32, 36))
_GRAPHICS = 0x7FC | 7 << 36  # all stages between the indirect read and the bottom of the pipe
_ON_DEVICE = (1 << 64) - 1 & ~HOST

# For each way to touch memory, the bits that cover it.
_MEMORY_READ, _MEMORY_WRITE, _SHADER_READ, _SHADER_WRITE = 0x8000, 0x10000, 0x20, 0x40
INDIRECT_READ = _MEMORY_READ | 0x1
UNIFORM_READ = _MEMORY_READ | 0x8
SAMPLED_READ = _MEMORY_READ | _SHADER_READ | 1 << 32
STORAGE_READ = _MEMORY_READ | _SHADER_READ | 1 << 33
STORAGE_WRITE = _MEMORY_WRITE | _SHADER_WRITE | 1 << 34
TRANSFER_READ = _MEMORY_READ | 0x800
TRANSFER_WRITE = _MEMORY_WRITE | 0x1000
ANY_ACCESS = _MEMORY_READ | _MEMORY_WRITE

STAGE_NAMES = {DRAW_INDIRECT: "DRAW_INDIRECT", COMPUTE: "COMPUTE_SHADER"}  # any other is TRANSFER
ACCESS_NAMES = {
    INDIRECT_READ: "INDIRECT_COMMAND_READ",
    UNIFORM_READ: "UNIFORM_READ",
    SAMPLED_READ: "SHADER_READ",
    STORAGE_READ: "SHADER_READ",
    STORAGE_WRITE: "SHADER_WRITE",
    TRANSFER_READ: "TRANSFER_READ",
    TRANSFER_WRITE: "TRANSFER_WRITE",
}


def named(stages: int) -> int:
    """The stages whose accesses a mask takes in."""
    stages |= _ON_DEVICE if stages & ALL_COMMANDS else 0
    stages |= COPY | RESOLVE | BLIT | CLEAR if stages & TRANSFER else 0
    return stages | (DRAW_INDIRECT | _GRAPHICS if stages & ALL_GRAPHICS else 0)


def with_earlier(stages: int) -> int:
    """The stages that a source mask waits for."""
    stages = named(stages | ALL_COMMANDS if stages & BOTTOM else stages)
    stages |= _GRAPHICS if stages & _GRAPHICS else 0
    return stages | (DRAW_INDIRECT if stages & (COMPUTE | _GRAPHICS) else 0)


def with_later(stages: int) -> int:
    """The stages that a destination mask holds back."""
    stages = named(stages | ALL_COMMANDS if stages & TOP else stages)
    return stages | (COMPUTE | _GRAPHICS if stages & DRAW_INDIRECT else 0)
