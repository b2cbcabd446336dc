"""ggml's block formats as a `pack`. The gguf package says what their bytes mean."""

import hashlib
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ProblemError, ShaderError
from vkrun.ir.plan import Array, Spec


@dataclass(frozen=True)
class _Block:
    values: int
    # Where its float16 factors lie, in bytes. A second one is that of the minimums.
    scales: tuple[int, ...] = (0,)
    middle: float = 0.0  # of its quants, which the minimums take off again
    quantized: bool = False  # gguf can turn values into such blocks; else it can only read them


_BLOCKS = {
    **dict.fromkeys(("Q4_0", "Q5_0", "Q8_0"), _Block(32, quantized=True)),
    **dict.fromkeys(("Q4_1", "Q5_1"), _Block(32, (0, 2), quantized=True)),
    "TQ1_0": _Block(256, (52,), quantized=True),
    "TQ2_0": _Block(256, (64,), quantized=True),
    "MXFP4": _Block(32, (), quantized=True),
    "Q2_K": _Block(256, (80, 82), 1.5),
    "Q3_K": _Block(256, (108,)),
    "Q4_K": _Block(256, (0, 2), 7.5),
    "Q5_K": _Block(256, (0, 2), 15.5),
    "Q6_K": _Block(256, (208,)),
    **dict.fromkeys(("IQ1_S", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S", "IQ4_XS"), _Block(256)),
    "IQ1_M": _Block(256, ()),
    "IQ4_NL": _Block(32),
    "NVFP4": _Block(64, ()),
}
_HALF = type_of("float16")


@dataclass(frozen=True)
class BlockFormat:
    """Blocks run along the last axis."""

    text: str

    @classmethod
    def find(cls, text: str) -> "BlockFormat | None":
        return cls(text) if text.strip().upper() in _BLOCKS else None

    def __str__(self) -> str:
        return self.text

    def check(self, spec: Spec, is_input: bool, has_expect: bool) -> None:
        block = _BLOCKS[self._name]
        if not is_input:
            raise ProblemError(
                f"only an input takes a block format; judge {self} as bytes, with dtype: uint8"
            )
        if spec.dtype != "float32":
            raise ProblemError(f"{self} stands for float32 values, not {spec.dtype}")
        if not spec.shape or spec.shape[-1] % block.values:
            raise ProblemError(
                f"{self} has blocks of {block.values} along the last axis, but this is {list(spec.shape)}"
            )
        if has_expect and not block.quantized:
            raise ProblemError(
                f"gguf cannot quantize values to {self}, so vkrun draws its blocks at random: "
                "give an op or a reference in place of expect"
            )

    def pack(self, plain: Array) -> Array:
        """The same values always give the same bytes."""
        block, gguf = _BLOCKS[self._name], self._gguf()
        kind = gguf.GGMLQuantizationType[self._name]
        size = gguf.GGML_QUANT_SIZES[kind][1]
        values = np.clip(np.nan_to_num(plain), -_HALF.largest, _HALF.largest).reshape(-1, block.values)
        if not values.size:
            return np.zeros((*plain.shape[:-1], 0), np.uint8)
        with np.errstate(all="ignore"):
            blocks = gguf.quantize(values, kind) if block.quantized else self._drawn(values, size)
        for at in block.scales:  # a device may flush a denormal, and the reference would not
            scales = blocks[:, at : at + 2].view(np.float16)
            scales[np.abs(scales) < _HALF.least_normal] = 0
        return np.asarray(blocks.reshape(*plain.shape[:-1], -1))

    def unpack(self, packed: Array, shape: tuple[int, ...]) -> Array:
        gguf = self._gguf()
        if not packed.size:
            return np.zeros(shape, np.float32)
        return np.asarray(gguf.dequantize(packed, gguf.GGMLQuantizationType[self._name])).reshape(shape)

    @property
    def _name(self) -> str:
        return self.text.strip().upper()

    def _drawn(self, values: Array, size: int) -> Array:
        """Random blocks, each scaled to the magnitude of the values that it stands for."""
        rng = np.random.default_rng(int.from_bytes(hashlib.sha256(values.tobytes()).digest()))
        blocks = rng.integers(256, size=(len(values), size), dtype=np.uint8)
        if self._name == "NVFP4":  # four scales of eight bits, here from 1/8 to 2
            blocks[:, :4] = blocks[:, :4] % 32 + 32
            return blocks
        self._scale(blocks, np.ones(len(values)))
        self._scale(blocks, _magnitudes(values) / _magnitudes(self.unpack(blocks, values.shape)).clip(1))
        return blocks

    def _scale(self, blocks: Array, factors: Array) -> None:
        block = _BLOCKS[self._name]
        for at, times in zip(block.scales, (1, block.middle), strict=False):
            blocks[:, at : at + 2].view(np.float16)[:, 0] = np.minimum(factors * times, _HALF.largest)
        if self._name == "IQ1_M":  # its factor lies in the top four bits of each of the last four shorts
            bits = np.where(factors < _HALF.least_normal, 0, factors).astype(np.float16).view(np.uint16)
            nibbles = bits[:, None] >> np.arange(0, 16, 4, dtype=np.uint16) & 15
            blocks[:, -7::2] = blocks[:, -7::2] & 15 | nibbles << 4

    def _gguf(self) -> Any:
        try:
            gguf = import_module("gguf")
        except ImportError:
            raise ShaderError(f"pack: {self} needs the gguf package: pip install 'vkrun[gguf]'") from None
        if self._name not in gguf.GGMLQuantizationType.__members__:
            raise ShaderError(f"pack: {self} needs a newer release of the gguf package")
        return gguf


def _magnitudes(blocks: Array) -> Array:
    return np.asarray(np.sqrt(np.mean(np.square(blocks, dtype=np.float64), axis=1)))
