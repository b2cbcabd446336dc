"""Several queues, which lavapipe lacks. The captures are written here, as the layer would write them."""

import pytest

from vkrun.check.watch.program import Findings, Process
from vkrun.frontends.watch.capture import Capture

ALL, TRANSFER, COMPUTE = 0x10000, 0x1000, 0x800
SETUP = "device 1 0 0 0 0 0 0 8; memory 1 64 0; buffer 2 64; bind 2 1 0; semaphore 7 0 0; semaphore 8 1 0"
ONE, TWO, THREE = (f"queue 1 {key}" for key in (1, 2, 3))


def hazards(folder, log):
    blobs = bytearray(8)

    def store(text):
        offset, data = len(blobs), text.encode()
        blobs.extend(len(data).to_bytes(8, "little") + data)
        return offset

    fill = store(f"fill 2 0 64\ntransfer {store('vkCmdFillBuffer')}\n")
    barrier = store(f"dependency_of_memory {ALL} {ALL} {0x10000} {0x18000}\nbarrier\n")
    lines = f"{SETUP}; {log}".replace("FILL", f"run {fill}").replace("BARRIER", f"run {barrier}").split("; ")
    (folder / "1.blobs").write_bytes(blobs)
    (folder / "1.log").write_text("".join(f"{line}\n" for line in lines))
    findings = Findings(timeout=1)
    Process(Capture(folder / "1.log"), findings).check()
    return [
        each.message for tally in findings.tallies.values() for each in tally.result("", [], False).findings
    ]


@pytest.mark.parametrize(
    ("log", "is_safe"),
    [
        (f"{ONE}; FILL; {TWO}; FILL", False),
        (f"{ONE}; FILL; BARRIER; {TWO}; BARRIER; FILL", False),
        (f"{ONE}; FILL; signal 7 0 {ALL}; {TWO}; wait 7 0 {TRANSFER}; FILL", True),
        (f"{ONE}; FILL; signal 7 0 {ALL}; {TWO}; wait 7 0 {COMPUTE}; FILL", False),
        (f"{ONE}; FILL; signal 7 0 {ALL}; {TWO}; wait 7 0 {COMPUTE}; BARRIER; FILL", True),
        (f"{ONE}; FILL; signal 7 0 {COMPUTE}; {TWO}; wait 7 0 {ALL}; FILL", False),
        (f"{ONE}; signal 7 0 {ALL}; FILL; {TWO}; wait 7 0 {ALL}; FILL", False),
        (
            f"{ONE}; FILL; signal 7 0 {ALL}; {TWO}; wait 7 0 {ALL}; "
            f"signal 8 1 {ALL}; {THREE}; wait 8 0 {ALL}; FILL",
            True,
        ),
        (f"{TWO}; wait 8 2 {ALL}; FILL; {ONE}; FILL; signal 8 0 {ALL}", True),  # the wait is submitted first
        (f"{TWO}; wait 8 2 {ALL}; FILL; {ONE}; signal 8 0 {ALL}; FILL; signal 8 1 {ALL}", False),
        (f"{TWO}; wait 8 2 {ALL}; FILL; {ONE}; FILL; idle 1 1; host_signal 8 0 0", True),
        (f"{ONE}; FILL; fence 9; seen 9; {TWO}; FILL", True),
        (f"{ONE}; FILL; {TWO}; fence 9; seen 9; FILL", False),
        (f"{ONE}; FILL; {TWO}; idle 1 2; FILL", False),
    ],
)
def test_two_queues_write_the_same_bytes(tmp_path, log, is_safe):
    assert ["on another queue" in each for each in hazards(tmp_path, log)] == ([] if is_safe else [True])
