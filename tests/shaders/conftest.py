import shutil
from pathlib import Path
from textwrap import dedent

import pytest

from vkrun.check.verdict.run import run_case
from vkrun.frontends.cases import neighbours
from vkrun.frontends.cases.load import load_cases

DATA = Path(__file__).parent / "data"
SCALE = """
    #version 450
    layout(local_size_x = 16) in;
    layout(constant_id = 0) const int OFFSET = 0;
    layout(binding = 0) readonly buffer Source { float x[]; };
    layout(binding = 1) writeonly buffer Target { float y[]; };
    layout(push_constant) uniform Push { uint count; float factor; };
    void main() {
        uint i = gl_GlobalInvocationID.x;
        if (i < count) y[i] = x[i] * factor + OFFSET;
    }
"""


class Project:
    """A user's folder of shaders and cases."""

    def __init__(self, folder, gpu):
        self.folder, self.gpu = folder, gpu

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"))
        return path

    def load(self, case):
        """`case` is the keys of one case, less its name."""
        return load_cases(
            [self.write("case.yaml", "cases:\n- name: case\n  " + dedent(case).replace("\n", "\n  "))]
        )

    def run(self, case):
        (loaded,) = self.load(case)
        return run_case(loaded, self.gpu)

    def check(self, case):
        for loaded in self.load(case):
            result = run_case(loaded, self.gpu)
            assert result.status == "pass", f"{loaded.id}: {result.message}"

    def scale(self, **changes):
        """A case that doubles three numbers, with some of its shader's keys changed."""
        keys = {"file": "scale.comp", "threads": "[3]", "push": "{count: 3, factor: 2}"} | changes
        shader = ", ".join(f"{key}: {value}" for key, value in keys.items() if value is not None)
        return f"""
            shader: {{{shader}}}
            inputs: {{x: {{data: [1, 2, 3]}}}}
            outputs: {{y: {{shape: [3]}}}}
            expect: {{y: {{data: [2, 4, 6]}}}}
        """


@pytest.fixture
def project(tmp_path_factory, gpu):
    """Always at one path, which a module holds, so that what tests have in common compiles once."""
    folder = tmp_path_factory.getbasetemp() / "project"
    shutil.rmtree(folder, ignore_errors=True)
    neighbours._imports_of.cache_clear()
    project = Project(shutil.copytree(DATA, folder), gpu)
    project.write("scale.comp", SCALE)
    return project
