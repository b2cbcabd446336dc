"""The host's side of glsl/common/fragments.glsl."""

from vkrun.compiler.kernel import require
from vkrun.ir.plan import Limits, MatrixShape

FULL_SIDE = 16  # a device with smaller fragments gets tiles that are smaller in step
MMA_SIDE, MMA_SUBGROUP = 16, 32


def fragment_for(dtype: str, limits: Limits) -> MatrixShape:
    """The largest that tiles scale to, with factors of that type."""
    shapes = [
        shape
        for shape in limits.matrix_shapes
        if (shape.operand_type, shape.sum_type) == (dtype, "float32")
        and {shape.rows, shape.columns, shape.depth} <= {8, FULL_SIDE}
    ]
    require(shapes, f"needs VK_KHR_cooperative_matrix with {dtype} matrices, which the device lacks")
    return max(shapes, key=lambda shape: shape.rows * shape.columns * shape.depth)


def fragment_constants(fragment: MatrixShape, limits: Limits) -> dict[str, int]:
    return {
        "FRAGMENT_ROWS": fragment.rows,
        "FRAGMENT_COLUMNS": fragment.columns,
        "FRAGMENT_DEPTH": fragment.depth,
        "SUBGROUP": limits.subgroup_size,
    }


def require_mma(dtype: str, limits: Limits) -> None:
    """For the kernels that include glsl/common/mma.glsl."""
    require(
        limits.mma_order
        and MatrixShape(MMA_SIDE, MMA_SIDE, MMA_SIDE, dtype, "float32") in limits.matrix_shapes,
        f"needs 16x16x16 matrices of {dtype} in the order of NVIDIA's, which the device lacks",
    )
