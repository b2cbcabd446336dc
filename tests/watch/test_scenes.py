"""The programs of programs/scenes.py, and one that uses wgpu."""

import json
import subprocess

from vkrun.backends.executors import open_executor
from vkrun.check.verdict.run import run_case
from vkrun.frontends.cases.load import load_cases

STRICT_FLAGS = "-O1 -g -Wall -Wextra -Wno-unused-parameter -Werror -fsanitize=address"


def test_each_scene_gets_its_findings_from_a_layer_under_the_address_sanitizer(watch, program):
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    # The driver throws C++ exceptions, for which the sanitizer must find their library at the start.
    under = ["env", f"LD_PRELOAD={runtime} libstdc++.so.6", "ASAN_OPTIONS=detect_leaks=0"]
    run = watch([*under, *program("scenes.py")], VKRUN_LAYER_CFLAGS=STRICT_FLAGS)
    assert run.out.startswith("done "), run.err
    expected = {name: set(kinds) for name, kinds in json.loads(run.out.splitlines()[0][5:]).items()}
    unknown = {f"vkCmd{word}ConditionalRenderingEXT": {"weak"} for word in ("Begin", "End")}
    helpers = {id_: set() for id_ in run.kinds if "+" in id_}
    assert run.kinds == expected | unknown | helpers
    assert run.status == 1
    assert run.results["unknown-conditional"]["status"] == "unproven"

    def message(id_):
        return run.results[id_]["findings"][0]["message"]

    assert message("labelled-found") == (
        'the dispatch of labelled-found (command 2, under "layer <2>") reads bytes 0 to 63 of buffer '
        '"middle", which the dispatch of labelled-found (command 1) writes, with no barrier between them\n'
        "it needs a barrier from COMPUTE_SHADER (SHADER_WRITE) to COMPUTE_SHADER (SHADER_READ)"
    )
    assert "reads bytes 32 to 63 " in message("buffer_barrier-half")
    assert "to DRAW_INDIRECT (INDIRECT_COMMAND_READ)" in message("indirect-no_barrier")
    for step in range(20):
        assert f"(command {2 * step + 3}) reads" in message(f"placement-needed_{step}")
    assert run.results["reused-in_turn"]["message"] == "3 of 10 dispatches were simulated"
    assert run.results["descriptor_range-short"]["findings"][0]["file"] == "kernel.comp"
    assert "    9 | void main() { target[to + I * stride]" in message("descriptor_range-short")


def test_poison_shows_the_bytes_that_the_host_left_out(watch, program):
    run = watch(program("scenes.py", "staged-whole", "staged-short", "mapped-zeros"), "--poison")
    assert run.kinds == {"staged-whole": set(), "staged-short": {"uninitialized"}, "mapped-zeros": set()}


def test_the_layers_own_commands_are_valid(watch, program):
    """A layer that the program turns on lies below this one, and prints what it finds."""
    scenes = ["images-floats", "secondaries-right", "addresses-right", "indirect-right", "reused-at_once"]
    run = watch(program("scenes.py", "--validate", *scenes, "planes-both", "swapchain-right"))
    assert run.out.startswith("done ") and not run.err
    assert run.status == 0


def test_saved_cases_replay(watch, program, tmp_path, gpu):
    right = [
        "dynamic_offsets-apart",
        "addresses-right",
        "images-normalized",
        "indirect-right",
        "copies-right",
    ]
    wrong = ["descriptor_range-short", "unwritten-copied"]
    watch(program("scenes.py", *right, *wrong), "--save", tmp_path / "cases")
    cases = load_cases([tmp_path / "cases"])
    assert len(cases) == 8
    for device in (gpu, open_executor("sim:adreno")):
        results = [run_case(case, device) for case in cases]
        failures = {each.id: each.findings[0].kind for each in results if each.status != "pass"}
        assert failures == {"descriptor_range-short": "bounds", "unwritten-copied": "uninitialized"}


def test_findings_can_be_allowed_or_known(watch, program, tmp_path):
    command, baseline = (
        program("scenes.py", "descriptor_range-short", "masks-backwards", "aliases-missing"),
        tmp_path / "known.yaml",
    )
    allowed = "--allow", "bounds:kernel.comp:9", "--allow", "hazard:aliases-missing"
    run = watch(command, *allowed, "--baseline", baseline, "--update-baseline")
    assert [each["status"] for each in run.results.values()] == ["pass", "xfail", "pass"]
    assert run.status == 0


def test_a_wgpu_program(watch, program):
    run = watch(program("web.py"), WGPU_BACKEND_TYPE="Vulkan")
    assert list(run.kinds.values()) == [set(), {"race"}], run.err
    assert run.out.startswith("first 63.0") and "no source lines" in run.out
