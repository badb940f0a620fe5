"""An analyst attaches stores to a database of their own: every answer is right, or an error."""

import shutil

import duckdb
import pytest

import deliveries
import forestql
import zoo
from forestql_sql import relations

MACROS = [each for each in relations() if each.is_public and each.kind == "macro table"]
EXPLAIN = "b.fql.explain('late', 'b.trips', 'id')"


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """Two different models under one name."""
    folder = tmp_path_factory.mktemp("attaching")
    return {name: deliveries.store(folder / f"{name}.duckdb", seed) for seed, name in enumerate("ab")}


@pytest.fixture
def analyst(stores):
    with duckdb.connect() as connection:
        for path in stores.values():
            connection.execute(f"attach '{path}' (read_only)")
        yield connection


def test_the_documented_recipe_gives_each_stores_own_answer(analyst):
    analyst.from_df(rows := deliveries.trips(20, seed=5)).create("july")
    for seed, name in enumerate("ab"):
        analyst.execute(f"use {name}")
        found = analyst.sql(
            "select sum(contribution) from fql.explain('late', 'memory.july', 'id') group by row_key order by row_key"
        )
        expected = deliveries.model(seed).predict_proba(rows.drop(columns="id"))[:, 1]
        assert [total for (total,) in found.fetchall()] == pytest.approx(expected)


@pytest.mark.parametrize("in_use", ["memory", "a"])
def test_views_read_their_own_store_whichever_is_in_use(analyst, in_use):
    for name in deliveries.PUBLIC:
        found = analyst.execute(f"use {in_use}; from b.{name} order by all").df()
        zoo.assert_same_rows(found, analyst.execute(f"use b; from {name} order by all").df())


@pytest.mark.parametrize("in_use", ["memory", "a"])
def test_no_macro_answers_from_another_store(analyst, in_use):
    analyst.execute(f"use {in_use}")
    required = (macro.signature.partition(":=")[0].count(",") + (":=" not in macro.signature) for macro in MACROS)
    calls = [f"b.{macro.name}({', '.join(['null'] * count)})" for macro, count in zip(MACROS, required, strict=True)]
    for call in [*calls, f"{EXPLAIN} where feature = 'stops'", f"{EXPLAIN} limit 1"]:
        with pytest.raises(duckdb.CatalogException, match="belongs to another store"):
            analyst.sql(f"from {call}").fetchall()


@pytest.mark.parametrize("clause", ["where row_key >= 199", "where feature = 'stops'", "limit 1"])
@pytest.mark.parametrize(
    ("model", "columns", "why"),
    [
        ("late", "id, stops", "distance"),
        ("late", "id, stops, if(id = 200, 'far', '5') as distance", "'far'"),
        ("late", "least(id, 199) as id, stops, distance", "more than once"),
        ("early", "*", "no model 'early'"),
    ],
)
def test_a_filter_or_limit_does_not_hide_a_fault_in_the_rows_that_are_read(analyst, model, columns, why, clause):
    analyst.execute(f"use b; create temp view bad as select {columns} from trips")
    with pytest.raises(duckdb.Error, match=f"forestql: .*{why}"):
        analyst.sql(f"from fql.explain('{model}', 'bad', 'id') {clause}").fetchall()


def test_a_copy_that_has_changed_is_another_store(analyst, stores, tmp_path):
    with forestql.connect(copy := shutil.copy(stores["b"], tmp_path / "changed.duckdb")) as db:
        db.add(deliveries.model(7), "late", replace=True)
    analyst.execute(f"attach '{copy}' (read_only); use changed")
    with pytest.raises(duckdb.CatalogException, match="belongs to another store"):
        analyst.sql(f"from {EXPLAIN}").fetchall()
