import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vkrun.batch import wildcards
from vkrun.batch.baseline import Baseline, update
from vkrun.batch.outcome import ACCEPTED
from vkrun.check.verdict.result import Result, Status
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.errors import UsageError

DEVICE = DeviceInfo(0, "llvmpipe (LLVM 15)", "cpu", "llvmpipe", "Mesa 22.3.6", "1.3.0")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "known.yaml"


def results(**statuses):
    return [Result(name, Status(status), message="why\nmore") for name, status in statuses.items()]


def entries(file):
    return [(e.id, e.status, e.reason, e.device) for e in Baseline.read(file).entries]


def test_a_limit_of_the_device_that_is_listed_stays_a_skip(file):
    (limited,) = (replace(each, past_limit=True) for each in results(large="fail"))
    assert Baseline().judge(limited, DEVICE).status == "fail"
    file.write_text("")
    assert update(file, [limited], DEVICE, whole=True).judge(limited, DEVICE).status == "skip"
    assert entries(file) == [("large", "skip", "why", None)]
    assert Baseline.read(file).judge(*results(large="fail"), DEVICE).status == "fail"


@pytest.mark.parametrize(
    ("entry", "status", "judged"),
    [
        ("id: 'a[C=3]', status: unproven", "unproven", "xfail"),
        ("id: 'a[C=3]', status: fail", "fail", "xfail"),
        ("id: 'a[C=3]', status: fail", "pass", "xpass"),
        ("id: 'a[C=3]', status: fail", "crash", "crash"),
        ("id: 'a[C=3]', status: fail", "skip", "skip"),
        ("id: 'a[C=3]', status: flaky", "pass", "pass"),
        ("id: 'a[C=3]', status: flaky", "timeout", "xfail"),
        ("id: 'a[C=*]', status: fail", "fail", "xfail"),
        ("id: '*[C=?]', status: fail", "fail", "fail"),
        ("id: '*[aC3]*', status: fail", "fail", "fail"),
        ("id: a, status: fail", "fail", "fail"),
        ("id: '*', status: fail, device: LLVMpipe*mesa 22", "fail", "xfail"),
        ("id: '*', status: fail, device: lavapipe", "fail", "xfail"),
        ("id: '*', status: fail, device: 4090", "fail", "fail"),
        ("id: '*', status: fail}, {id: 'a[C=3]', status: pass", "pass", "pass"),
        ("id: '*', status: fail}, {id: '*', status: crash, device: mesa", "crash", "xfail"),
    ],
)
def test_judge(file, entry, status, judged):
    file.write_text(f"[{{{entry}}}]")
    assert Baseline.read(file).judge(Result("a[C=3]", Status(status)), DEVICE).status == judged


def test_an_update_keeps_reasons_comments_and_what_did_not_run(file):
    file.write_text(
        "# triaged weekly\n"
        "- {id: same, status: fail, reason: bug 1}  # see the tracker\n"
        "- {id: worse, status: fail, reason: bug 2}\n"
        "- {id: absent, status: fail, reason: bug 3}\n"
        "- {id: shaky, status: flaky, reason: bug 4}\n"
        "- {id: skipped, status: fail, reason: bug 5}\n"
        "- {id: mended, status: fail, reason: bug 6}\n"
        "# the other card\n"
        "- {id: mended, status: fail, reason: bug 7, device: nvidia}\n"
    )
    found = results(same="fail", worse="crash", shaky="pass", skipped="skip", mended="pass", new="error")
    update(file, found, DEVICE, whole=True)
    assert entries(file) == [
        ("same", "fail", "bug 1", None),
        ("worse", "crash", "bug 2", None),
        ("absent", "fail", "bug 3", None),
        ("shaky", "flaky", "bug 4", None),
        ("skipped", "fail", "bug 5", None),
        ("mended", "fail", "bug 7", "nvidia"),
        ("new", "error", "why", DEVICE.name),
    ]
    for comment in "# triaged weekly", "# see the tracker", "# the other card":
        assert comment in file.read_text()
    assert Baseline.read(file).find("new", replace(DEVICE, name="other")) is None


@pytest.mark.parametrize("form", ["- {{id: {}, status: fail}}\n", "- id: {}\n  status: fail\n"])
@pytest.mark.parametrize("mended", ["a", "b", "c", "ab", "bc"])
def test_the_comment_above_an_entry_outlives_its_neighbours(file, form, mended):
    file.write_text("".join(f"# about {name}\n{form.format(name)}" for name in "abc"))
    update(file, results(**dict.fromkeys(mended, "pass")), DEVICE, whole=True)
    for name in set("abc") - set(mended):
        assert f"# about {name}\n{form.format(name)}" in file.read_text()


def test_a_wildcard_goes_only_when_all_that_it_covers_ran_and_passed(file):
    file.write_text("- {id: a*, status: fail, reason: bug}")
    update(file, results(a1="pass"), DEVICE, whole=False)
    assert [entry[:2] for entry in entries(file)] == [("a*", "fail"), ("a1", "pass")]
    update(file, results(a1="pass", a2="pass"), DEVICE, whole=True)
    assert entries(file) == []


NAMES = ["a1", "a2", "b1", "*", "a*", "yes", "1", "x: [y]\n\x1b"]
WRITTEN = st.sampled_from(["pass", "fail", "crash", "flaky"])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    before=st.lists(
        st.tuples(st.sampled_from(NAMES[:5]), WRITTEN, st.sampled_from(["null", "mesa", "amd"])), max_size=5
    ),
    found=st.dictionaries(st.sampled_from(NAMES), WRITTEN | st.just("skip")),
    whole=st.booleans(),
)
def test_after_an_update_the_same_run_is_good(tmp_path_factory, before, found, whole):
    file = tmp_path_factory.getbasetemp() / "property.yaml"
    file.write_text("".join(f"- {{id: '{i}', status: {s}, device: {d}}}\n" for i, s, d in before))
    update(file, results(**found), DEVICE, whole=whole)
    baseline = Baseline.read(file)
    assert {baseline.judge(result, DEVICE).status for result in results(**found)} <= ACCEPTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: b", "a baseline is a list"),
        ("- id: a\n  status: fail\n- text", ":3: an entry is a map"),
        ("- {id: a}", ":1: the entry has no status"),
        ("- {id: a, status: fial}", "did you mean 'fail'"),
        ("- {id: a, status: fail, reson: b}", "did you mean 'reason'"),
        ("- {id: [a], status: fail}", "id must be text"),
        ("- {id: *a, status: fail}", "quote an id"),
        ("- {id: a, id: b}", "duplicate key"),
        ("[" * 5000, "depth"),
        ("\x00", "special characters"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_bad_baseline_is_refused_and_kept(file, text, message):
    file.write_text(text)
    with pytest.raises(UsageError, match=message):
        update(file, [], DEVICE, whole=True)
    assert file.read_text() == text


def test_updates_at_once_keep_each_others_entries(file):
    names = [f"case{number}" for number in range(8)]
    with ThreadPoolExecutor(len(names)) as threads:
        list(threads.map(lambda name: update(file, results(**{name: "fail"}), DEVICE, whole=False), names))
    assert sorted(entry[0] for entry in entries(file)) == names
    assert list(file.parent.iterdir()) == [file]


def test_a_value_that_looks_like_a_number_stays_as_written(file):
    file.write_text("- {id: 1.10, status: fail, reason: 007, device: 22.30}\n")
    update(file, results(**{"0x10": "fail"}), DEVICE, whole=True)
    assert [entry[0] for entry in entries(file)] == ["1.10", "0x10"]
    assert entries(file)[0] == ("1.10", "fail", "007", "22.30")


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text("ab[*", max_size=9), max_size=8), st.text("ab[*", max_size=9))
def test_the_index_of_wildcards_finds_what_trying_each_finds(patterns, text):
    patterns = [*patterns, f"{text[:4]}*{text[5:]}"]
    regexes = [".*".join(map(re.escape, pattern.split("*"))) for pattern in patterns]
    matching = [number for number, regex in enumerate(regexes) if re.fullmatch(regex, text)]
    assert wildcards.Wildcards(patterns).matching(text) == matching


def test_a_result_is_held_against_few_of_many_wildcards(monkeypatch):
    tried = []
    monkeypatch.setattr(wildcards, "matches", lambda pattern, text: tried.append(pattern) or True)
    patterns = [f"conv[*C={c},*K={k},*" for c in range(30) for k in range(30)]
    wildcards.Wildcards(patterns).matching("conv[C=12,K=7,T=float16]")
    assert "conv[*C=12,*K=7,*" in tried
    assert len(tried) < 10
