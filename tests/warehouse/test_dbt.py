"""The exported package, built by real dbt through a retrain."""

import json
import os
import subprocess
from urllib.parse import urlsplit

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import deliveries
import warehouses
import zoo
from forestql import ForestQLError
from forestql.warehouse.dialects import dialect_named

DBT = deliveries.CLIENTS / "dbt" / "bin" / "dbt"
PLAN = "plan {{ 7 * 7 }}"
TABLE = '"My {% raw %} accounts"'


def accounts(n, first=0):
    random = np.random.default_rng(first)
    plans = random.choice(["{% endraw %}", "{{ env_var('HOME') }}", "{# basic", "null"], n)
    return pd.DataFrame({"id": np.arange(n) + first, PLAN: plans, "calls": random.gamma(2, 2, n)})


def model(n_trees):
    rows = accounts(200).drop(columns="id")
    steps = make_column_transformer((OneHotEncoder(), [PLAN]), remainder="passthrough")
    forest = RandomForestClassifier(n_trees, max_depth=3, random_state=0)
    return make_pipeline(steps, forest).fit(rows, rows.calls + 3 * rows[PLAN].str.contains("{%") > 5)


@pytest.fixture(params=["postgres", "duckdb"])
def warehouse(request, need, tmp_path):
    """Its dialect, its dbt profile, and a function that runs SQL in it."""
    need(DBT.exists(), "needs dbt in .venv-clients/dbt, as .ci/run installs it")
    if request.param == "duckdb":

        def run(query):
            with duckdb.connect(tmp_path / "warehouse.duckdb") as connection:
                return connection.execute(query).df()

        yield "duckdb", {"path": str(tmp_path / "warehouse.duckdb")}, run
        return
    with warehouses.started("postgres", need) as engine:
        login = {"user": "admin", "password": deliveries.PASSWORD, "dbname": "postgres", "schema": "public"}
        yield "postgres", login | {"host": "127.0.0.1", "port": urlsplit(engine.url).port}, engine.run


def test_dbt_builds_it_adds_new_rows_and_follows_a_retrain(warehouse, db, tmp_path, monkeypatch):
    dialect, profile, run = warehouse
    outputs = {"forestql": {"target": "test", "outputs": {"test": {"type": dialect, **profile}}}}
    (tmp_path / "profiles.yml").write_text(json.dumps(outputs))

    def insert(rows):
        values = (
            f"({id}, '{plan.replace(chr(39), 2 * chr(39))}', {calls!r})" for id, plan, calls in rows.values.tolist()
        )
        run(f"insert into {TABLE} values {', '.join(values)}")

    def build(*selection):
        command = [DBT, "build", "--project-dir", tmp_path / "package", "--profiles-dir", tmp_path, *selection]
        quiet = os.environ | {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "PYTHONPATH": ""}
        built = subprocess.run(command, capture_output=True, text=True, env=quiet)
        assert built.returncode == 0, built.stdout
        return built.stdout

    run(f'create table {TABLE} (id bigint, "{PLAN}" text, calls float8)')
    insert(first := accounts(10))
    forest = db.add(model(2), "Churn risk")
    forest.export(tmp_path / "package", TABLE, "id", dialect=dialect)
    assert "PASS churn_risk_check" in build()
    zoo.assert_same_rows(run("select * from churn_risk_scores"), forest.predict(first, "id"))
    assert set(run("select feature from churn_risk_split_stats").feature) == {PLAN, "calls"}

    # The old rows change too, and keep their explanations since they are not read again.
    run(f"update {TABLE} set calls = calls + 1")
    insert(second := accounts(5, first=10))
    build("--select", "churn_risk_explanations+")
    expected = forest.explain(pd.concat([first, second]), "id")
    zoo.assert_same_rows(run("select * from churn_risk_explanations"), expected)

    # The retrained model counts as too large to be written into the queries, so it comes as seeds.
    monkeypatch.setitem(dialect_named(dialect)._defined, "max_inline_bytes", 0)
    forest = db.add(model(3), "Churn risk", replace=True)
    forest.export(tmp_path / "package", TABLE, "id", dialect=dialect)
    assert "seed file" in build()
    expected = forest.explain(pd.concat([first.assign(calls=first.calls + 1), second]), "id")
    zoo.assert_same_rows(run("select * from churn_risk_explanations"), expected)
    reasons = forest.reasons(expected).drop(columns="period")
    zoo.assert_same_rows(run("select * from churn_risk_reasons")[reasons.columns], reasons)


def test_an_export_replaces_only_its_own_unedited_files(db, tmp_path):
    forest = db.add(model(1), "churn")
    (tmp_path / "dbt_project.yml").write_text("name: mine")
    forest.export(tmp_path, "accounts", "id", dialect="snowflake")
    forest.export(tmp_path, "accounts", "id", dialect="bigquery")
    assert (tmp_path / "dbt_project.yml").read_text() == "name: mine"
    (tmp_path / "models" / "churn_scores.sql").write_text("edited")
    with pytest.raises(ForestQLError, match=r"'models/churn_scores.sql', which .* has been edited"):
        forest.export(tmp_path, "accounts", "id", dialect="postgres")
    assert "safe_cast" in (tmp_path / "models" / "churn_explanations.sql").read_text()


def test_a_table_that_dbt_builds_is_read_by_ref(db, tmp_path):
    forest = db.add(model(1), "churn")
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "accounts.sql").write_text("select 1")
    with pytest.raises(ForestQLError, match=r"ref\('accounts'\)"):
        forest.export(tmp_path, "public.accounts", "id", dialect="postgres")
    forest.export(tmp_path, "ref('accounts')", "id", dialect="postgres")
    assert "from {{ ref('accounts') }}" in (tmp_path / "models" / "churn_scores.sql").read_text()
    assert "sources" not in (tmp_path / "models" / "_churn.yml").read_text()


def test_the_command_exports(run, tmp_path):
    deliveries.store(tmp_path / "store.duckdb")
    assert "late_check.sql" in run("export store.duckdb out --dialect spark --table a.b --key id --column stops=halts")
    assert "`halts`" in (tmp_path / "out" / "models" / "late_scores.sql").read_text()
