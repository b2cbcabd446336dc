"""The reference on the device: glsl/pool/max_naive.comp and average_naive.comp."""

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.kernel import Kernel
from vkrun.ops.pool.kernels.operands import buffers_of, module_of, sizes_of
from vkrun.ops.pool.problem import Pool


def _build(builder: Builder, pool: Pool, _: Numbers) -> None:
    outputs, buffers = pool.outputs["y"].size, buffers_of(pool)
    stretches = list(builder.stretches(pool.window.taps))
    if len(stretches) > 1:
        buffers["carry"] = builder.scratch("carry", outputs, "int32")
    for stretch in stretches:
        builder.dispatch(module_of(pool, "naive"), outputs, {**sizes_of(pool), **stretch}, buffers)


KERNEL = Kernel("naive", _build)
