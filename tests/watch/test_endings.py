"""The program is not harmed, and whatever happens to it, what was recorded is checked."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest


def test_a_long_run_takes_no_more_room_than_a_short_one(watch, program):
    runs = {rounds: watch(program("endings.py", "loop", str(rounds))) for rounds in (20, 900)}
    short, long = (int(re.search(r"took (\S+) bytes", run.out)[1].replace(",", "")) for run in runs.values())
    assert long - short < 500  # a snapshot that is under way may be saved twice
    assert "result 1801\n" in runs[900].out
    assert "simulated 3 of 1,800 dispatches, and checked 1,800 commands" in runs[900].out
    assert runs[900].status == 0


def test_all_takes_every_dispatch(watch, program):
    assert "simulated 20 of 20 dispatches" in watch(program("endings.py", "loop", "10"), "--all").out


def test_a_recording_that_is_submitted_again_while_it_runs_is_proven(watch, program):
    run = watch(program("replays.py"))
    assert "result 8.0\n" in run.out and run.status == 0, run.out


def test_a_killed_program_is_checked(watch, program):
    run = watch(program("endings.py", "killed"))
    assert (run.status, run.kinds["killed"], run.results["program"]["status"]) == (1, {"race"}, "crash")


def test_the_dispatch_that_crashes_the_driver_is_checked(watch, program, gpu):
    if gpu.info.kind != "cpu":
        pytest.skip("a GPU would be lost")
    run = watch(program("endings.py", "wild"))
    assert run.kinds["wild"] == {"bounds"}
    assert "SIGSEGV" in run.results["program"]["message"]


def test_an_interrupted_program_is_checked(program, tmp_path):
    command = [
        sys.executable,
        "-m",
        "vkrun",
        "watch",
        "--json",
        tmp_path / "r.json",
        *program("endings.py", "waits"),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:
        assert watcher.stdout.readline() == "ran\n"
        watcher.send_signal(signal.SIGTERM)
        assert "SIGTERM" in watcher.communicate(timeout=50)[0]
    assert [each["status"] for each in json.loads((tmp_path / "r.json").read_text())["cases"]] == [
        "fail",
        "crash",
    ]


def test_without_room_the_recording_stops_and_the_program_goes_on(watch, program):
    run = watch(["sh", "-c", 'ulimit -f 16000 && exec "$@"', "sh", *program("endings.py", "large")])
    assert run.out.startswith("ran\n") and "the recording could not go on" in run.out
    assert run.kinds == {"large": {"race"}}


def test_the_users_layers_stay(watch, tmp_path):
    show = ["sh", "-c", "echo $VK_INSTANCE_LAYERS $VK_LAYER_PATH; exit 7"]
    run = watch(show, VK_INSTANCE_LAYERS="VK_LAYER_theirs", VK_LAYER_PATH=str(tmp_path))
    assert run.out.startswith(f"VK_LAYER_theirs:VK_LAYER_VKRUN_watch {tmp_path}{os.pathsep}")
    assert run.status == 3 and "the layer never loaded" in run.err and "status 7" in run.err


def test_a_program_with_no_dispatch(watch, program):
    run = watch(program("endings.py", "loop", "0"))
    assert run.status == 3 and "submitted no dispatch" in run.err


@pytest.mark.parametrize(
    ("options", "variables", "cause"),
    [
        ((), {"CC": "no-such-cc", "VKRUN_LAYER_CFLAGS": "-DUNCACHED"}, "needs a C compiler"),
        (("--allow", "rice"), {}, "did you mean 'race'"),
        ((), {}, "cannot run no-such-program"),
    ],
)
def test_refusals(watch, options, variables, cause):
    run = watch(["no-such-program"], *options, **variables)
    assert run.status == 2 and cause in run.err
