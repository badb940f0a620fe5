"""A store of each released format opens, whole, in this version.

stores/N.duckdb.gz is what `write` gave when format N was released. Never write one again: add the next.
"""

import gzip
import re
import shutil
from itertools import product
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
import typer.main

import forestql
import zoo
from forestql import Database, Forest, ForestQLError
from forestql_cli.app import app
from forestql_sql import relations

STORES = Path(__file__).parents[1] / "stores"
RELEASED = sorted(path.name.partition(".")[0] for path in STORES.glob("*.duckdb.gz"))
MODELS = ["pipeline", "hist three"]
RUN, OTHER_RUN = "pipeline doubles", "pipeline floats"
LATE = [0, 1] * 10

METHODS = {
    "average_contributions": lambda f: f.average_contributions("doubles"),
    "compare": lambda f: f.compare("hist three"),
    "compare_decisions": lambda f: f.compare_decisions("pipeline", "doubles", "id"),
    "compare_rows": lambda f: f.compare_rows(RUN, OTHER_RUN),
    "compare_runs": lambda f: f.compare_runs(RUN, OTHER_RUN),
    "dependence_surface": lambda f: f.dependence_surface("doubles", "stops", "carrier"),
    "drift": lambda f: f.drift(RUN, OTHER_RUN),
    "drift_within": lambda f: f.drift_within(RUN, "doubles", "id", period="gate", before=10, after=25),
    "drivers": lambda f: f.drivers(RUN, "doubles", "id", segment="carrier"),
    "explain": lambda f: f.explain("floats", "id", method="shap"),
    "feature_correlations": lambda f: f.feature_correlations("doubles"),
    "feature_dendrogram": lambda f: f.feature_dendrogram("doubles"),
    "features": lambda f: f.features(),
    "flips": lambda f: f.flips("doubles", "id"),
    "interaction_strength": lambda f: f.interaction_strength("doubles", pairs=2),
    "interactions": lambda f: f.interactions(),
    "label_histogram": lambda f: f.label_histogram("carrier"),
    "leaves": lambda f: f.leaves("doubles", "id"),
    "monotonicity": lambda f: f.monotonicity(rows="doubles"),
    "partial_dependence": lambda f: f.partial_dependence("doubles", ["stops", "gate"]),
    "performance": lambda f: f.performance("doubles", LATE, by="carrier"),
    "permutation_importance": lambda f: f.permutation_importance("doubles", LATE, repeats=2),
    "predict": lambda f: f.predict("doubles", "id"),
    "reasons": lambda f: f.reasons(RUN),
    "redundant_features": lambda f: f.redundant_features("doubles"),
    "row_clusters": lambda f: f.row_clusters("doubles", "id", n_clusters=2),
    "rules": lambda f: f.rules("doubles"),
    "shap_interactions": lambda f: f.shap_interactions("doubles", "id"),
    "similar_rows": lambda f: f.similar_rows("doubles", "id"),
    "split_stats": lambda f: f.split_stats(),
    "splits": lambda f: f.splits(),
    "stability": lambda f: f.stability("doubles", "floats"),
    "threshold_histogram": lambda f: f.threshold_histogram("load"),
    "threshold_histograms": lambda f: f.threshold_histograms(),
    "to_sql": lambda f: pd.DataFrame({"sql": [re.sub("[0-9a-f]{32}", "", f.to_sql("predict", "doubles", "id"))]}),
    "waterfall": lambda f: f.waterfall(RUN),
    "weak_segments": lambda f: f.weak_segments(zoo.trips(1000)[0], np.zeros(1000)),
}
READING_COMMANDS = {
    "clusters": "doubles --model pipeline --key id --count 2",
    "dependence": "doubles --model pipeline --feature stops",
    "explain": "doubles --model pipeline --key id",
    "features": "doubles --model pipeline",
    "importance": "late.csv --model pipeline --target late --repeats 2",
    "models": "",
    "predict": "doubles --model pipeline --key id",
    "splits": "--model pipeline",
    "sql": "'select feature, time_unit, s.* exclude (feature) from fql.features join fql.split_stats s "
    "using (model, feature)'",
    "thresholds": "load --model pipeline",
}
WRITING_COMMANDS = {
    "fit": "late.csv --target late --drop id --trees 3",
    "add": "booster.json --name booster",
    "remove": "pipeline",
}
DIFFER_BY_STORE = ["model_id", "model_id_before", "added_at", "library_version"]
UNKNOWN_TO_FORMAT_1 = ["allows_none", "unseen_before", "unseen_after", "unseen_change"]


def write(path):
    with forestql.connect(path) as db:
        rows = zoo.trips(20)[0].reset_index(names="id")
        db.connection.from_df(rows).create("doubles")
        db.connection.from_df(rows.astype(dict.fromkeys(zoo.NUMBERS, "float32"))).create("floats")
        for name in MODELS:
            forest = db.add(zoo.fitted(name).model, name)
            for table in ("doubles", "floats"):
                forest.explain(table, "id", into=f"{name} {table}")


def assert_same(found, expected):
    ignored = DIFFER_BY_STORE + UNKNOWN_TO_FORMAT_1 + (["is_unseen"] if "sentence" in found else [])
    zoo.assert_same_rows(*(frame.drop(columns=ignored, errors="ignore") for frame in (found, expected)))


def unpacked(version, folder):
    (path := folder / "store.duckdb").write_bytes(gzip.decompress((STORES / f"{version}.duckdb.gz").read_bytes()))
    return path


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    """The same models and results, written today."""
    write(path := tmp_path_factory.mktemp("formats") / "store.duckdb")
    with forestql.connect(path, read_only=True) as db:
        yield path, db, {name: ask(db["pipeline"]) for name, ask in METHODS.items()}


@pytest.fixture(params=RELEASED)
def old(request, new, tmp_path):
    if request.param in RELEASED:
        return unpacked(request.param, tmp_path)
    with duckdb.connect(path := Path(shutil.copy(new[0], tmp_path))) as plain:
        plain.execute("update fql.store set definitions = 'older'; delete from fql_private.stored_split_stats")
        for each in relations():
            if each.kind != "table":
                plain.execute(f"drop {each.kind} {each.name}")
    return path


def test_every_method_and_command_is_asked():
    def public(kind):
        return {name for name in dir(kind) if not name.startswith("_")}

    assert public(Forest) == {*METHODS, "annotate", "export", "report"}
    assert public(Database) == {"add", "close", "drop_result", "fit", "model", "models", "publish", "remove", "sql"}
    assert set(typer.main.get_command(app).commands) == {
        *READING_COMMANDS,
        *WRITING_COMMANDS,
        "demo",
        "export",
        "publish",
        "report",
    }


@pytest.mark.parametrize(
    ("old", "read_only"), [*product(RELEASED, [True, False]), ("other definitions", True)], indirect=["old"]
)
def test_an_earlier_store_answers_as_a_new_one_does(old, new, read_only):
    before = old.read_bytes()
    with forestql.connect(old, read_only=read_only) as db:
        for name, ask in METHODS.items():
            assert_same(ask(db.model("pipeline")), new[2][name])
        assert_same(db.models(), new[1].models())
        runs = db.sql("from fql.runs")
        assert len(runs) == 2 * len(MODELS)
        for run in runs.itertuples():
            stored = db.sql("from query_table(?)", [run.table_name])
            assert_same(db[run.model].explain(run.source, "id")[stored.columns], stored)
            assert_same(db.sql("from fql.explain(?, ?, 'id')", [run.model, run.source])[stored.columns], stored)
    assert (old.read_bytes() == before) == read_only


def test_commands_read_an_earlier_store_and_then_change_it(old, new, run):
    zoo.trips(20)[0].reset_index(names="id").assign(late=LATE).to_csv("late.csv", index=False)
    zoo.fitted("xgboost").model.save_model("booster.json")
    before = old.read_bytes()
    for command, options in READING_COMMANDS.items():
        for name, store in {"old": old, "new": new[0]}.items():
            run(f"{command} {store} {options} --out {name}_{command}.parquet")
        assert_same(pd.read_parquet(f"old_{command}.parquet"), pd.read_parquet(f"new_{command}.parquet"))
    run(f"export {old} package --model pipeline --dialect duckdb --table doubles --key id")
    assert old.read_bytes() == before
    for command, options in WRITING_COMMANDS.items():
        run(f"{command} {old} {options}")
    with forestql.connect(old, read_only=True) as db:
        assert list(db) == ["booster", "hist three", "late"]


def test_an_earlier_stores_results_outlive_its_models(old):
    with forestql.connect(old) as db:
        db["pipeline"].annotate(pd.DataFrame({"feature": "load", "title": ["Load factor"]}))
        db.remove("pipeline")
        reasons = db.sql("from fql.reasons(?) where feature = 'load'", [RUN])
        assert reasons[["reason", "version"]].drop_duplicates().values.tolist() == [["Load factor", 1]]
        db.drop_result(RUN)
        assert len(db.sql("from fql.runs")) == 2 * len(MODELS) - 1


def test_the_report_on_an_earlier_store_is_that_of_a_new_one(old, new, run, monkeypatch):
    monkeypatch.setattr("forestql.report.page._vega", lambda: "")  # Bundling Vega takes longer than the report.
    run(f"report {old} doubles --model pipeline --key id --out old.html")
    new[1]["pipeline"].report("new.html", "doubles", key="id")
    versions_and_dates = r"scikit-learn [\d.]+|\d{4}-\d\d-\d\d( \d\d:\d\d)?"
    found, expected = (
        re.sub(versions_and_dates, "", Path(name).read_text("utf-8")) for name in ("old.html", "new.html")
    )
    assert found.splitlines() == expected.splitlines()


@pytest.mark.parametrize("read_only", [True, False])
def test_an_earlier_store_is_published_as_a_current_one(old, new, read_only, tmp_path):
    with forestql.connect(old, read_only=read_only) as db:
        db.publish(tmp_path / "snapshot.duckdb", tables="doubles")
        db.publish(tmp_path / "lake")
    with duckdb.connect(tmp_path / "snapshot.duckdb", read_only=True) as plain:
        for query in ("from fql.models", "from fql.split_stats", "from fql.predict('pipeline', 'doubles', 'id')"):
            assert_same(plain.sql(query).df(), new[1].sql(query))
    assert_same(pd.read_parquet(tmp_path / "lake" / "models.parquet"), new[1].models())


def test_a_given_read_only_connection_is_left_as_it_was(old, new):
    state = "select current_setting('search_path'), list(database_name order by database_name) from duckdb_databases()"
    with duckdb.connect(old, read_only=True) as own:
        own.execute("create temp table mine as from doubles")
        before = own.sql(state).fetchall()
        with forestql.connect(own) as db:
            assert_same(db["pipeline"].predict("mine", "id"), new[2]["predict"])
            assert_same(db["pipeline"].reasons(RUN), new[2]["reasons"])
            query = "from fql.predict('pipeline', '{}', 'id')"
            assert_same(db._session.users_query(query.format("mine"), None), new[1].sql(query.format("doubles")))
            assert own.sql(state).fetchall()[0][0] == before[0][0]
        assert own.sql(state).fetchall() == before


def test_an_upgraded_store_has_exactly_the_relations_of_a_new_one(old, new):
    with duckdb.connect(old) as plain:
        plain.execute(
            """
            create macro fql_private.retired() as 1;
            create table fql_private.stored_retired (model varchar);
            create view fql.retired as select 1;
            comment on view fql.retired is 'Once ours. Grain: one row.';
            create view fql.mine as select 7 as seven
            """
        )
    inventory = """
        select schema_name, regexp_replace(table_name, '_[0-9a-f]{32}$', '') as table_name,
            column_index, column_name, data_type, is_nullable, comment from duckdb_columns()
        where schema_name like 'fql%'
        union all by name
        select schema_name, regexp_replace(function_name, '_[0-9a-f]{32}$', '') as table_name, comment
        from duckdb_functions()
        where schema_name like 'fql%' and function_name not like '(%'
        order by all
    """
    with forestql.connect(old) as db:
        assert db.sql("from fql.mine").seven.tolist() == [7]
        db.sql("drop view fql.mine")
        pd.testing.assert_frame_equal(db.sql(inventory), new[1].sql(inventory))


def test_a_failed_upgrade_changes_nothing(tmp_path):
    with duckdb.connect(path := unpacked(1, tmp_path)) as plain:
        plain.execute("alter table fql.runs add column note varchar")
    with pytest.raises(ForestQLError, match="note"):
        forestql.connect(path)
    with duckdb.connect(path) as plain:
        assert plain.sql("select format_version from fql.store").fetchall() == [(1,)]
        assert plain.sql("select count(*) from fql.explain('pipeline', 'doubles', 'id')").fetchall() == [(140,)]


@pytest.mark.parametrize("library", ["scikit-learn", "xgboost", "lightgbm"])
def test_format_1_gains_the_columns_that_it_lacked(tmp_path, library):
    with duckdb.connect(path := unpacked(1, tmp_path)) as plain:
        plain.execute("update fql.models set library = ?", [library])
    with forestql.connect(path, read_only=True) as db:
        features, models = db.sql("from fql.features order by model, position"), db.models()
        assert db.sql("from fql.runs").key.isna().all()
    assert features.value_type.tolist() == [*["number"] * 4, "text", "number"] * 2
    assert features.time_unit.isna().all()
    assert features.allows_none.all()
    assert set(models.absent_is_missing) == {library == "xgboost"}
    assert set(models.rounds_integer_arrays) == {library == "lightgbm"}
