"""How often `vkrun compare` flags a case that does 20% more work, and how often a mere rerun.

python scripts/bench_compare.py [TRIES] [FOLDER]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

SHADER = """#version 450
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint ROUNDS = 1;
layout(binding = 0) buffer A { float a[]; };
layout(binding = 1) buffer B { float b[]; };
layout(binding = 2) buffer Y { float y[]; };
void main() {
    uint i = gl_GlobalInvocationID.x, odd = i;
    for (uint pass = 0; pass < ROUNDS; ++pass) odd = odd * odd * 1664525u | 1u;
    y[i] = odd == 0u ? 0.0 : a[i] + b[i];
}
"""


def cases(work: int) -> list[dict[str, object]]:
    def shaped(**shapes: list[int]) -> dict[str, object]:
        return {name: {"shape": shape} for name, shape in shapes.items()}

    shader = {"file": "loop.comp", "threads": [4096], "constants": {"ROUNDS": 100 * work}}
    return [
        {"name": "loop", "op": "add", "inputs": shaped(a=[4096], b=[4096]), "shader": shader},
        {"name": "add", "op": "add", "inputs": shaped(a=[work, 65536], b=[work, 65536])},
        {"name": "conv", "op": "conv", "inputs": shaped(x=[work, 18, 18, 32], w=[32, 3, 3, 32])},
    ]


def vkrun(folder: Path, *arguments: str) -> int:
    return subprocess.run(
        [sys.executable, "-m", "vkrun", *arguments], cwd=folder, stdout=subprocess.DEVNULL
    ).returncode


def bench(folder: Path, work: int, report: str) -> str:
    (folder / "cases.yaml").write_text(json.dumps({"cases": cases(work)}))
    if vkrun(folder, "bench", "cases.yaml", "--json", report):
        sys.exit("vkrun bench failed")
    return report


def slower(folder: Path, old: str, new: str) -> set[str]:
    if vkrun(folder, "compare", old, new, "--json", "comparison.json") > 1:
        sys.exit("vkrun compare failed")
    changes = json.loads((folder / "comparison.json").read_text())["cases"]
    return {change["id"] for change in changes if change["change"] == "slower"}


def main(tries: int, folder: Path) -> None:
    (folder / "loop.comp").write_text(SHADER)
    old, planted, reruns = bench(folder, 5, "same-0.json"), [], []
    for number in range(1, tries + 1):
        planted.append(slower(folder, old, bench(folder, 6, f"slow-{number}.json")))
        reruns.append(slower(folder, old, old := bench(folder, 5, f"same-{number}.json")))
    for name in (case["name"] for case in cases(5)):
        found, false = (sum(name in flagged for flagged in each) for each in (planted, reruns))
        print(f"{name}: flagged the slowdown in {found} of {tries} tries, and a rerun in {false}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]) if sys.argv[1:] else 10, Path(sys.argv[2] if sys.argv[2:] else temporary))
