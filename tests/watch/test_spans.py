import numpy as np

from vkrun.frontends.watch.resources import Image
from vkrun.frontends.watch.spans import Spans


def test_spans_act_as_sets_of_bytes():
    random = np.random.default_rng(0)
    for _ in range(500):
        a, b = (np.repeat(random.random(6) < random.random(), 2) for _ in range(2))
        first, second = Spans.where(a), Spans.where(b)
        assert (first | second, first & second, first - second) == tuple(
            map(Spans.where, (a | b, a & b, a & ~b))
        )
        assert (first.meets(second), first.covers(second)) == ((a & b).any(), not (b & ~a).any())
        assert (first.size, first.flags(3, 6).tolist()) == (a.sum(), a[3:9].tolist())


def test_a_box_of_texels():
    image = Image(1, "", extent=(8, 6, 1), levels=2, layers=3, texel_bytes=2)
    second_level = np.zeros((3, 3, 4, 2), bool)
    second_level[1:, 1:3, 2:4] = True
    box = image.box(1, 1, 2**32 - 1, (2, 1, 0), (2, 2, 1))
    assert box == Spans.where(second_level.ravel()).shifted(3 * 6 * 8 * 2)
