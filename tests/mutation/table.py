"""Writes the table of docs/mutants.md: `scripts/mutation-table`."""

import tempfile
import threading
from collections import Counter
from pathlib import Path

from mutants import FAULTS
from rivals import FORMULAS, compare

from vkrun.batch.process import CrashedError, Worker

PAGE = Path(__file__).parents[2] / "docs" / "mutants.md"
MARK = "<!-- Below this line, tests/mutation/table.py writes the page. -->"


def compare_all(begun):
    """A case on which a mutant crashes has no outputs to compare, and is left out."""
    worker = Worker(1, threading.Event())
    try:
        for fault in FAULTS:
            crashing, verdicts = set(), None
            while verdicts is None:
                try:
                    verdicts = worker.call(compare, fault, begun, crashing, timeout=3600)
                except CrashedError:
                    worker.close()
                    worker = Worker(1, threading.Event())
                    if (case := begun.read_text(encoding="utf-8")) in crashing:
                        raise
                    crashing.add(case)
            yield fault, verdicts
    finally:
        worker.close()


def main(begun):
    rows, caught, failing, right = [], Counter(), Counter(), {}
    for fault, verdicts in compare_all(begun):
        counts = {"vkrun": len(verdicts)} | {n: sum(each.catches[n] for each in verdicts) for n in FORMULAS}
        caught.update(name for name, count in counts.items() if count)
        failing.update(counts)
        right |= {(each.case, fault.kernel): each.false_alarms for each in verdicts}
        cells = [count or "**missed**" for count in counts.values()]
        rows.append(row(fault.name.replace("-", " "), f"`{fault.file}`", fault.kernel, *cells))
        print(rows[-1], flush=True)
    false_alarms = Counter(name for alarms in right.values() for name in FORMULAS if alarms[name])
    names = ["vkrun", *FORMULAS]
    lines = [
        row("", *names),
        row(*["---"] * 5),
        row(f"faults caught, of {len(FAULTS)}", *(caught[name] for name in names)),
        row("faulty runs caught", *(failing[name] for name in names)),
        row(f"false alarms, in {len(right)} runs of the right kernels", *(false_alarms[n] for n in names)),
        "",
        row("fault", "planted in", "kernel", *names),
        row(*["---"] * 7),
        *rows,
    ]
    introduction = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    PAGE.write_text("\n".join([introduction + MARK, "", *lines, ""]), encoding="utf-8")


def row(*cells):
    return "| " + " | ".join(map(str, cells)) + " |"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "begun"))
