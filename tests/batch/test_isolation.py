"""One bad case costs one case. Nothing here is mocked: workers die, shaders hang and signals are sent."""

import os
import signal
import threading
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from vkrun.backends.executors import open_executor
from vkrun.backends.vulkan import list_devices
from vkrun.batch import lane, schedule
from vkrun.batch.options import RunOptions
from vkrun.check.verdict.run import run_case
from vkrun.cli.runner import run
from vkrun.frontends.cases.load import load_cases
from vkrun.ir.device_info import choose_device
from vkrun.ir.errors import NoDeviceError


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_a_dead_worker_costs_one_case(project):
    cases = [project.hooked(name) for name in ("segfault", "leave")]
    report = run(project.write(project.addition("before"), *cases, project.addition("after")), jobs=2)
    assert [(result.id, result.status) for result in report.cases] == [
        ("before", "pass"),
        ("segfault", "crash"),
        ("leave", "crash"),
        ("after", "pass"),
    ]
    assert "SIGSEGV" in report.cases[1].message
    assert report.cases[1].reproduce.endswith("cases.yaml -k segfault")
    assert "exited with status 0" in report.cases[2].message
    assert project.pids("child")
    wait_until(lambda: not any(map(is_running, project.pids("child"))))


def test_exhausted_memory_is_an_error_and_the_worker_is_replaced(project):
    large = project.addition("large", inputs={"a": {"shape": [2**23], "fill": "arange"}, "b": {"data": 1}})
    cases = project.hooked("exhaust"), project.addition("small"), project.hooked("hoard"), large
    report = run(project.write(*cases), kernel="naive", jobs=1, sanitize="never")  # LLVM needs room to load
    assert [result.status for result in report.cases] == ["error", "pass", "pass", "flaky"]
    assert "MemoryError" in report.cases[0].message
    assert "after error: out of" in report.cases[3].message


def test_an_endless_shader_costs_one_case(project):
    lavapipe = choose_device(list_devices(), "lavapipe")  # not a GPU, which the desktop may need
    hangs = (
        int(lavapipe.driver_version.split()[1].split(".")[0]) >= 26
    )  # older ones may end the loop silently
    endless = project.hooked("endless", "right", timeout=1)
    endless["shader"]["defines"] = {"ENDLESS": "1"}
    path = project.write(endless, project.addition("after"))
    report = run(path, device="lavapipe", jobs=1, sanitize="never")  # which would keep it from the device
    assert report.cases[0].status in (["timeout"] if hangs else ["timeout", "fail"])
    assert report.cases[1].status == "pass"


def test_a_shader_that_takes_its_worker_down_keeps_its_findings(project, monkeypatch):
    monkeypatch.setattr(lane, "SANITIZE_SECONDS", 4)  # the endless one uses them up
    monkeypatch.setattr(schedule, "deserves_second_try", lambda result, *_: result.id == "crashing")
    endless, crashing = project.hooked("endless", "right", timeout=1), project.straying("crashing")
    endless["shader"]["defines"] = {"MISSED_END": "1"}
    # On an even bound the loop ends. That compiles both shaders, which could take all of those seconds.
    ending = endless | {"inputs": {"x": {"data": list(range(0, 16, 2))}}, "timeout": 100}
    for case in load_cases([project.write(ending, crashing)]):
        assert run_case(case, open_executor("lavapipe")).status == "pass"
    crashing["reference"] = "hooks.py:segfault"
    report = run(project.write(endless, crashing), device="lavapipe")
    assert report.cases[1].status == "crash" and report.cases[0].status in ("timeout", "fail")
    found = [[(each.kind, each.line) for each in case.findings] for case in report.cases]
    assert found == [[("weak", 13)], [("bounds", 16)]]


def test_a_failure_is_tried_again_in_a_fresh_worker(project):
    report = run(project.write(*map(project.hooked, ("spoil", "victim", "wrong"))), jobs=1)
    assert [result.status for result in report.cases] == ["pass", "flaky", "fail"]
    assert "after fail" in report.cases[1].message
    assert len(project.pids("wrong")) == 2
    assert not report.ok


def test_many_failures_share_fresh_workers(project, monkeypatch):
    monkeypatch.setattr(schedule, "TRIES_ALONE", 1)
    many = project.hooked("wrong", sweep={"N": list(range(20))})
    report = run(project.write(many, project.hooked("spoil"), project.hooked("victim")), jobs=1)
    assert [result.status for result in report.cases] == ["fail"] * 20 + ["pass", "flaky"]
    assert len(project.pids("wrong")) == 3


def test_a_worker_killed_while_idle_costs_nothing_and_a_lost_device_is_no_fallback(project, monkeypatch):
    (case,) = load_cases([project.write(project.hooked("right"))])
    one = lane.Lane(RunOptions(), 1, threading.Event())
    (job,) = one.jobs(case)
    try:
        for tries in 1, 2:
            assert one.run(job).status == "pass"
            assert len(project.pids("right")) == tries
            os.kill(project.pids("right")[-1], signal.SIGKILL)
            wait_until(lambda: not Path(f"/proc/{project.pids('right')[-1]}").exists())
        monkeypatch.setattr(lane, "REOPEN_PAUSES", ())
        monkeypatch.setenv("VK_DRIVER_FILES", str(project.folder / "none.json"))
        with pytest.raises(NoDeviceError, match="does not open again"):
            one.run(job)
    finally:
        one.close()


@pytest.fixture
def stalled(project):
    """A run in a process group of its own, with one result in and its worker stuck."""
    project.write(project.addition("done"), project.hooked("stall"), project.addition("never"))
    flags = ["-j", "1", "--json", "report.json", "--junit", "report.xml", "--html", "report.html"]
    # Tests that run in a shell's background ignore SIGINT or SIGHUP, and so would their children.
    program = (
        "from signal import *; signal(SIGINT, default_int_handler); signal(SIGHUP, SIG_DFL)\n"
        "from vkrun.cli.app import main; main()"
    )
    with project.start("-c", program, "run", "cases.yaml", *flags, start_new_session=True) as process:
        try:
            wait_until(lambda: project.pids("stall") or process.poll() is not None)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.killpg, signal.SIGHUP)]
)
def test_a_signal_keeps_the_results_and_leaves_no_worker(project, stalled, send, number):
    send(stalled.pid, number)
    output, errors = stalled.communicate(timeout=60)
    assert (stalled.returncode, errors) == (128 + number, "")
    assert not any(map(is_running, project.pids("stall")))
    wait_until(lambda: not any(map(is_running, project.pids("child"))))
    assert project.statuses() == {"done": "pass"}
    assert project.report()["not_run"] == 2
    assert ElementTree.parse(project.folder / "report.xml").getroot().get("errors") == "1"
    for text in output, (project.folder / "report.html").read_text():
        assert f"interrupted by {number.name}" in text


def test_a_worker_and_its_child_end_with_a_killed_parent(project, stalled):
    (worker,) = project.pids("stall")
    (child,) = project.pids("child")
    assert is_running(worker) and is_running(child)
    stalled.kill()
    wait_until(lambda: not is_running(worker) and not is_running(child))
