"""Plain DuckDB clients of every supported version, read-only and without forestql."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import deliveries
import forestql
import zoo
from forestql_sql import relations

# A folder with a subfolder for each older version, as made by `pip install --target`.
CLIENTS = Path(os.environ.get("FORESTQL_CLIENTS", Path(__file__).parents[2] / ".venv-clients"))
CLIENT = """
import json, sys
sys.path.insert(0, sys.argv[1])
import duckdb

def answer(query):
    try:
        result = store.execute(query)
        return {"columns": [column[0] for column in result.description], "data": result.fetchall()}
    except duckdb.Error as error:
        return str(error)

store = duckdb.connect(sys.argv[2], read_only=True)
print(json.dumps([duckdb.__version__, [answer(query) for query in json.load(sys.stdin)]], default=str))
"""
MODELS = ["pipeline sparse xgboost", "forest of words", "hist three", "pipeline"]
QUERIES = [
    *(f"from fql.{macro}('{model}', 'trips', 'id')" for model in MODELS for macro in ("predict", "explain", "leaves")),
    *(f"from fql.average_contributions('{model}', 'trips')" for model in MODELS),
    "from fql.threshold_histogram('forest of words', 'load', bins := 5, rule := 'majority')",
    "from fql.label_histogram('hist three', 'carrier')",
    "from fql.partial_dependence('hist three', 'trips', 'stops')",
    "from fql.partial_dependence('pipeline', 'floats', 'carrier')",
    "from fql.explain('pipeline', 'floats', 'id')",
    "from fql.flips('pipeline', 'floats', 'id')",
    "from fql.flips('hist three', 'trips', 'id', allowed := {'stops': [0, 5]})",
    "from fql.flips('hist three', 'trips', 'id', features := ['stops', 'gate'], max_changes := 2, "
    "allowed := {'stops': {'max': 4}, 'gate': [3, 25]}, directions := {'stops': 'up'}, costs := {'gate': 0.5})",
    "select * exclude (labels) from fql.findings('hist three', 'trips', 'stops')",
    "select * exclude (labels) from fql.findings('pipeline', 'floats', 'carrier')",
    "from fql.rules('pipeline', 'floats')",
    "from fql.performance('hist three', 'known', 'size', segment := ['gate', 'carrier'])",
    "from fql.performance(null, 'scored', 'late', stored := true, metric := ['auc', 'calibration_curve'])",
    "from fql.weak_segments('pipeline', 'known', 'late')",
    "from fql.stability('pipeline', 'floats', 'known', bins := 3)",
    "from fql.similar_rows('forest of words', 'trips', 'id')",
    "from fql.monotonicity('hist three')",
    "from fql.monotonicity('pipeline', ['load'], 'floats')",
    "from fql.reasons('why')",
    "from fql.waterfall('why', top := 2)",
    "from fql.drivers('why', 'trips', 'id', 'carrier')",
    "from fql.drift('why', 'why')",
    "from fql.drift_within('why', 'trips', 'id', 'gate', 3, 10)",
    "from fql.compare('pipeline', 'hist three')",
    "from fql.compare_runs('why', 'other_why')",
    "from fql.compare_rows('why', 'other_why')",
    "from fql.compare_decisions('forest of words', 'hist three', 'trips', 'id')",
    *(f"from {each.name}" for each in relations() if each.is_public and each.kind == "view"),
    *(f"select count(*) as n from {each.name}" for each in relations() if each.is_public and each.kind == "table"),
]
FAULTS = {
    "from fql.explain('other', 'trips', 'id')": "no model 'other'",
    "select count(*) from fql.explain('hist three', 'trips', 'stops')": "more than once",
    "from fql.predict('hist three', 'trips', 'nothing')": "no key column 'nothing'",
    "from fql.average_contributions('hist three', 'fql.models')": "no column 'distance'",
    "select count(*) from fql.performance('hist three', 'known', 'late')": "not one of the classes",
    "from fql.performance('hist three', 'known', 'nothing')": "no column 'nothing'",
    "from fql.threshold_histogram('hist three', 'lod')": "no feature 'lod'",
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("clients") / "store.duckdb"
    with forestql.connect(path) as db:
        for name in MODELS:
            db.add(zoo.fitted(name).model, name)
        db.connection.from_df(zoo.trips(50)[0].reset_index(names="id")).create("trips")
        db.sql(
            "create table floats as select columns('distance|stops|load|refund')::float, carrier, gate, id from trips"
        )
        rows, targets = zoo.trips(2000, seed=1)
        targets["two"] = targets["two"].mask(rows.carrier == "EV", 0)
        db.connection.from_df(rows.assign(size=targets["words"], late=targets["two"]).reset_index()).create("known")
        db["pipeline"].predict("known", "index", keep="late", into="scored")
        db["pipeline"].explain("trips", "id", into="why")
        db.add(zoo.fitted("forest").model, "forest").explain("trips", "id", into="other_why")
        return path, [db.sql(query) for query in QUERIES]


def test_every_public_relation_is_asked():
    assert set(re.findall(r"fql\.\w+", " ".join(QUERIES))) == {each.name for each in relations() if each.is_public}


@pytest.mark.parametrize("version", ["1.4", "1.5", "installed"])
def test_a_plain_client_gets_the_same_answers(store, need, version):
    path, expected = store
    folder = Path(duckdb.__file__).parents[1] if version == "installed" else CLIENTS / version
    need(folder.is_dir(), f"needs DuckDB {version}: pip install --target {folder} 'duckdb=={version}.*'")
    # -S leaves site-packages out, and forestql with it.
    command = [sys.executable, "-I", "-S", "-c", CLIENT, folder, path]
    child = subprocess.run(command, input=json.dumps([*QUERIES, *FAULTS]), capture_output=True, text=True, check=True)
    found_version, answers = json.loads(child.stdout)
    assert found_version.startswith(duckdb.__version__ if version == "installed" else version)
    for answer, frame in zip(answers, expected, strict=False):
        assert isinstance(answer, dict), answer
        zoo.assert_same_rows(pd.DataFrame(**answer, dtype=object).astype(frame.dtypes), frame)
    for answer, message in zip(answers[len(QUERIES) :], FAULTS.values(), strict=True):
        assert message in answer


def test_a_store_in_a_newer_file_reaches_older_clients_as_a_snapshot(tmp_path, need):
    need((folder := CLIENTS / "1.4").is_dir(), "needs DuckDB 1.4")
    with duckdb.connect(tmp_path / "mine.duckdb") as own, forestql.connect(own) as db:
        deliveries.fill(db).publish(snapshot := tmp_path / "snapshot.duckdb", tables="trips")
    command = [sys.executable, "-I", "-S", "-c", CLIENT, folder, snapshot]
    query = "select sum(prediction) from fql.predict('late', 'trips', 'id')"
    child = subprocess.run(command, input=json.dumps([query]), capture_output=True, text=True, check=True)
    expected = deliveries.model().predict_proba(deliveries.trips().drop(columns="id"))[:, 1].sum()
    assert json.loads(child.stdout)[1][0]["data"] == [[pytest.approx(expected)]]
