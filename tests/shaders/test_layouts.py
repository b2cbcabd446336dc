import numpy as np
import pytest

from vkrun.frontends.cases.layouts import read_layout
from vkrun.ir.errors import ProblemError

X, W = ["N", "H", "W", "C"], ["K", "KH", "KW", "C"]


@pytest.mark.parametrize(
    ("text", "names", "shape", "place"),
    [
        ("nc4hw4", X, (4, 3, 5, 4), lambda n, h, w, c: (n * 2 + c // 4, h, w, c % 4)),
        ("NC8HW8", X, (2, 3, 5, 8), lambda n, h, w, c: (n, h, w, c)),
        ("c4nhw4", X, (4, 3, 5, 4), lambda n, h, w, c: (c // 4 * 2 + n, h, w, c % 4)),
        ("nhwc4", X, (6, 5, 2, 4), lambda n, h, w, c: (n * 3 + h, w, c // 4, c % 4)),
        ("nhc4w4", X, (6, 10, 4), lambda n, h, w, c: (n * 3 + h, c // 4 * 5 + w, c % 4)),
        ("nchw -> nc4hw4", None, (2, 5, 6, 4), lambda n, c, h, w: (n, h, w, c)),
        ("nchw", None, (180,), lambda n, h, w, c: (((n * 6 + c) * 3 + h) * 5 + w,)),
        ("Oh Iw4i 4o", W, (3, 40, 4), lambda o, h, w, i: (h, (i // 4 * 5 + w) * 4 + i % 4, o)),
    ],
)
def test_where_each_element_goes(text, names, shape, place):
    plain = np.arange(1, 181).reshape(2, 3, 5, 6)
    layout = read_layout(text, plain.shape, names)
    wanted = np.zeros(shape, plain.dtype)
    wanted[place(*np.indices(plain.shape))] = plain
    packed = layout.pack(plain)
    assert packed.shape[-len(shape) :] == shape and np.array_equal(packed.reshape(shape), wanted)
    assert np.array_equal(layout.unpack(packed.ravel(), plain.shape), plain)


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [
        ("nc4hw5", X, "did you mean 'nc4hw4'"),
        ("blocked", X, "unknown layout"),
        ("nChw", X, "must have c once"),
        ("nchwc", X, "must have c once"),
        ("chw", X, "must have n once"),
        ("nc4hw4", W, "the tensor's axes are ohwi"),
        ("nhw -> nc4hw4", X, "each of the tensor's 4 axes"),
    ],
)
def test_a_layout_that_does_not_fit(text, names, message):
    with pytest.raises(ProblemError, match=message):
        read_layout(text, (2, 3, 5, 6), names)
