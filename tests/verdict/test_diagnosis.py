import numpy as np
import pytest

from vkrun.check.verdict.diagnosis import Mismatch, explain, heat_map
from vkrun.ir.plan import Spec
from vkrun.numerics.intervals import Expected
from vkrun.ops.registry import make_problem

SHAPE = (2, 9, 10, 24)
POOL = make_problem("max_pool", {"x": Spec(SHAPE, "float32")}, {"window": 1})
WANT = np.random.default_rng(0).standard_normal(SHAPE, np.float32)


def mismatch(got, want=WANT):
    expected = Expected.exactly(want)
    return Mismatch("y", got, expected, ~expected.admits(got), np.zeros(got.shape, bool))


def spoiled(where, how=lambda values: -values - 1):
    got = WANT.copy()
    got[where] = how(got[where])
    return mismatch(got)


def headline(mismatch, problem=POOL):
    return explain(mismatch, problem, {}).splitlines()[0].split("; ")[1:]


def border():
    mask = np.ones(SHAPE, bool)
    mask[:, 1:-1, 1:-1] = False
    return mask


@pytest.mark.parametrize(
    ("where", "words"),
    [
        (np.s_[:, :, -1], "only the last column"),
        (np.s_[:, 0], "only the first row"),
        (np.s_[..., 16:], "only channels 16 and up"),
        (np.s_[:, 2:5], "only rows 2 to 4"),
        (np.s_[..., 3::4], "only channels where index % 4 is 3"),
        (np.s_[..., np.arange(24) % 4 > 0], "only channels where index % 4 is not 0"),
        (np.s_[:, :, [0, -1]], "only the first and the last column"),
        (np.s_[:, -1, :, 5], "only the last row, and channel 5"),
        (np.arange(WANT.size).reshape(SHAPE) >= WANT.size - 32, "only the last 32 elements"),
        (np.s_[-1, -1, -1, -1], "only the last element"),
        (border(), "only the border"),
    ],
)
def test_where(where, words):
    assert headline(spoiled(where))[0] == words


@pytest.mark.parametrize("count", [1, 2, 5, 30, 1000, 4200])
def test_scattered_errors_are_no_pattern(count):
    places = np.random.default_rng(count).choice(WANT.size, count, replace=False)
    assert headline(spoiled(np.unravel_index(places, SHAPE))) == []


@pytest.mark.parametrize(
    ("how", "words"),
    [
        (lambda y: 0, "zero"),
        (lambda y: np.nan, "NaN where a number is wanted"),
        (lambda y: 7, "always 7"),
        (lambda y: y + 0.5, "off by +0.5"),
        (lambda y: y * 2, "2 times the right value"),
        (
            lambda y: y.astype("float16"),
            "close beside the output's usual size, as if only as precise as float16",
        ),
    ],
)
def test_how(how, words):
    assert headline(spoiled(..., how))[-1] == words


def test_the_worst_element_is_named_by_coordinate():
    want = np.ones(SHAPE)
    got = want.astype("float32")
    got[0, 0, 0, 0], got[1, 2, 3, 4] = 1.5, 3
    expected = Expected.exactly(want).widened(0.25)
    text = explain(Mismatch("y", got, expected, ~expected.admits(got), got < 0), POOL, {})
    assert text == "y: 2 of 4,320 elements wrong\nworst: y[n=1, h=2, w=3, c=4] got 3, wanted 1, bound 0.25"


def test_axes_follow_the_layout():
    first = make_problem("max_pool", {"x": Spec(SHAPE, "float32")}, {"window": 1, "layout": "nchw"})
    assert headline(spoiled(np.s_[:, -1]), first)[0] == "only the last channel"


def test_a_binary_failure_shows_its_operands():
    inputs = {"a": np.float32([[1], [-2]]), "b": np.float32([1, 2])}
    problem = make_problem("pow", {name: Spec.of(array) for name, array in inputs.items()}, {})
    text = explain(
        mismatch(np.float32([[1, 1], [-2, np.nan]]), np.float32([[1, 1], [-2, 4]])), problem, inputs
    )
    assert text.endswith("y[1, 1] got nan, wanted 4, bound 0 (a = -2.0, b = 2.0)")


def test_the_heat_map_shows_the_axes_that_matter():
    heat = heat_map(spoiled(np.s_[0, :, -1]), POOL)
    assert (heat.rows, heat.columns) == ("n 0..1", "w 0..9")
    assert heat.cells == ((0,) * 9 + (1,), (0,) * 10)


def test_a_heat_map_is_small_whatever_the_output():
    want = np.zeros(6400, "float32")
    heat = heat_map(mismatch(want + (np.arange(6400) >= 6350), want), None)
    assert heat.cells == ((0,) * 63 + (0.5,),)
