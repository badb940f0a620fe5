"""What can be said of the queries without running them."""

import numpy as np
import pandas as pd
import pytest
import sqlglot
from sklearn.tree import DecisionTreeRegressor

import zoo
from forestql import ForestQLError
from forestql.warehouse.dialects import dialect_named


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery"])
@pytest.mark.parametrize("query", ["predict", "explain", "check"])
@pytest.mark.parametrize("inline", [True, False])
def test_dialects_that_cannot_be_run_here_give_one_select(dialect, query, inline):
    text = zoo.added("xgboost categories").to_sql(
        query, "a.b", "id", dialect=dialect, scale="prediction", inline=inline
    )
    (statement,) = sqlglot.parse(text, dialect)
    assert isinstance(statement, sqlglot.exp.Select)
    assert ("walk_splits" in text.lower()) != inline


@pytest.mark.parametrize(
    ("dialect", "name", "expected"),
    [
        ("postgres", "Public.Flights", '"public"."flights"'),
        ("postgres", 'sales."Q1.2024 ""A"""', '"sales"."Q1.2024 ""A"""'),
        ("postgres", "x; drop table y", '"x; drop table y"'),
        ("snowflake", "db.public.flights", '"DB"."PUBLIC"."FLIGHTS"'),
        ("bigquery", "my-project.Sales.flights", "`my-project`.`Sales`.`flights`"),
        ("spark", "`a b`.order", "`a b`.`order`"),
    ],
)
def test_a_tables_name_is_read_as_its_engine_would(dialect, name, expected):
    assert dialect_named(dialect).table(name) == expected


def test_a_model_too_large_for_a_dialect_is_refused_with_the_limit(db):
    rows = pd.DataFrame(np.random.default_rng(0).random((10, 1700))).add_prefix("x")
    forest = db.add(DecisionTreeRegressor(max_depth=1).fit(rows, rows.x0))
    with pytest.raises(ForestQLError, match="1,700 columns, and the limit in PostgreSQL is 1,600"):
        forest.to_sql("predict", "t", "id", dialect="postgres")
    with pytest.raises(ForestQLError, match=r"limit in ClickHouse is 262,144 \(max_query_size\)"):
        forest.to_sql("predict", "t", "id", dialect="clickhouse")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dialect": "oracle"}, "no dialect 'oracle'"),
        ({"keep": "Score"}, "which the result has already"),
        ({"columns": {"miles": "m"}}, "the model's features are: 'distance'"),
        ({"keep": "x" * 64, "dialect": "postgres"}, "limit in PostgreSQL is 63"),
        ({"keep": "${x}", "dialect": "spark"}, "cannot be written in Spark"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ForestQLError, match=message):
        zoo.added("forest").to_sql("predict", "t", "id", **options)
