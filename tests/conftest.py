from pathlib import Path

import pytest
from support import DATA, INSTANCES
from typer.testing import CliRunner

import fairopt
from fairopt.cli import app


@pytest.fixture
def talk():
    return fairopt.load(INSTANCES / "talk.yaml")


@pytest.fixture
def data():
    """The folder of public data, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the public data is not here")
    return DATA


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in an empty folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, code=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return command


@pytest.fixture
def write(tmp_path):
    def file(name, content, encoding="utf-8"):
        path = Path(tmp_path, name)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return file
