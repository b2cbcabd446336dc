"""A bad request names its cause."""

import numpy as np
import pytest

import vkrun

X, IMAGE = np.ones((2, 3), np.float32), np.ones((1, 4, 4, 6), np.float32)
WHOLE = X.astype("int8")


def nested(depth):
    return "a" if depth == 0 else ("neg", nested(depth - 1))


def with_numbers(count):
    return "a" if count == 0 else ("add", with_numbers(count - 1), count)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vkrun.exp(WHOLE), "x of exp must be float32, float16 or bfloat16, not int8"),
        (lambda: vkrun.cast(X, "float64"), "not float64"),
        (lambda: vkrun.clip(WHOLE, 0, 200), "200 in clip does not fit int8"),
        (lambda: vkrun.clip(X, "a"), "min of clip must be a number"),
        (lambda: vkrun.where(X, X, X), "condition of where must be bool"),
        (lambda: vkrun.where(X > 0, X, WHOLE), "must have one type"),
        (lambda: vkrun.elementwise(("ad", "a", 1), X), "did you mean 'add'"),
        (lambda: vkrun.elementwise(("add", "a", "b"), X), "'b' is no input"),
        (lambda: vkrun.elementwise(("add", "a"), X), "add takes 2 operands"),
        (lambda: vkrun.elementwise(("add", "a", None), X), "None is no input"),
        (lambda: vkrun.elementwise(("add", "a", 0.5), WHOLE), "does not fit int8"),
        (lambda: vkrun.elementwise(("add", "a", "b"), X, X.T), "do not broadcast"),
        (lambda: vkrun.elementwise(nested(17), X), "at most 16 steps"),
        (lambda: vkrun.elementwise(with_numbers(9), X), "at most 8 different numbers"),
        (lambda: vkrun.transpose(X, [0, -2]), "names an axis twice"),
        (lambda: vkrun.transpose(X, [1]), "each of the 2 axes"),
        (lambda: vkrun.transpose(np.ones((1,) * 9, bool)), "past the limit of 8"),
        (lambda: vkrun.slice(X, steps=0), "a step that is not 0"),
        (lambda: vkrun.slice(X, [0, 0], [1]), "stops has 1 values"),
        (lambda: vkrun.expand(X, [4]), "do not broadcast"),
        (lambda: vkrun.expand(X, [2**30, 1, 1]), "past the limit"),
        (lambda: vkrun.pad(X, [1]), "for each of 2 axes"),
        (lambda: vkrun.pad(X, [(-2, 1), 0], "edge"), "leave nothing"),
        (lambda: vkrun.pad(WHOLE, 1, value=0.5), "does not fit int8"),
        (lambda: vkrun.concat([X, X.T]), "x1 of shape .* must match x0"),
        (lambda: vkrun.concat([]), "one or more"),
        (lambda: vkrun.split(X, [1, 2]), "must add up to the 2 positions"),
        (lambda: vkrun.gather(X, X), "indices of gather must be int32 or int64"),
        (lambda: vkrun.gather(X, [0], axis=2), "the tensor has 2 axes"),
        (lambda: vkrun.pixel_shuffle(IMAGE, 2), "needs 4 to divide its 6 channels"),
        (lambda: vkrun.resize(IMAGE), "'size' or 'scale'"),
        (lambda: vkrun.resize(IMAGE, scale=float("nan")), "a scale is a number"),
        (lambda: vkrun.resize(IMAGE.astype("int8"), 2, mode="linear"), "linear resize must be float32"),
        (lambda: vkrun.argmax(X[:, :0], 1), "nothing to choose from"),
        (lambda: vkrun.layer_norm(IMAGE, axes=(1, 3)), "neighbours"),
        (lambda: vkrun.layer_norm(X, X), r"scale must have shape \[3\]"),
        (lambda: vkrun.rms_norm(X, epsilon=-1), "not negative"),
        (lambda: vkrun.group_norm(IMAGE, 4), "4 groups do not divide 6 channels"),
        (lambda: vkrun.matmul(X, X), "rows of 3, but b .* has columns of 2"),
        (lambda: vkrun.matmul(X[0], X.T, transpose_a=True), "a matrix to transpose"),
        (lambda: vkrun.matmul(X, X.T, residual=X), r"residual must have shape \[2, 2\]"),
        (lambda: vkrun.attention(IMAGE), "without k and v"),
        (lambda: vkrun.attention(IMAGE, IMAGE), "needs the input 'v'"),
        (lambda: vkrun.attention(IMAGE, IMAGE[:, :3], IMAGE[:, :3]), "heads that divides"),
        (lambda: vkrun.attention(IMAGE, IMAGE, IMAGE, X), "does not broadcast to the scores"),
        (lambda: vkrun.excite(X, X, X, X.T), r"w2 must have shape \[2, "),
        (lambda: vkrun.excite(X, X, X, X, gate="tanh"), "the gate of excite must be one of"),
        (lambda: vkrun.expand_depthwise(X, X, X), r"x must be \[batch, height, width, channels\]"),
        (lambda: vkrun.expand_depthwise(IMAGE, X, np.ones((7, 1, 1), "f4")), r"w1 must have shape \[7, "),
    ],
)
def test_refusals(call, message):
    with pytest.raises(vkrun.Error, match=message):
        call()
