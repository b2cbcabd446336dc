from dataclasses import replace

import pytest

from vkrun.batch.outcome import Report, merge
from vkrun.batch.shard import Shard, fingerprint
from vkrun.check.verdict.result import Result, Status
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.errors import UsageError

DEVICE = DeviceInfo(0, "card", "discrete", "driver", "1.0", "1.3.0")


def part(index, *, count=2, status=Status.PASS):
    return Report(DEVICE, [Result(f"case{index}", status)], shard=Shard(index, count))


def test_shards_cover_every_case_once_and_evenly():
    ids = [f"conv[C={number}]" for number in range(3000)]
    shares = [[name for name in ids if Shard(index, 3).holds(name)] for index in (1, 2, 3)]
    assert sorted(name for share in shares for name in share) == sorted(ids)
    assert all(900 < len(share) < 1100 for share in shares)


def test_a_case_has_its_shard_in_every_release():
    assert Shard(0xBA7816BF8F01CFEA % 1000 + 1, 1000).holds("abc")  # the start of SHA-256's test vector


def test_a_fingerprint_ignores_order_only():
    assert fingerprint("abc") == fingerprint("cab") != fingerprint("ab")


@pytest.mark.parametrize("text", ["0/2", "3/2", "1/0", "1", "a/b", "-1/2", "1/2/3", ""])
def test_a_bad_shard_is_refused(text):
    with pytest.raises(UsageError, match="I/N"):
        Shard.parse(text)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (part(1), "shard 1/2 is in both a and b"),
        (part(2, count=3), "split differently"),
        (replace(part(2), shard=None), "not a shard"),
        (replace(part(2), cases=part(1).cases), "case case1 is in both"),
        (replace(part(2), _selection="other"), "different runs"),
        (replace(part(2), device=replace(DEVICE, driver_version="2.0")), "different devices"),
    ],
)
def test_reports_that_do_not_belong_together_are_refused(second, message):
    with pytest.raises(UsageError, match=message):
        merge({"a": part(1), "b": second})


def test_missing_shards_are_named():
    with pytest.raises(UsageError, match=r"missing shards 1/4, 4/4$"):
        merge({"a": part(2, count=4), "b": part(3, count=4)})


def test_the_verdict_of_the_whole():
    assert merge({"a": part(1, status=Status.SKIP), "b": part(2)}).ok
    assert not merge({"a": part(1, status=Status.SKIP), "b": replace(part(2), cases=[])}).ok
    assert not merge({"a": part(1), "b": part(2, status=Status.XPASS)}).ok
    stopped = merge({"a": part(1), "b": replace(part(2), stopped="interrupted", not_run=3)})
    assert (stopped.ok, stopped.stopped, stopped.not_run) == (False, "b: interrupted", 3)
