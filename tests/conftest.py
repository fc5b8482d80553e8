import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import DATA, INSTANCES
from typer.testing import CliRunner

import fairopt
from fairopt import Limit, Problem, tuning
from fairopt.cli import app

# Workers inherit it. With a thread for each core in each of them, they only wait for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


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


@pytest.fixture
def hard(monkeypatch):
    """A problem with quick good answers and no quick proof, which reports progress at once."""
    monkeypatch.setattr(tuning, "PROGRESS_INTERVAL", 0)
    random = np.random.default_rng(0)
    costs = pd.DataFrame(random.integers(1, 1000, (200, 20))).add_prefix("c")
    frame = costs.assign(benefit=costs.mean(axis=1) + random.uniform(0, 50, 200))
    return Problem(frame, select={}, alpha=0, constraints=[Limit(sum=c, max=30_000) for c in costs])
