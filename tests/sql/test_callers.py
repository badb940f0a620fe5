"""A macro's rows do not depend on the query that calls it, or on the caller's settings."""

import json
import re
import subprocess
import sys
from functools import cache

import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from test_clients import CLIENT, CLIENTS

import forestql
import zoo
from forestql_sql import REFERENCE, relations, templates

RELATIONS = {relation.name: relation for relation in relations()}
MACROS = [name for name, each in RELATIONS.items() if each.is_public and each.kind == "macro table"]
# By the parameter's name, so that a new macro is covered too.
ARGUMENTS = {
    "model": "'words'",
    "rows": "'trips'",
    "key": "'id'",
    "run": "'why_words'",
    "before": "'why_words'",
    "after": "'why_words'",
    "feature": "'load'",
    "segment": "'team'",
    "period": "'team'",
    "target": "'size'",
}
SPECIAL_ARGUMENTS = {
    "fql.average_contributions": {"method": "'shap'"},
    "fql.compare": {"before": "'words'", "after": "'other'"},
    "fql.compare_decisions": {"before": "'words'", "after": "'other'"},
    "fql.compare_rows": {"after": "'why_other'"},
    "fql.compare_runs": {"after": "'why_other'"},
    "fql.drift": {"after": "'why_words'"},
    "fql.drift_within": {"before": "'a'", "after": "'A'"},
    "fql.drivers": {"rows": "'trips'", "key": "'id'", "segment": "'team'"},
    "fql.flips": {"output": "'low'", "cutoff": "0.4"},
    "fql.label_histogram": {"feature": "'carrier'"},
    "fql.monotonicity": {"rows": "'trips'"},
    "fql.performance": {"segment": "'team'"},
    "fql.rules": {"output": "'low'", "target": "'size'"},
    "fql.stability": {"before": "'trips'", "after": "'many'"},
    "fql.weak_segments": {"rows": "'many'", "output": "'low'"},
}
SETTINGS = """
    set default_collation = 'nocase'; set default_order = 'desc'; set default_null_order = 'nulls_first';
    set TimeZone = 'Asia/Kolkata'; set integer_division = true
"""


def call(macro, **others):
    required = re.findall(r"(\w+)(?=[,)])", re.sub(r"\w+ := [^,)]+", "", RELATIONS[macro].signature))
    given = {name: ARGUMENTS.get(name) for name in required} | SPECIAL_ARGUMENTS.get(macro, {}) | others
    return f"{macro}({', '.join(value if name in required else f'{name} := {value}' for name, value in given.items())})"


@cache
def words_in(name):
    """Every word in a relation's SQL, and in that of the relations and templates that it reads."""
    sql = RELATIONS[name].sql
    if name == "fql_private.encoded":
        sql += "".join(templates().values())
    read = set(REFERENCE.findall(sql)) & RELATIONS.keys() - {name}
    return set(re.findall(r"[a-z_]\w*", sql.lower())).union(*map(words_in, read))


def without_id(result):
    """Each store gives its models ids of its own."""
    return result.drop(columns=["model_id", "model_id_before"], errors="ignore")


def filled(*path):
    db = forestql.connect(*path)
    rows, targets = zoo.trips(24)
    ids = [f"{letter}{number}" for number in range(12) for letter in "kK"]
    db.connection.from_df(rows.assign(id=ids, team=["a", "A", "b"] * 8, size=targets["words"])).create("trips")
    db.sql("create table many as select trips.* replace ('mid' as size) from trips, range(20)")
    for name, seed in ("words", 0), ("other", 1):
        training, outcomes = zoo.trips(seed=seed)
        model = make_pipeline(zoo.columns("passthrough", zoo.one_hot()), zoo.forest(n_estimators=3, max_depth=5))
        db.add(model.fit(training, outcomes["words"]), name).explain("trips", "id", into=f"why_{name}")
    return db


@pytest.fixture(scope="module")
def store():
    with filled() as db:
        yield db


@pytest.fixture(scope="module")
def unusual_store():
    with filled() as db:
        db.connection.execute(SETTINGS)
        yield db


@pytest.fixture(scope="module")
def expected(store):
    @cache
    def expected(macro):
        rows = store.sql(f"from {call(macro)}")
        assert len(rows)
        return rows

    return expected


@pytest.mark.parametrize("macro", MACROS)
def test_behind_a_table_with_every_name_that_the_macro_uses(store, expected, macro):
    for value in "null", "7":
        columns = ", ".join(f'{value} as "{word}"' for word in sorted(words_in(macro)))
        store.sql(f"create or replace table watchlist as select {columns}")
        zoo.assert_same_rows(store.sql(f"select r.* from watchlist l join {call(macro)} r on true"), expected(macro))


@pytest.mark.parametrize("macro", MACROS)
def test_behind_a_second_call_of_itself(store, expected, macro):
    found = store.sql(f"select r.* from (from {call(macro)} limit 2) l join {call(macro)} r on true")
    zoo.assert_same_rows(found, pd.concat([expected(macro)] * min(2, len(expected(macro)))))


@pytest.mark.parametrize("macro", MACROS)
def test_under_other_settings(unusual_store, expected, macro):
    zoo.assert_same_rows(without_id(unusual_store.sql(f"from {call(macro)}")), without_id(expected(macro)))


@pytest.mark.parametrize("macro", [name for name in MACROS if re.search(r"\brows\b", RELATIONS[name].signature)])
def test_rows_are_read_once(store, expected, macro):
    store.sql("drop view if exists counted; create or replace sequence reads")
    table = SPECIAL_ARGUMENTS.get(macro, {}).get("rows", "'trips'")
    store.sql(f"create view counted as from query_table({table}) where nextval('reads') > 0")
    zoo.assert_same_rows(store.sql(f"from {call(macro, rows=repr('counted'))}"), expected(macro))
    assert store.sql("select currval('reads') as n").n[0] == len(store.sql(f"from query_table({table})"))


@pytest.mark.parametrize("argument", ["l.row_key", "row_key"])
def test_reasons_for_each_key_of_the_callers_table(store, expected, argument):
    watchlist = "(select unnest(['k1', 'K2']) as row_key, 9 as rank)"
    found = store.sql(f"select r.* from {watchlist} l, {call('fql.reasons', row_key=argument)} r")
    zoo.assert_same_rows(found, expected("fql.reasons").query("row_key in ('k1', 'K2')"))


@pytest.mark.parametrize("version", ["1.4", "1.5"])
def test_older_clients_behind_such_a_table_and_under_other_settings(expected, need, tmp_path, version):
    need((CLIENTS / version).is_dir(), f"needs DuckDB {version}")
    filled(tmp_path / "store.duckdb").close()
    columns = ", ".join(f'7 as "{word}"' for word in sorted(set().union(*map(words_in, MACROS))))
    queries = [SETTINGS, *(f"select r.* from (select {columns}) l join {call(macro)} r on true" for macro in MACROS)]
    command = [sys.executable, "-I", "-S", "-c", CLIENT, CLIENTS / version, tmp_path / "store.duckdb"]
    child = subprocess.run(command, input=json.dumps(queries), capture_output=True, text=True, check=True)
    _, (settings, *answers) = json.loads(child.stdout)
    assert isinstance(settings, dict), settings
    for macro, answer in zip(MACROS, answers, strict=True):
        assert isinstance(answer, dict), (macro, answer)
        found = pd.DataFrame(**answer, dtype=object).astype(expected(macro).dtypes)
        zoo.assert_same_rows(without_id(found), without_id(expected(macro)))
