"""Publishing to a snapshot and to a folder."""

import gzip
import json
import os
import shutil
import stat
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

import deliveries
import forestql
import zoo
from forestql import ForestQLError

TARGETS = ["dashboard.duckdb", "lake"]


db, original = deliveries.db, deliveries.original


def files(folder):
    """All but the store's, whose lock would go if they were read."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "store" not in path.name}


def test_a_snapshot_is_a_store_without_the_users_other_tables(db, tmp_path):
    db.publish(target := tmp_path / "dashboard.duckdb", tables="trips")
    assert b"CONFIDENTIAL" not in target.read_bytes()
    with forestql.connect(target, read_only=True) as snapshot:
        for name in {*deliveries.RELATIONS, "why", "trips"} - {"fql.store"}:
            zoo.assert_same_rows(snapshot.sql(f"from {name} order by all"), db.sql(f"from {name} order by all"))
        zoo.assert_same_rows(snapshot.sql("from fql.explain('late', 'trips', 'id')"), db.sql("from why"))
        described = "select column_name, data_type, comment from duckdb_columns() where table_name = 'why'"
        assert snapshot.sql(described).equals(db.sql(described))
        assert set(snapshot.sql("show tables").name) == {"why", "trips"}
        version = snapshot.sql("select tags['storage_version'] from duckdb_databases() where path is not null")
        assert version.iloc[0, 0] == "v1.4.0+"
    assert {path.name for path in tmp_path.iterdir()} - {"store.duckdb.wal"} == {"store.duckdb", "dashboard.duckdb"}


@pytest.mark.parametrize("read_only", [True, False])
def test_a_snapshot_is_replaced_under_its_reader(db, tmp_path, read_only):
    db.publish(target := tmp_path / "dashboard.duckdb", tables="trips")
    target.chmod(0o640)
    with deliveries.dashboard(target, read_only) as (_, ask):
        db["late"].explain(deliveries.trips(5), "id", into="why", replace=True)
        db.publish(target)
        assert ask("select count(*) from why") == "600"
        with duckdb.connect(target, read_only=True) as new:
            assert new.sql("select count(*) from why").fetchall() == [(15,)]
            assert new.sql("show tables").fetchall() == [("why",)]
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_snapshot_is_replaced_under_a_reader_in_this_program(db, tmp_path):
    db.publish(target := tmp_path / "dashboard.duckdb")
    with duckdb.connect(target, read_only=True) as old:
        db["late"].explain(deliveries.trips(5), "id", into="why", replace=True)
        db.publish(target)
        assert old.sql("select count(*) from why").fetchall() == [(600,)]
    with duckdb.connect(target, read_only=True) as new:
        assert new.sql("select count(*) from why").fetchall() == [(15,)]


def test_only_a_snapshot_is_replaced(db, original, tmp_path):
    shutil.copy(original, tmp_path / "colleague.duckdb")
    (tmp_path / "notes.duckdb").write_text("not a database")
    duckdb.connect(tmp_path / "plain.duckdb").close()
    before = files(tmp_path)
    for name, why in [
        ("colleague", "not a snapshot"),
        ("plain", "not a snapshot"),
        ("notes", "not a DuckDB file"),
        ("store", "the store itself"),
        ("fql", "cannot be named"),
    ]:
        with pytest.raises(ForestQLError, match=why):
            db.publish(tmp_path / f"{name}.duckdb")
    with (
        deliveries.dashboard(tmp_path / "colleague.duckdb", False),
        pytest.raises(ForestQLError, match="not a snapshot"),
    ):
        db.publish(tmp_path / "colleague.duckdb")
    assert files(tmp_path) == before


def test_work_saved_in_a_snapshot_is_not_destroyed(db, tmp_path):
    db.publish(target := tmp_path / "dashboard.duckdb")
    forestql.connect(target).close()
    db.publish(target)  # Opening it to write adds nothing.
    with forestql.connect(target) as snapshot:
        snapshot.sql("create view mine as select 1; create macro twice(x) as 2 * x")
        snapshot.add(deliveries.model(1), "late", replace=True)
        with pytest.raises(ForestQLError, match=r"\.wal holds changes"):
            db.publish(target)
    with pytest.raises(ForestQLError, match=r"gained 'main\.mine', 'main\.twice', 'model late'"):
        db.publish(target)


def test_a_snapshot_has_the_history_and_is_not_emptied_of_it(db, tmp_path):
    db["late"].annotate(pd.DataFrame({"feature": ["distance"], "title": ["Trip length"], "unit": ["km"]}))
    db["late"].explain(deliveries.trips(5).assign(month=3), "id", into="why", period="month", replace=True)
    db.remove("late")
    db.publish(target := tmp_path / "dashboard.duckdb")
    with pytest.raises(ForestQLError, match="has the result 'why', which a snapshot without results would lose"):
        db.publish(target, results=False)
    with forestql.connect(target, read_only=True) as snapshot:
        reasons = snapshot.sql("from fql.reasons('why') where feature = 'distance'")
    assert set(zip(reasons.reason, reasons.period, reasons.version, strict=True)) == {("Trip length", 3, 1)}
    assert "main.why" not in set(db.publish(tmp_path / "models.duckdb", results=False).published)


def test_a_folder_gets_a_file_for_each_table(db, tmp_path):
    published = db.publish(lake := tmp_path / "lake")
    names = {name.removeprefix("fql.") + ".parquet": name for name in [*deliveries.PUBLIC, "why"]}
    assert {path.name for path in lake.iterdir()} == {*names, "_forestql.json"}
    for file, name in names.items():
        zoo.assert_same_rows(db.sql(f"from '{lake / file}' order by all"), db.sql(f"from {name} order by all"))
    assert dict(published[["published", "n_lines"]].to_numpy()) == {
        file: pq.read_metadata(lake / file).num_rows for file in names
    }
    manifest = json.loads((lake / "_forestql.json").read_text())
    assert manifest["complete"]
    assert "moved the score" in manifest["files"]["why.parquet"]["columns"]["contribution"]


def test_a_folder_keeps_what_is_not_ours(db, tmp_path):
    db.publish(lake := tmp_path / "lake", tables=["TRIPS"])
    (lake / "salaries.parquet").write_text("theirs")
    db.sql("drop table why")
    db.publish(lake)
    assert not {"trips.parquet", "why.parquet"} & {path.name for path in lake.iterdir()}
    assert pq.read_table(lake / "runs.parquet").num_rows == 0
    with pytest.raises(ForestQLError, match=r"'salaries\.parquet', which forestql did not publish"):
        db.publish(lake, tables="salaries")
    assert (lake / "salaries.parquet").read_text() == "theirs"


def test_names_stay_inside_the_folder_and_sums_stay_exact(db, tmp_path):
    db.sql("""create view "../it's" as select sum(9007199254740993) as total, ~0::uhugeint as hash""")
    db.publish(tmp_path / "lake", tables="../it's")
    found = pq.read_table(tmp_path / "lake" / "%2E%2E%2Fit%27s.parquet").to_pylist()
    assert found == [{"total": 9007199254740993, "hash": str(2**128 - 1)}]


@pytest.mark.parametrize("target", TARGETS)
def test_a_table_that_took_a_results_name_stays_private(db, tmp_path, target):
    db.sql("create or replace table why as from salaries")
    assert not db.publish(tmp_path / target).published.str.contains("why").any()


@pytest.mark.parametrize("target", TARGETS)
def test_a_failed_publish_changes_nothing(db, tmp_path, target):
    db.publish(tmp_path / target)
    before = files(tmp_path)
    db.remove("late")
    db.sql("create view broken as select name::int as number from salaries")
    with pytest.raises(ForestQLError, match="Could not convert"):
        db.publish(tmp_path / target, tables="broken")
    assert files(tmp_path) == before
    assert len(db.sql("show databases")) == 1


@pytest.mark.parametrize("target", TARGETS)
def test_a_killed_publish_leaves_the_previous_one(db, tmp_path, target):
    db.publish(tmp_path / target)
    before = files(tmp_path)
    code = (
        "import forestql, sys; db = forestql.connect()\n"
        "db.sql('create view slow as select bit_xor(hash(range)) from range(10000000000000)')\n"
        "db.publish(sys.argv[1], tables='slow')"
    )
    with deliveries.python(code, tmp_path / target):
        deliveries.wait_until(lambda: any(files for path, _, files in os.walk(tmp_path) if path.endswith("work")))
        with pytest.raises(ForestQLError, match="Another publish"):
            db.publish(tmp_path / target)
    assert before.items() <= files(tmp_path).items()
    db.publish(tmp_path / target)
    assert files(tmp_path).keys() == before.keys()


@pytest.mark.parametrize(
    ("target", "options", "why"),
    [
        ("lake", {"tables": ["trip"]}, "no table or view 'trip'. It has: .*'trips'"),
        ("lake", {"schema": "bi"}, "only for PostgreSQL"),
        ("lake", {"tables": "nodes"}, "fql.nodes and main.nodes would be published under one name"),
        ("why.csv", {}, "is not a folder"),
        ("nowhere/x.duckdb", {}, "no folder nowhere"),
        ("", {}, "Cannot publish"),
        ("mysql://ann:hunter2@127.0.0.1/db", {}, "Cannot publish"),
        ("postgresql+psycopg://ann:hunter2@127.0.0.1/db", {}, "Cannot publish"),
        ("jdbc:postgresql://127.0.0.1/db?password=hunter2", {}, "Cannot publish"),
        ("host=127.0.0.1 password=hunter2", {}, "Cannot publish"),
    ],
)
def test_bad_requests_are_refused(db, tmp_path, monkeypatch, target, options, why):
    monkeypatch.chdir(tmp_path)
    db.sql("create table nodes (a int)")
    with pytest.raises(ForestQLError, match=why) as caught:
        db.publish(target, **options)
    assert "hunter2" not in str(caught.value)
    assert {path.name for path in tmp_path.iterdir()} <= {"store.duckdb", "store.duckdb.wal"}


@pytest.mark.parametrize("read_only", [True, False])
def test_a_store_of_format_1_is_published_as_a_current_one(tmp_path, read_only):
    packed = Path(__file__).parents[1] / "stores" / "1.duckdb.gz"
    (store := tmp_path / "store.duckdb").write_bytes(gzip.decompress(packed.read_bytes()))
    with forestql.connect(store, read_only=read_only) as old:
        old.publish(tmp_path / "dashboard.duckdb", tables="doubles")
        old.publish(tmp_path / "lake", tables="path_labels")
        with duckdb.connect(tmp_path / "dashboard.duckdb", read_only=True) as snapshot:
            for query in ["from fql.label_histograms", "from fql.predict('pipeline', 'doubles', 'id')"]:
                zoo.assert_same_rows(snapshot.sql(f"{query} order by all").df(), old.sql(f"{query} order by all"))
        shown = old.sql("select model, feature, label from fql.label_histograms where label is not null")
    labels = pq.read_table(tmp_path / "lake" / "labels.parquet", columns=list(shown)).to_pandas()
    assert set(labels.itertuples(index=False)) == set(shown.itertuples(index=False))
    assert "value_type" in pq.read_schema(tmp_path / "lake" / "features.parquet").names
