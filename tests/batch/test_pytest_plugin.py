from xml.etree import ElementTree

PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider")


def outcomes(project):
    cases = ElementTree.parse(project.folder / "out.xml").iter("testcase")
    return {
        case.get("name"): next((child.tag for child in case if child.tag != "properties"), "passed")
        for case in cases
    }


def test_nothing_is_collected_or_loaded_until_asked(project):
    project.write(project.addition("sum"))
    (project.folder / "test_own.py").write_text(
        "import sys\ndef test_own():\n"
        "    assert 'vkrun.pytest_plugin' in sys.modules and 'vkrun.frontends.cases' not in sys.modules\n"
    )
    assert project.python(*PYTEST, "--junitxml=out.xml").returncode == 0
    assert outcomes(project) == {"test_own": "passed"}


def test_xdist_workers_survive_a_crash(project):
    project.write(
        project.addition("sum", sweep={"N": [1, 2]}),
        project.hooked("segfault"),
        project.wrong_addition("known"),
        project.addition("left-out", tags=["slow"]),
    )
    (project.folder / "known.yaml").write_text("- {id: known, status: fail, reason: bug 1}")
    arguments = "--vkrun", "--vkrun-baseline=known.yaml", "-n2", "-k", "not slow", "--junitxml=out.xml"
    finished = project.python(*PYTEST, *arguments)
    assert outcomes(project) == {
        "sum[N=1]": "passed",
        "sum[N=2]": "passed",
        "segfault": "failure",
        "known": "skipped",
    }
    assert "1 xfailed" in finished.stdout
    assert "SIGSEGV" in finished.stdout
    assert "reproduce: vkrun run cases.yaml -k segfault" in finished.stdout


def test_the_device_warnings_and_coverage_are_reported(project):
    project.write(project.straying("stray"))
    arguments = "-v", "--vkrun", "--vkrun-device=sim:amd", "--vkrun-coverage=lines.info", "--junitxml=out.xml"
    output = project.python(*PYTEST, "-v", *arguments).stdout
    assert ", on sim:amd" in output
    assert "stray PASSED with warnings" in output
    assert "warning: bounds: " in output
    assert "1 passed, 1 warning" in output
    properties = ElementTree.parse(project.folder / "out.xml").iter("property")
    device, warning = ((each.get("name"), each.get("value")) for each in properties)
    assert (device[0], warning[0]) == ("device", "warning")
    assert device[1].startswith("sim:amd")
    assert "DA:18,0\n" in (project.folder / "lines.info").read_text()


def test_a_pattern_opts_in_and_a_bad_file_is_a_collection_error(project):
    (project.folder / "pytest.ini").write_text("[pytest]\nvkrun_files = *.cases.yaml")
    (project.folder / "compose.yaml").write_text("services: {}")
    project.write(project.addition("sum"), name="good.cases.yaml")
    project.write(project.addition("sum", op="addd"), name="bad.cases.yaml")
    finished = project.python(*PYTEST, "--collect-only")
    assert "good.cases.yaml::sum" in finished.stdout
    assert "did you mean 'add'" in finished.stdout
    assert "compose" not in finished.stdout
    assert "1 error" in finished.stdout
