"""glsl/common/narrow.glsl against NumPy, at every exponent and on both sides of every kind of tie."""

import numpy as np
import pytest

LOW_HALVES = [0, 0x0FFF, 0x1000, 0x1001, 0x3000, 0x7FFF, 0x8000, 0x8001, 0xFFFF]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_packing_rounds_to_nearest_even_and_keeps_special_values(gpu, map_words, dtype):
    words = (np.arange(2**16, dtype=np.uint32)[:, None] << 16 | np.uint32(LOW_HALVES)).ravel()
    pair = "uintBitsToFloat(uvec2(x[i], x[i] ^ 0x80000000u))"
    packed = map_words(gpu, words, f"pack_{dtype}_pair({pair})", '#include "common/narrow.glsl"')
    with np.errstate(all="ignore"):
        expected = np.stack([words, words ^ 0x80000000], 1).view(np.float32).astype(dtype).ravel()
        is_nan = np.isnan(expected)
        assert np.array_equal(np.isnan(packed.view(dtype)), is_nan)
    assert np.array_equal(packed.view(np.uint16)[~is_nan], expected.view(np.uint16)[~is_nan])
