from textwrap import dedent

import pytest
from typer.testing import CliRunner

from vkrun.cli.app import app
from vkrun.frontends.cases.load import load_cases
from vkrun.ir.errors import UsageError


@pytest.fixture
def load(tmp_path):
    """The cases of a file with this text or these bytes."""

    def load_text(text):
        path = tmp_path / "cases.yaml"
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        return load_cases([path])

    return load_text


@pytest.fixture
def refusal(load, tmp_path):
    """The message for a bad file, less its folder."""

    def refuse(text):
        with pytest.raises(UsageError) as caught:
            load(text)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return refuse


@pytest.fixture
def command():
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
