"""Installing models and macros in a database of the user's."""

import json
import shutil
import stat
import subprocess
import sys

import duckdb
import pytest

import deliveries
import forestql
from forestql import ForestQLError

db, original = deliveries.db, deliveries.original

THEIRS = """
    select schema_name, table_name, sql, comment from duckdb_tables() where schema_name not like 'fql%'
    union all select schema_name, view_name, sql, comment from duckdb_views() where view_name = 'why'
    union all select 'rows', count(*)::varchar, sum(hash(t))::varchar, null from customers as t
    union all select 'version', tags['storage_version'], null, null from duckdb_databases() where path is not null
    order by all
"""
SCORED = "create view scored as from fql.predict('late', 'customers', 'id')"
SCORES = "select prediction from scored order by row_key"
EVERYTHING = "select schema_name, table_name, estimated_size from duckdb_tables() order by all"


def ask(path, query):
    with duckdb.connect(path) as plain:
        return plain.execute(query).fetchall()


def models(path):
    return [name for (name,) in ask(path, "select model from fql.models order by model")]


def scores(seed):
    return pytest.approx(deliveries.model(seed).predict_proba(deliveries.trips(5).drop(columns="id"))[:, 1])


@pytest.fixture
def mine(tmp_path):
    """A database in the format that DuckDB 1.x creates by default."""
    with duckdb.connect() as plain:
        plain.execute(f"attach '{tmp_path / 'mine.duckdb'}' (storage_version 'v1.0.0'); use mine")
        plain.from_df(deliveries.trips(5)).create("customers")
        plain.execute("create view why as select 1 as mine; comment on table customers is 'Ours.'")
    return tmp_path / "mine.duckdb"


def test_views_follow_a_refresh_and_nothing_else_changes(db, mine):
    mine.chmod(0o664)
    before = ask(mine, THEIRS)
    db.publish(mine, install=True)
    assert ask(mine, THEIRS) == before
    assert [score for (score,) in ask(mine, f"{SCORED}; {SCORES}")] == scores(0)

    db.add(deliveries.model(1), "late", replace=True)
    db.add(deliveries.model(), "second")
    db.publish(mine, install=True)
    assert [score for (score,) in ask(mine, SCORES)] == scores(1)
    assert models(mine) == ["late", "second"]
    assert deliveries.own_objects(mine) == deliveries.own_objects(db.connection)
    assert stat.S_IMODE(mine.stat().st_mode) == 0o664
    assert {path.name for path in mine.parent.iterdir()} - {"store.duckdb.wal"} == {"store.duckdb", "mine.duckdb"}
    assert b"CONFIDENTIAL" not in mine.read_bytes()


@pytest.mark.parametrize("version", ["1.4", "1.5"])
def test_an_older_client_saves_and_reads_views(db, mine, need, version):
    need((folder := deliveries.CLIENTS / version).is_dir(), f"needs DuckDB {version}")
    code = (
        "import json, sys; sys.path.insert(0, sys.argv[1]); import duckdb\n"
        "print(json.dumps(duckdb.connect(sys.argv[2]).execute(sys.argv[3]).fetchall()))"
    )

    def client(query):
        child = subprocess.run([sys.executable, "-I", "-S", "-c", code, folder, mine, query], capture_output=True)
        assert not child.returncode, child.stderr.decode()
        return [value for (value,) in json.loads(child.stdout)]

    db.publish(mine, install=True)
    assert client(f"{SCORED}; create view reasons as from fql.explain('late', 'customers', 'id'); {SCORES}") == scores(
        0
    )
    db.add(deliveries.model(1), "late", replace=True)
    db.publish(mine, install=True)
    assert client("select sum(contribution) from reasons group by row_key order by row_key") == scores(1)
    # This file's format stores lambdas in their old syntax, which binds differently.
    assert client(";".join([*client("select example from fql.help"), "select 1"])) == [1]


def test_only_this_stores_models_are_replaced_or_removed(db, original, mine, tmp_path):
    db.publish(mine, install=True)
    with forestql.connect(mine) as theirs:
        theirs.add(deliveries.model(), "own")
        theirs.sql("insert into fql.annotations (model, feature, title) values ('own', 'stops', 'Theirs')")
    with forestql.connect(shutil.copy(original, tmp_path / "other.duckdb")) as other:
        other.add(deliveries.model(1), "late", replace=True)
        other.add(deliveries.model(1), "other")
        before = ask(mine, EVERYTHING)
        with pytest.raises(ForestQLError, match="its own model 'late'"):
            other.publish(mine, install=True)
        assert ask(mine, EVERYTHING) == before
        other.remove("late")
        other.sql(
            "insert into fql.annotations (model, feature, title) select model, 'stops', 'Other' from fql.versions"
        )
        other.publish(mine, install=True)
    assert models(mine) == ["late", "other", "own"]
    titles = "select model, title from fql.annotations order by model"
    assert ask(mine, titles) == [("other", "Other"), ("own", "Theirs")]
    current = "select model from fql.versions where retired_at is null order by model"
    assert ask(mine, current) == [("late",), ("other",), ("own",)]
    db.sql("insert into fql.annotations (model, feature, title) values ('late', 'stops', 'Ours')")
    db.publish(mine, install=True)
    db.remove("late")
    db.publish(mine, install=True)
    assert models(mine) == ["other", "own"]
    assert ask(mine, current) == [("other",), ("own",)]
    assert ask(mine, titles) == [("late", "Ours"), ("other", "Other"), ("own", "Theirs")]
    assert ask(mine, "select version from fql.versions where model = 'late' order by version") == [(1,), (2,)]


def test_named_tables_are_replaced_only_while_they_are_as_installed(db, mine):
    before = ask(mine, EVERYTHING)
    with pytest.raises(ForestQLError, match=r"'main\.why', which was not installed"):
        db.publish(mine, install=True, tables="why")
    assert ask(mine, EVERYTHING) == before
    ask(mine, "drop view why")
    db.publish(mine, install=True, tables=["why", "trips"])
    db["late"].explain(deliveries.trips(5), "id", into="why", replace=True)
    db.publish(mine, install=True, tables="why")
    assert ask(mine, "select table_name, n_rows from fql.runs") == [("why", 5)]
    assert ask(mine, "select (select count(*) from why), count(*) from trips") == [(15, 200)]
    ask(mine, "update trips set stops = -1 where id = 1")
    with pytest.raises(ForestQLError, match=r"'main\.trips', .* has changed since"):
        db.publish(mine, install=True, tables="trips")


def test_a_snapshot_with_saved_views_is_refreshed_by_installing(db, tmp_path):
    db.publish(target := tmp_path / "dashboard.duckdb")
    ask(target, f"create view customers as from (values (1, 900, 2)) as t (id, distance, stops); {SCORED}")
    db.add(deliveries.model(1), "late", replace=True)
    db.publish(target, install=True, tables="why")
    assert ask(target, "select model_id from scored") == [(db.models().model_id[0],)]


def test_unfit_targets_are_refused(db, mine, tmp_path):
    (tmp_path / "notes.duckdb").write_text("not a database")
    for name, why in [("absent", "no database at"), ("notes", "not a DuckDB file"), ("store", "the store itself")]:
        with pytest.raises(ForestQLError, match=why):
            db.publish(tmp_path / f"{name}.duckdb", install=True)
    assert not (tmp_path / "absent.duckdb").exists()
    with deliveries.dashboard(mine), pytest.raises(ForestQLError, match="is locked by"):
        db.publish(mine, install=True)
    ask(mine, "create schema fql; create view fql.splits as select 7")
    with pytest.raises(ForestQLError, match=r"it has 'fql\.splits'"):
        db.publish(mine, install=True)
    assert ask(mine, "from fql.splits") == [(7,)]


def test_a_killed_install_leaves_the_old_state(original, mine):
    before = ask(mine, EVERYTHING)
    code = (
        "import forestql, sys\n"
        "from forestql.publishing.receipts import Receipts\n"
        "Receipts.record = lambda *_: input('ready\\n')\n"
        "forestql.connect(sys.argv[1], read_only=True).publish(sys.argv[2], install=True, tables='trips')"
    )
    with deliveries.python(code, original, mine) as child:
        assert child.stdout.readline() == "ready\n"
    assert ask(mine, EVERYTHING) == before
    assert deliveries.cli("publish", original, mine, "--install").returncode == 0
    assert models(mine) == ["late"]
