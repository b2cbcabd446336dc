"""Matrix products, and the ops that are made of two."""

from typing import Annotated, Literal, Unpack

from vkrun.frontends.python.arrays import Input
from vkrun.frontends.python.functions.conv import Activation
from vkrun.frontends.python.functions.define import op_function
from vkrun.frontends.python.functions.reduction import SummingKeywords

__all__ = ["attention", "excite", "matmul"]


class MatmulKeywords(SummingKeywords, total=False):
    transpose_a: Annotated[bool, False, "Whether the last two axes of a are swapped first."]
    transpose_b: Annotated[bool, False, "The same for b, as for the weight of PyTorch's Linear."]
    activation: Annotated[Activation, None, 'Applied last. Any that `conv` takes, but "prelu".']
    math: Annotated[Literal["strict", "fast", "half"], "strict", "How float32 is multiplied, as for `conv`."]


class AttentionKeywords(SummingKeywords, total=False):
    scale: Annotated[float | None, None, "What multiplies the products. The default is 1 / sqrt(depth)."]
    causal: Annotated[bool, False, "Whether query i sees only keys 0 to i."]
    layout: Annotated[
        Literal["bhld", "blhd"] | None,
        None,
        'The axes of q, k, v and the result: "bhld" is [batch, heads, length, depth], the default.',
    ]


class ExciteKeywords(SummingKeywords, total=False):
    activation: Annotated[
        Activation, "relu", 'Or "relu6", "silu", "hardswish", "sigmoid" or "hardsigmoid", as for `conv`.'
    ]
    gate: Annotated[Activation, "sigmoid", "One of the same functions."]


@op_function
def matmul(
    a: Input,
    b: Input,
    bias: Input | None = None,
    residual: Input | None = None,
    **keywords: Unpack[MatmulKeywords],
) -> None:
    """Compute activation(a @ b + bias + residual), with float32 sums. Leading axes broadcast as in NumPy.

    >>> vkrun.matmul([[1.0, 2.0]], [[1, 0], [1, -1]], [10, 0], activation="relu").tolist()
    [[13.0, 0.0]]

    Args:
        a, b: Vectors, matrices or batches of them, both of float32, float16 or bfloat16.
            One matrix b that is a Tensor is packed once, and kept for later calls.
        bias: One value for each column, in the type of a or in float32.
        residual: With the shape and the type of the result.
    """


@op_function
def attention(
    q: Input,
    k: Input | None = None,
    v: Input | None = None,
    mask: Input | None = None,
    **keywords: Unpack[AttentionKeywords],
) -> None:
    """Compute softmax(scale * q @ k.T + mask) @ v for each head. A query that sees no key gives zeros.

    >>> q, v = np.zeros((1, 1, 2, 4), np.float32), np.float32([2, 6]).reshape(1, 1, 2, 1)
    >>> vkrun.attention(q, q, v, causal=True).ravel().tolist()
    [2.0, 4.0]

    Args:
        q: The queries, of float32, float16 or bfloat16. Without k and v, it holds all three as
            [batch, length, 3, heads, depth], and the result is [batch, length, heads, depth].
        k, v: The keys and the values. They may have fewer heads, if that number divides q's.
        mask: It broadcasts to [batch, heads, queries, keys]. A float is added to the scores, and a
            bool is true where a query sees a key. An untyped list is read as floats.
    """


@op_function
def excite(
    x: Input,
    pooled: Input,
    w1: Input,
    w2: Input,
    bias1: Input | None = None,
    bias2: Input | None = None,
    **keywords: Unpack[ExciteKeywords],
) -> None:
    """Compute x * gate(activation(pooled @ w1.T + bias1) @ w2 + bias2), as in squeeze-and-excite.

    >>> x = np.float32([[[2, 4], [6, 8]]])
    >>> vkrun.excite(x, x.mean(axis=1), [[1, 1]], [[1, 0]], gate="hardsigmoid").tolist()
    [[[2.0, 2.0], [6.0, 4.0]]]

    Args:
        x: [batch, ..., channels], of float32, float16 or bfloat16. All pixels of an image get the same gates.
        pooled: [batch, channels], usually the mean of each image.
        w1, w2: Both are [hidden, channels].
        bias1, bias2: [hidden] and [channels], in the type of x or in float32.
    """
