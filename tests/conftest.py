import os
import shlex
import shutil
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, settings

import forestql
from forestql_cli.app import main

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=20,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

# The models are tiny and the tests run side by side, so the libraries' threads would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

DATA = Path(__file__).parents[2] / "shared" / "data"
lasting = cache(forestql.connect)


@pytest.fixture(scope="session")
def need():
    """Skip a test for lack of something outside the project. In CI, nothing may be lacking."""

    def need(present, reason):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return need


@pytest.fixture(scope="session")
def data(need):
    """The folder of public data sets."""
    need(DATA.is_dir(), "needs the data sets in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """The path of a store with no models. Opening a copy of it takes a third of the time of creating a store."""
    path = tmp_path_factory.mktemp("empty") / "empty.duckdb"
    forestql.connect(path).close()
    return path


@pytest.fixture
def db(empty_store):
    """A new, empty store. It is not in tmp_path, because some tests check which files appear there."""
    with TemporaryDirectory() as folder, forestql.connect(shutil.copy(empty_store, folder)) as db:
        yield db


@pytest.fixture
def one_db():
    """One store, emptied after each test, since opening one takes longer than many tests do."""
    yield (db := lasting())
    db.remove("model")
    db.connection.unregister("given")
    db.sql("drop table if exists given")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder. Returns what it printed, or its error if it must fail."""
    monkeypatch.chdir(tmp_path)

    def run(line, fails=False):
        monkeypatch.setattr(sys, "argv", ["forestql", *(shlex.split(line) if isinstance(line, str) else line)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert bool(stop.value.code) == fails, printed.err
        return printed.err if fails else printed.out

    return run
