"""Random Pipelines on random frames. The library, Python, the macros and PostgreSQL agree, or the input is refused.

For a long run, name the seeds: FORESTQL_SEEDS=0:1000 pytest tests/importers/test_random_pipelines.py
"""

import os

import duckdb
import numpy as np
import pandas as pd
import pytest

import forestql
import random_pipelines
import warehouses
import zoo
from forestql import ForestQLError

pytestmark = pytest.mark.filterwarnings("ignore")

LONG_RUN = os.environ.get("FORESTQL_SEEDS")
SEEDS = range(*map(int, (LONG_RUN or "0:8").split(":")))


@pytest.fixture(scope="module")
def postgres(need):
    with warehouses.started("postgres", need) as engine:
        yield engine


@pytest.fixture(scope="module")
def store():
    with forestql.connect() as db:
        yield db


@pytest.fixture(scope="module")
def compared():
    """The seeds whose models were added and scored their training rows. Refusing everything must not pass."""
    yield (outcomes := [])
    assert len(outcomes) < 8 or np.mean(outcomes) >= 0.7, f"only {sum(outcomes)} of {len(outcomes)} were compared"


def library_predictions(model, rows):
    try:
        return zoo.native_predictions(model, rows)
    except (ValueError, TypeError):  # Some take a missing value only as NaN in a column of doubles.
        nullable = rows.select_dtypes(["Int64", "Float64", "boolean"]).columns
        return zoo.native_predictions(model, rows.astype(dict.fromkeys(nullable, float)))


def is_scored(model, forest, rows):
    """Whether forestql scores these rows. If it does, it must do so as the library does."""
    try:
        found = zoo.grid(forest.predict(rows), "prediction", len(rows))
    except ForestQLError:
        return False
    try:
        expected = library_predictions(model, rows)
    except Exception:
        # Where a library refuses infinity, forestql reads it as a number beyond every boundary.
        if rows.isin([np.inf, -np.inf]).any(axis=None):
            return True
        raise
    margin = zoo.tolerance(model) * (100 if "isotonic" in repr(model) else 1)
    np.testing.assert_allclose(found, expected, rtol=margin, atol=margin, err_msg=str(rows[:3].to_dict("list")))
    return True


def in_macro(db, rows):
    db.connection.register("given", rows)
    return db.sql("from fql.explain('model', 'given', 'id', scale := 'prediction')")


def in_postgres(postgres, forest, rows):
    postgres.load("given", rows)
    spaced = {name: name.replace("_", " ") for name in forest.features().feature}  # LightGBM's names.
    options = {"dialect": "postgres", "scale": "prediction", "inline": True, "columns": spaced}
    return postgres.run(forest.to_sql("explain", "given", "id", **options))


def keyed(frames):
    """As one table, in which a column that has been given doubles holds doubles."""
    rows = pd.concat(frames, ignore_index=True)
    mixed = [name for name in rows if rows[name].dtype == object and rows[name].map(type).eq(float).any()]
    numbers = [name for name in mixed if not rows[name].map(type).eq(str).any()]
    return rows.astype(dict.fromkeys(numbers, float)).assign(id=rows.index)


@pytest.mark.parametrize("seed", SEEDS)
def test_all_agree_or_refuse(seed, store, postgres, compared):
    case = random_pipelines.fitted_case(seed)
    print(case.kinds, case.model, sep="\n")
    compared.append(False)
    try:
        forest = store.add(case.model, "model", rows=case.rows if seed % 2 else None, replace=True)
        forest.predict(case.rows)
    except ForestQLError as error:
        # These mean that the import went wrong, and only the last check caught it.
        assert "was not added" not in str(error)  # noqa: PT017
        pytest.skip(str(error).partition("\n")[0])
    compared[-1] = is_scored(case.model, forest, case.rows)

    scored, refused = [case.rows[:20]], []
    for rows in [*random_pipelines.beside_cuts(case, forest), *random_pipelines.odd_rows(case)]:
        (scored if is_scored(case.model, forest, rows) else refused).append(rows)
    rows = keyed([each[:: len(each) // 12 + 1] for each in scored])
    expected = forest.explain(rows, "id", scale="prediction")
    zoo.assert_same_rows(in_macro(store, rows), expected)
    found = in_postgres(postgres, forest, rows)
    # An unseen label is written as its engine writes it, and PostgreSQL writes 4.0 as 4.
    warehouses.assert_same_explanations(
        *(each.assign(value_text=each.value_text.astype("string").str.removesuffix(".0")) for each in (found, expected))
    )
    if refused:
        rows = keyed([refused[seed % len(refused)]])
        with pytest.raises((ForestQLError, duckdb.Error), match="Column"):
            in_macro(store, rows)
        with pytest.raises(Exception, match="forestql: Column"):
            in_postgres(postgres, forest, rows)
