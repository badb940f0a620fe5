"""What the tests of opening and publishing share: a store, other processes, and a throwaway PostgreSQL."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import forestql
from forestql_sql import relations

ON_REQUEST = ["fql.path_labels", "fql.split_labels"]
RELATIONS = [each.name for each in relations() if each.is_public and each.kind in {"table", "view"}]
PUBLIC = [name for name in RELATIONS if name not in [*ON_REQUEST, "fql.help"]]
CLIENTS = Path(os.environ.get("FORESTQL_CLIENTS", Path(__file__).parents[2] / ".venv-clients"))
PASSWORD = "s3cret/p@ss"
ENCODED = "s3cret%2Fp%40ss"


def trips(n=200, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame({"id": np.arange(n) + 1, "distance": random.gamma(2, 400, n), "stops": random.poisson(2, n)})


@cache
def model(seed=0):
    rows = trips(seed=seed).drop(columns="id")
    late = rows.distance + 200 * rows.stops > 1100
    return RandomForestClassifier(4, max_depth=4, random_state=seed).fit(rows, late)


def fill(db, seed=0):
    """A model, a stored result, and two tables of the user's."""
    db.connection.from_df(trips()).create("trips")
    db.sql("create table salaries as select 'CONFIDENTIAL' || range as name from range(3)")
    db.add(model(seed), "late").explain("trips", "id", into="why")
    return db


def store(path, seed=0):
    with forestql.connect(path) as db:
        fill(db, seed)
    return path


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The path of a filled store, which tests copy."""
    return store(tmp_path_factory.mktemp("publishing") / "store.duckdb")


@pytest.fixture
def db(original, tmp_path):
    """A copy of that store, open for writing."""
    with forestql.connect(shutil.copy(original, tmp_path / "store.duckdb")) as db:
        yield db


def own_objects(database):
    """The names of the tables and macros that belong to single models, in a connection or a file."""
    with duckdb.connect(database) if isinstance(database, Path) else database.cursor() as connection:
        rows = connection.execute(
            "from (select table_name as name from duckdb_tables() "
            "union all select function_name from duckdb_functions()) "
            "where regexp_matches(name, '_[0-9a-f]{32}$') order by name"
        )
        return [name for (name,) in rows.fetchall()]


def cli(*words):
    return subprocess.run([sys.executable, "-m", "forestql_cli", *map(str, words)], capture_output=True, text=True)


@contextmanager
def python(code, *arguments):
    """Another process, which is killed at the end."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-u", "-c", code, *map(str, arguments)], text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def dashboard(path, read_only=True):
    """Another process that holds a file open. Gives its id, and a function that asks it for one value."""
    code = (
        f"import duckdb, sys; held = duckdb.connect(sys.argv[1], read_only={read_only})\n"
        "for query in sys.stdin: print(held.execute(query).fetchall()[0][0])"
    )
    with python(code, path) as process:

        def ask(query):
            print(query, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        assert ask("select 1") == "1"
        yield process.pid, ask


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


def postgres_programs():
    """Their folder, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).parent


@contextmanager
def postgres(options=""):
    """A new server on loopback. Gives its superuser's URL, without a database."""
    programs = postgres_programs()
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder, socket.socket() as free:

        def run(program, *words):
            command = [programs / program, "-D", "data", *words]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)
        run("initdb", "-U", "admin", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--locale=C", "-N")
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' {options}")
        try:
            yield f"postgresql://admin:{ENCODED}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
