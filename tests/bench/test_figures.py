"""How samples are taken and read, on made-up devices whose true times are known."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from vkrun.bench import figures, measure, tasks
from vkrun.bench.results import Ceilings, Measurement, Timing
from vkrun.bench.sampling import sample_in_turns
from vkrun.check.verdict.result import Result, Status
from vkrun.frontends.cases.load import case_from_document
from vkrun.ir.errors import DeviceError
from vkrun.report.bench import mean_line

TIMING = Timing("tiled", 10.0, 0.0, 0.0, 0.0, 1)


def test_every_round_samples_each_piece_of_work():
    order = []
    stopwatch = SimpleNamespace(once=lambda work, repeats: order.append(work) or 5000.0)
    first, second = sample_in_turns(stopwatch, "ab", least_rounds=9, most_rounds=99, seconds=0)
    rounds = ["".join(order[start : start + 2]) for start in range(2, len(order), 2)]
    assert set(rounds) == {"ab", "ba"}
    assert len(first.elapsed) == len(second.elapsed) == len(rounds) == 9


def test_copies_read_alike_though_the_machine_slows_in_the_middle_of_a_round():
    early, late = [100] * 8 + [200] * 7, [100] * 7 + [200] * 8
    one, copy, slower = figures.medians([early, late, np.multiply(early, 1.1)])
    assert (copy / one, slower / one) == pytest.approx((1, 1.1))
    assert figures.medians([[3, 1, 20]]) == pytest.approx([3])


def test_the_yardstick_that_follows_the_case_has_the_least_noise():
    speed = np.repeat([1.0, 1.3], 50)
    paces = figures.paces(9, 6 * speed, {"alike": 2 * speed, "unmoved": np.ones(100)})
    assert paces["alike"].microseconds == pytest.approx(3)
    assert 2 * paces["alike"].noise < paces["unmoved"].noise


def test_a_disturbance_that_only_the_case_feels_is_taken_out():
    disturbed = np.tile([6, 7, 8, 7, 9], 20)
    assert 7 / figures.paces(7, disturbed, {"steady": np.full(100, 2)})[
        "steady"
    ].microseconds == pytest.approx(3)


def test_one_problem_is_timed_together_and_by_a_peer_once_and_a_crash_costs_one_case(monkeypatch):
    timed, asked = [], []

    def call(_, function, *arguments):
        if function is tasks.describe_device:
            return None, Ceilings(1, 1, None)
        if function is tasks.check:
            return Result("", Status.PASS)
        timed.append([case.id for case in arguments[0]])
        if "crash" in timed[-1]:
            raise DeviceError("lost")
        return [TIMING] * len(timed[-1])

    def conv(name, size, math):
        inputs = {"x": {"shape": [1, size, 2]}, "w": {"shape": [2, 1, 2]}}
        return case_from_document({"name": name, "op": "conv", "inputs": inputs, "attrs": {"math": math}})

    monkeypatch.setattr(measure.RestartingWorker, "call", call)
    monkeypatch.setattr(measure, "_ask", lambda _, case, __: asked.append(case.id) or ({"torch": 1.0}, {}))
    cases = [
        conv("one", 4, "strict"),
        conv("other", 5, "strict"),
        conv("fast", 4, "fast"),
        conv("crash", 5, "fast"),
    ]
    report = measure.bench(cases, tasks.Setup(), [], 1, lambda _: None)
    assert timed == [["one", "fast"], ["other", "crash"], ["other"], ["crash"]]
    assert asked == ["one", "other"]
    assert [(case.id, case.status, bool(case.peers)) for case in report.cases] == [
        ("one", "pass", True),
        ("other", "pass", True),
        ("fast", "pass", True),
        ("crash", "error", False),
    ]


def test_half_math_is_read_against_tf32():
    peers = {"torch": 40.0, "torch_tf32": 12.0}
    strict = Measurement("a", "file", "a", "float32", "strict", 1, 1, timing=TIMING, peers=peers)
    assert mean_line([strict]) == "geometric mean: 4.00x torch (at another precision: 1.20x torch_tf32)"
    assert mean_line([replace(strict, math="half")]).startswith("geometric mean: 1.20x torch_tf32 (")
