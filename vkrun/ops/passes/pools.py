"""A mean over whole images as a pool, whose kernel reads a large tensor faster."""

from vkrun.ops.passes.values import Value, apply

_LEAST_ELEMENTS = 2**21  # below this, the mean's own kernel starts sooner


def pooled_mean(mean: Value) -> Value | None:
    """Images must be channels last by now."""
    if mean.op != "mean" or mean.rank != 4 or mean.x.spec.size < _LEAST_ELEMENTS:
        return None
    batch, *image, channels = mean.x.shape
    return apply("avg_pool", {"x": mean.x}, window=image) if mean.shape == (batch, 1, 1, channels) else None
