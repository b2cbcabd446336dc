"""Writes the table of docs/mutants.md: `python tests/mutation/table.py`."""

import threading
from collections import Counter
from pathlib import Path

from mutants import FAULTS
from rivals import FORMULAS, compare

from vkrun.batch.process import Worker

PAGE = Path(__file__).parents[2] / "docs" / "mutants.md"
MARK = "<!-- Below this line, tests/mutation/table.py writes the page. -->"


def main():
    worker = Worker(1, threading.Event())
    rows, caught, failing, false_alarms, right = [], Counter(), Counter(), Counter(), set()
    try:
        for fault in FAULTS:
            verdicts = worker.call(compare, fault, timeout=3600)
            counts = {name: sum(each.catches[name] for each in verdicts) for name in FORMULAS}
            counts = {"vkrun": len(verdicts), **counts}
            caught.update(name for name, count in counts.items() if count)
            failing.update(counts)
            for each in verdicts:
                if (each.case, fault.kernel) not in right:
                    right.add((each.case, fault.kernel))
                    false_alarms.update(name for name in FORMULAS if each.false_alarms[name])
            cells = [str(count) if count else "**missed**" for count in counts.values()]
            rows.append(row(fault.name.replace("-", " "), f"`{fault.file}`", fault.kernel, *cells))
            print(rows[-1], verdicts[0].case if verdicts else "", flush=True)
    finally:
        worker.close()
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
    main()
