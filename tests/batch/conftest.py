"""A folder of cases that really crash, hang and fail, and a way to run vkrun on it."""

import json
import subprocess
import sys

import pytest

COPY = """#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    float value = x[i];
#ifdef ENDLESS
    while (value != 0.5) value = x[uint(value) & 7u];
    value = -1.0;
#endif
#ifdef MISSED_END
    for (uint k = 0; k != uint(x[1]); k += 2) value += x[k & 7u];
#endif
#ifdef STRAY
    float beyond = x[i + 1];
    if (i > 8) {
        value = beyond;
    }
#endif
    y[i] = value;
}
"""

# A reference runs inside the worker, so each of these stands in for what a driver might do there.
HOOKS = """import ctypes, os, resource, subprocess, sys, time
from pathlib import Path
import numpy as np

def note(name, pid=None):
    with Path(__file__).with_name(name + ".pids").open("a") as file:
        print(pid or os.getpid(), file=file)

def right(x):
    note("right")
    return {"y": x}

def wrong(x):
    note("wrong")
    return {"y": x + 1}

def segfault(x):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)

def leave(x):
    note("child", subprocess.Popen(["sleep", "200"]).pid)
    os._exit(0)

def exhaust(x):
    return {"y": np.zeros(2**58)}

def hoard(x):
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 2**24, -1))
    return {"y": x}

def stall(x):
    note("child", subprocess.Popen(["sleep", "200"]).pid)
    note("stall")
    time.sleep(600)

def spoil(x):
    sys.spoiled = True
    return {"y": x}

def victim(x):
    return {"y": x + hasattr(sys, "spoiled")}
"""


def hooked(name, hook=None, **more):
    return {
        "name": name,
        "shader": {"file": "copy.comp", "threads": [8]},
        "inputs": {"x": {"shape": [8], "fill": "arange"}},
        "outputs": {"y": {"shape": [8]}},
        "reference": f"hooks.py:{hook or name}",
    } | more


def straying(name):
    """Right, but it reads past the end of x and drops the value: a warning."""
    case = hooked(name, "right")
    case["shader"]["defines"] = {"STRAY": "1"}
    return case


def addition(name, **more):
    return {"name": name, "op": "add", "inputs": {"a": {"data": [1, 2]}, "b": {"data": [3, 4]}}} | more


def wrong_addition(name, **more):
    return addition(name, expect={"y": {"data": [4, 7]}}, **more)


class Project:
    hooked, straying, addition, wrong_addition = map(
        staticmethod, (hooked, straying, addition, wrong_addition)
    )

    def __init__(self, folder):
        self.folder = folder
        (folder / "copy.comp").write_text(COPY)
        (folder / "hooks.py").write_text(HOOKS)

    def write(self, *cases, name="cases.yaml"):
        (self.folder / name).write_text(json.dumps({"cases": cases}))
        return self.folder / name

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": self.folder}
        return subprocess.Popen([sys.executable, *arguments], **pipes | options)

    def python(self, *arguments, **options):
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, capture_output=True, text=True, cwd=self.folder, timeout=300, **options
        )

    def vkrun(self, *arguments, **options):
        return self.python("-m", "vkrun", *arguments, **options)

    def report(self, name="report.json"):
        return json.loads((self.folder / name).read_text())

    def statuses(self, name="report.json"):
        return {case["id"]: case["status"] for case in self.report(name)["cases"]}

    def pids(self, hook):
        """The workers that ran a hook, in order."""
        file = self.folder / f"{hook}.pids"
        return list(dict.fromkeys(map(int, file.read_text().split()))) if file.exists() else []


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
