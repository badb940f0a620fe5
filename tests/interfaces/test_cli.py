"""The command line, from a model or data file to its answers."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from io import StringIO
from pathlib import Path

import duckdb
import joblib
import pandas as pd
import pytest
import skops.io
import xgboost

import forestql
import zoo

MODEL, ROWS, LATE = zoo.fitted("pipeline")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    ROWS.assign(id=range(len(ROWS)), late=LATE).to_csv(folder / "trips.csv", index=False)
    with forestql.connect(folder / "store.duckdb") as db:
        db.add(MODEL, "late")
    return folder


@pytest.fixture
def store(run, files):
    """store.duckdb and trips.csv, in the folder where commands run."""
    shutil.copytree(files, ".", dirs_exist_ok=True)


def table(text):
    return pd.read_csv(StringIO(text), dtype={"output": str, "value_text": str}, float_precision="round_trip")


def test_results_equal_pythons(run, files, db):
    shutil.copy(files / "trips.csv", ".")
    skops.io.dump(MODEL, "late.skops")
    assert "late" in run("add store.duckdb late.skops")
    forest = db.add(MODEL, "late")
    stored_id = table(run("sql store.duckdb 'select model_id from fql.models' --format csv")).model_id[0]
    for line, expected in {
        "explain store.duckdb trips.csv --key id": forest.explain(ROWS),
        "explain store.duckdb trips.csv --wide --model late": forest.explain(ROWS, wide=True),
        "explain store.duckdb trips.csv --by gate": forest.average_contributions(ROWS, by="gate"),
        "predict store.duckdb trips.csv --keep load": forest.predict(ROWS, keep="load"),
        "splits store.duckdb": forest.split_stats(),
        "thresholds store.duckdb distance --bins 4": forest.threshold_histogram("distance", 4).astype(
            {"low_text": float, "high_text": float}  # As pandas reads them back.
        ),
        "sql store.duckdb 'from fql.label_histograms'": db.sql("from fql.label_histograms").astype({"label": object}),
    }.items():
        same_id = {"model_id": stored_id} if "model_id" in expected else {}  # Each add gives a model a new id.
        zoo.assert_same_rows(table(run(line + " --format csv")), expected.assign(**same_id))


def test_paths_may_start_at_the_home_folder(run, store, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    skops.io.dump(zoo.fitted("tree").model, "tree.skops")
    run("add ~/store.duckdb ~/tree.skops")
    assert list(table(run("models ~/store.duckdb --format csv")).model) == ["late", "tree"]


def test_into_and_out(run, store):
    run("explain store.duckdb trips.csv --key id --into why")
    assert json.loads(run("sql store.duckdb 'select count(*) as n from why' --format json")) == [{"n": 7 * len(ROWS)}]
    for name, read in (("a.csv", pd.read_csv), ("a.json", pd.read_json), ("a.parquet", pd.read_parquet)):
        assert run(f"predict store.duckdb trips.csv --out {name}") == ""
        assert read(name).prediction.tolist() == pytest.approx(MODEL.predict_proba(ROWS)[:, 1])


def test_a_wide_integer_is_written_whole(run, store):
    run("sql store.duckdb 'select sum(9007199254740993) as total' --out total.parquet")
    assert int(pd.read_parquet("total.parquet").total[0]) == 2**53 + 1


def test_fit_reports_its_out_of_bag_score_and_is_seeded(run, store):
    lines = [
        json.loads(run(f"fit {name}.duckdb trips.csv --target late --drop id --trees 20 --format json"))
        for name in "ab"
    ]
    assert lines[0] == lines[1]
    assert lines[0][0]["oob_score"] > 0.75
    assert "--replace" in run("fit a.duckdb trips.csv --target late", fails=True)
    run("remove a.duckdb late")
    assert json.loads(run("models a.duckdb --format json")) == []


def test_thresholds_are_drawn_as_bars(run, store):
    assert len(re.findall(r"\d to \d.*\n", drawn := run("thresholds store.duckdb distance --bins 6"))) == 6
    assert "█" * 22 in drawn
    assert re.search(r"EV [^\n]*█{15}", run("thresholds store.duckdb carrier"))


def test_a_pickle_needs_trust_and_a_failure_leaves_no_store(run):
    joblib.dump(MODEL, "late.joblib")
    assert "--trust-pickle" in run("add new.duckdb late.joblib", fails=True)
    assert not Path("new.duckdb").exists()
    assert "RandomForestClassifier" in run("add new.duckdb late.joblib --trust-pickle")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("models stor.duckdb", "no store at stor.duckdb"),
        ("sql stor.duckdb 'create table t as select 1'", "no store at stor.duckdb"),
        ("explain stor.duckdb trips.csv --into why", "no store at stor.duckdb"),
        ("models trips.csv", "not a DuckDB file"),
        ("splits store.duckdb --model early", "no model 'early'"),
        ("splits store.duckdb distanse", "no feature 'distanse'"),
        ("explain store.duckdb trip.csv", "no table, view or file 'trip.csv'"),
        ("explain store.duckdb trips.csv --key stops", "more than once"),
        ("explain store.duckdb trips.csv --decimal ,", "must hold numbers"),
        ("fit store.duckdb trips.csv --target early", "no column 'early'"),
        ("sql store.duckdb 'selec 1'", "syntax error"),
    ],
)
def test_an_error_names_its_cause_and_changes_nothing(run, store, line, message):
    before = sorted(Path().iterdir())
    assert message in run(line, fails=True)
    assert sorted(Path().iterdir()) == before


def test_another_duckdb_file_is_not_made_a_store(run):
    duckdb.connect("sales.duckdb").close()
    before = Path("sales.duckdb").read_bytes()
    assert "not a forestql store" in run("remove sales.duckdb late", fails=True)
    assert Path("sales.duckdb").read_bytes() == before


def test_text_stays_text_in_terminals_and_spreadsheets(run, store):
    query = "sql store.duckdb \"select '=1+1' as a, '[red]x' || chr(27) || '[2J' as b, -1.5 as c, '-2' as d\""
    assert run(query + " --format csv").splitlines()[1] == "'=1+1,[red]x\x1b[2J,-1.5,-2"
    assert r"[red]x\x1b[2J" in run(query)


@pytest.mark.parametrize(
    "line",
    [
        "--help",
        "models store.duckdb",
        "thresholds store.duckdb load",
        "splits store.duckdb",
        "sql store.duckdb 'from fql.splits'",
    ],
)
def test_sql_only_commands_load_neither_numba_nor_scikit_learn(store, line):
    command = [sys.executable, "-X", "importtime", "-m", "forestql_cli", *shlex.split(line)]
    imported = set(re.findall(r"\| +(\w+)", subprocess.run(command, capture_output=True, text=True, check=True).stderr))
    assert "duckdb" in imported
    assert not imported & {"numba", "sklearn"}


def test_the_demo_and_the_commands_that_it_offers(run):
    printed = run("demo")
    assert "generated" in printed
    suggestions = re.findall(r"(?m)^  forestql (.*)$", printed)
    assert len(suggestions) > 2
    assert all(run(line) or Path(line.split()[-1]).stat().st_size for line in suggestions)


def test_the_version_is_the_packages(run):
    assert run("--version") == f"forestql {forestql.__version__}\n"
    assert f"## {forestql.__version__}" in (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")


def test_add_takes_rows_a_missing_value_and_target_names(run):
    rows = pd.DataFrame({"x": [-999.0, 1, 2, 3] * 10})
    model = xgboost.XGBRegressor(n_estimators=3, missing=-999).fit(rows, [5, 0, 0, 5] * 10)
    model.save_model("cost.json")
    rows.to_csv("rows.csv", index=False)
    rows.rename(columns={"x": "z"}).to_csv("other.csv", index=False)
    assert "no column 'x'" in run("add store.duckdb cost.json --rows other.csv", fails=True)
    run("add store.duckdb cost.json --rows rows.csv --missing -999 --target-names euros")
    found = table(run("predict store.duckdb rows.csv --format csv"))
    assert set(found.output) == {"euros"}
    assert found.prediction.tolist() == pytest.approx(model.predict(rows))
