"""A store's contents, its version, and what failures leave of it."""

import os
import signal
import subprocess
import sys
import time

import duckdb
import pandas as pd
import pytest

import forestql
import zoo
from forestql import ForestQLError
from forestql.checks import limits
from forestql_sql import relations

MODEL, ROWS, _ = zoo.fitted("pipeline")


@pytest.fixture
def path(tmp_path):
    with forestql.connect(tmp_path / "store.duckdb") as db:
        db.add(MODEL, "first").explain(ROWS, into="why")
    return tmp_path / "store.duckdb"


def contents(path):
    """A count and a digest of each table but fql.store, whose id changes, and fql.versions, which forgets nothing."""
    with duckdb.connect(path) as plain:
        tables = plain.sql(
            "select schema_name || '.' || table_name from duckdb_tables() where table_name not in ('store', 'versions')"
        )
        return {
            name: plain.sql(f"select count(*), sum(hash(t)) from {name} as t").fetchall()
            for (name,) in tables.fetchall()
        }


def test_models_are_listed_replaced_and_removed(path):
    before = contents(path)
    with forestql.connect(path) as db:
        second = db.add(zoo.fitted("forest").model, "second")
        with pytest.raises(ForestQLError, match="'second' already"):
            db.add(MODEL, "second")
        second = db.add(MODEL, "second", replace=True)
        explained = (each.explain(ROWS).drop(columns=["model", "model_id"]) for each in (second, db["first"]))
        pd.testing.assert_frame_equal(*explained)
        assert list(db) == db.models().model.tolist() == ["first", "second"]
        with pytest.raises(ForestQLError, match="Say which model"):
            db.model()
        db.remove("second")
        with pytest.raises(ForestQLError, match=r"no model 'second'\. The store has: 'first'"):
            second.split_stats()
    assert contents(path) == before


def test_a_failed_replace_keeps_the_old_model(path):
    class Wrong(type(MODEL[-1])):
        def predict_proba(self, rows):
            return 1 - super().predict_proba(rows)

    before = contents(path)
    with forestql.connect(path) as db, pytest.raises(ForestQLError, match="predict differently"):
        db.add(zoo.forest(Wrong).fit(*zoo.fitted("forest")[1:]), "first", replace=True)
    assert contents(path) == before


def test_into_replaces_only_its_own_tables(path):
    with forestql.connect(path) as db:
        db["first"].predict(ROWS, into="WHY", replace=True)
        assert db.sql("select table_name, kind from fql.runs").values.tolist() == [["WHY", "predict"]]
        db.sql("drop table why; create table why as select 1 as mine; create view seen as select 1")
        for name in ("why", "seen"):
            with pytest.raises(ForestQLError, match="that forestql did not make"):
                db["first"].explain(ROWS, into=name)
        assert db.sql("from why").mine.tolist() == [1]


def test_read_only_reads_and_refuses_to_write(path):
    with forestql.connect(path, read_only=True) as db:
        assert len(db["first"].predict(ROWS)) == len(ROWS)
        for write in (lambda: db.add(MODEL), lambda: db.remove("first"), lambda: db["first"].explain(ROWS, into="x")):
            with pytest.raises(ForestQLError, match="read-only"):
                write()


def test_an_open_connection_is_left_as_it_was():
    connection = duckdb.connect()
    with forestql.connect(connection) as db:
        connection.execute("begin; create temp table mine as from ROWS")
        assert len(db.add(MODEL).predict("mine")) == len(ROWS)
    connection.execute("rollback")
    assert connection.sql("select model from fql.models").fetchall() == [("model",)]
    assert not connection.sql("from duckdb_tables() where table_name = 'mine'").fetchall()


@pytest.mark.parametrize("read_only", [True, False])
def test_a_newer_format_is_refused(path, read_only):
    with duckdb.connect(path) as plain:
        plain.execute("update fql.store set format_version = format_version + 1")
    with pytest.raises(ForestQLError, match=r"format version 3.*Upgrade forestql"):
        forestql.connect(path, read_only=read_only)


def test_opening_to_write_renews_views_macros_and_summaries(path):
    with duckdb.connect(path) as plain:
        stats = plain.sql("from fql.split_stats").df()
        plain.execute("drop view fql.split_stats; drop macro table fql.predict")
        plain.execute("delete from fql_private.stored_split_stats; update fql.store set definitions = 'older'")
    with forestql.connect(path) as db:
        pd.testing.assert_frame_equal(db.sql("from fql.split_stats"), stats)
        db.connection.register("given", ROWS.reset_index())
        assert len(db.sql("from fql.predict('first', 'given', 'index')")) == len(ROWS)


@pytest.mark.parametrize(
    "damage",
    [
        "update fql.nodes set left_node = 99999 where node = 0",
        "update fql.nodes set right_node = 0 where node = 0",
        "update fql.nodes set right_node = left_node",
        "update fql.nodes set feature_position = 6 where node = 0",
        "update fql.nodes set boundary = null",
        "delete from fql.nodes where tree = 3 and is_leaf",
        "delete from fql.node_values where node = 1",
        "update fql.trees set output = 'none' where tree = 1",
        "delete from fql_private.label_sets",
    ],
)
def test_edited_tables_are_validated_before_a_kernel_walks_them(path, damage):
    with duckdb.connect(path) as plain:
        plain.execute(damage)
    with forestql.connect(path, read_only=True) as db, pytest.raises(ForestQLError, match="damaged"):
        db["first"].explain(ROWS)


def test_public_relations_are_plain_and_described(db):
    columns = db.sql("from duckdb_columns() where schema_name = 'fql'")
    assert set(columns.data_type) <= {"VARCHAR", "INTEGER", "BIGINT", "DOUBLE", "BOOLEAN", "TIMESTAMP"}
    assert columns[columns.comment.isna()].column_name.tolist() == []
    described = db.sql("""
        select table_name as name, table_comment as comment from information_schema.tables where table_schema = 'fql'
        union select function_name, comment from duckdb_functions() where schema_name = 'fql'
    """).dropna()
    assert {f"fql.{name}" for name in described.name} == {each.name for each in relations() if each.is_public}


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("shap_interactions", {}),
        ("partial_dependence", {"exact": True, "ice": True}),
        ("dependence_surface", {"feature": "load", "other_feature": "stops"}),
        ("permutation_importance", {"target": [0, 1] * 10}),
        ("feature_correlations", {}),
        ("feature_dendrogram", {}),
        ("redundant_features", {}),
        ("interaction_strength", {}),
        ("row_clusters", {}),
        ("row_clusters", {"members": True}),
    ],
)
def test_results_with_no_macro_are_described_too(one_db, method, options):
    getattr(one_db.add(MODEL), method)(ROWS[:20], into="result", replace=True, **options)
    comments = one_db.sql("select comment from duckdb_columns() where table_name = 'result'").comment
    assert comments.notna().tolist() == [True] * max(2, len(comments))


@pytest.mark.parametrize("what", ["nodes", "levels in a tree", "features", "outputs", "labels in a column"])
def test_a_model_past_a_limit_is_refused(db, monkeypatch, what):
    monkeypatch.setitem(limits.LIMITS, what, 0)
    with pytest.raises(ForestQLError, match=f"{what} is past forestql's limit"):
        db.add(MODEL)


# Each write in turn, stopping inside its transaction when the last table has been touched.
INTERRUPTED = """
import os, sys, time
import forestql, joblib
from forestql.duck.session import Session

path, work, model = sys.argv[1], sys.argv[2], joblib.load(sys.argv[3])
db = forestql.connect(path)
run = Session.run

def stalling(self, sql, *values):
    if sql == "commit":
        print("ready", flush=True)
        time.sleep(60)
    return run(self, sql, *values)

Session.run = stalling
with db:
    exec(work)
"""
WRITES = {
    "add": "db.add(model[0], 'second')",
    "replace": "db.add(model[0], 'first', replace=True)",
    "remove": "db.remove('first')",
    "drop result": "db.drop_result('why')",
    "into": "db['first'].explain(model[1].sample(40_000, replace=True, ignore_index=True), into='why', replace=True)",
}


@pytest.fixture
def command(path, tmp_path):
    pd.to_pickle((MODEL, ROWS), tmp_path / "model.pkl")
    return lambda script, write: [sys.executable, "-c", script, path, WRITES.get(write, write), tmp_path / "model.pkl"]


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_a_stopped_write_leaves_the_old_state(path, command, write, stop):
    before = contents(path)
    with subprocess.Popen(command(INTERRUPTED, write), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdout.readline() == b"ready\n"
        time.sleep(0.05)
        os.kill(child.pid, stop)
    assert child.returncode == -stop
    assert contents(path) == before


def test_ctrl_c_during_a_query_is_a_keyboard_interrupt(command):
    work = "print('ready', flush=True); db.sql('select sum(hash(range)) from range(5_000_000_000)')"
    with subprocess.Popen(command(INTERRUPTED, work), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdout.readline() == b"ready\n"
        time.sleep(0.3)
        child.send_signal(signal.SIGINT)
    assert child.returncode == -signal.SIGINT


FULL_DISK = """
import resource, sys
import forestql, joblib

path, work, model = sys.argv[1], sys.argv[2], joblib.load(sys.argv[3])
db = forestql.connect(path)
db.sql("checkpoint")
db["first"].explain(model[1])
forestql.connect().add(model[0])
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
try:
    exec(work)
except forestql.ForestQLError as error:
    print(error)
"""


@pytest.mark.parametrize("write", WRITES)
def test_a_full_disk_gives_an_error_and_leaves_the_old_state(path, command, write):
    """A limit on the size of files fails writes as a full disk does. Kernels are compiled before it is set."""
    before = contents(path)
    child = subprocess.run(command(FULL_DISK, write), capture_output=True, text=True, check=False)
    assert "File too large" in child.stdout, child.stderr
    assert contents(path) == before
