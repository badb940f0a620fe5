"""A connection's settings neither change forestql's answers nor are changed by it."""

import duckdb
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import deliveries
import forestql
from forestql import ForestQLError
from forestql.duck import settings

ROWS = pd.DataFrame({"id": range(12), "grade": ["a", "A", "b"] * 4, "size": [1.0, 2.0, 3.0, 4.0] * 3})
TARGET = ROWS.grade.map({"a": 0, "A": 10, "b": 20}) + ROWS["size"]
ODD = """
    set global default_order = 'desc'; set global default_null_order = 'nulls_first';
    set global default_collation = 'nocase'; set global TimeZone = 'Asia/Tokyo';
    set global preserve_insertion_order = false; set global integer_division = true;
    set global arrow_output_version = '1.5'; set global produce_arrow_string_view = true;
    set global arrow_large_buffer_size = true; set global arrow_lossless_conversion = true;
    set global arrow_output_list_view = true; set global errors_as_json = true
"""


def answers(connection):
    encoder = make_column_transformer((OneHotEncoder(), ["grade"]), ("passthrough", ["size"]))
    model = make_pipeline(encoder, DecisionTreeRegressor(random_state=0)).fit(ROWS[["grade", "size"]], TARGET)
    with forestql.connect(connection) as db:
        forest = db.add(model)
        assert forest.predict(ROWS).prediction.tolist() == pytest.approx(TARGET)
        forest.explain(ROWS, "id", into="why")
        reasons = forest.reasons("why").drop(columns="model_id")  # Each store gives its models ids of its own.
        return [reasons, forest.label_histogram("grade"), forest.split_stats(), forest.rules(ROWS)]


def all_settings(connection):
    return dict(connection.sql("select name, value from duckdb_settings()").fetchall())


@pytest.mark.parametrize(
    "setup", [ODD, "set default_order = 'asc'; set lock_configuration = true"], ids=["odd", "locked"]
)
def test_answers_do_not_depend_on_settings(setup):
    with duckdb.connect() as plain, duckdb.connect() as own:
        before = all_settings(own.execute(setup))
        for found, expected in zip(answers(own), answers(plain), strict=True):
            pd.testing.assert_frame_equal(found, expected)
        assert all_settings(own) == before


def test_a_locked_setting_that_would_change_answers_is_refused():
    with duckdb.connect() as own, pytest.raises(ForestQLError, match=r"default_order.*before locking"):
        forestql.connect(own.execute("set default_order = 'desc'; set lock_configuration = true"))


def test_a_database_that_the_user_has_open_keeps_its_settings(tmp_path):
    with duckdb.connect(path := tmp_path / "store.duckdb") as own:
        before = all_settings(own)
        with forestql.connect(path) as db:
            deliveries.fill(db)
            assert all_settings(own) == before


@pytest.mark.parametrize("limit", [None, "1500MB", "-1"])
def test_the_cache_is_released_only_where_the_memory_limit_can_be_restored(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(settings, "CACHE_BYTES", 16 << 20)
    limits = "select current_setting('memory_limit'), memory_limit from pragma_database_size()"
    with duckdb.connect(tmp_path / "store.duckdb") as own:
        own.execute("create table t (x double using compression uncompressed); insert into t from range(4000000)")
        own.execute("checkpoint; select sum(x) from t").fetchall()
        if limit:
            own.execute("set memory_limit = ?", [limit])
        before = own.sql(limits).fetchall()
        settings.release_cache(own)
        assert own.sql(limits).fetchall() == before
        [(cached,)] = own.sql("select memory_usage_bytes from duckdb_memory() where tag = 'BASE_TABLE'").fetchall()
        assert (cached < settings.CACHE_BYTES) == (limit is None)
