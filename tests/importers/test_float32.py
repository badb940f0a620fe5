"""A Pipeline's scalers round float32 columns otherwise than doubles, and every answer follows them."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import preprocessing
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import forestql
import zoo
from forestql import ForestQLError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def counts(n, seed, step):
    """With a step of 2 the cuts are odd numbers, on which rows with a step of 1 then lie."""
    rows = pd.DataFrame(np.random.default_rng(seed).integers(0, 30 // step, (n, 3)) * step, columns=[*"abc"])
    return rows.astype("float32").assign(c=lambda own: own.c.mask(own.a % 7 == 0))


@cache
def tied():
    """A model whose answers for float32 and for doubles differ, in a store, and such rows."""
    train = counts(500, 0, 2).fillna(12)
    filled = zoo.imputed(preprocessing.StandardScaler(), strategy="constant", fill_value=9)
    steps = make_column_transformer((preprocessing.StandardScaler(), ["a", "b"]), (filled, ["c"]))
    model = make_pipeline(steps, zoo.forest()).fit(train, np.sin(train.a + train.b) + np.sin(train.c) > 0)
    db = forestql.connect()
    return model, db, db.add(model, "m"), counts(300, 1, 1).assign(id=range(300))


def share(model, rows):
    return model.predict_proba(rows)[:, 1]


def ask(query, rows):
    db = tied()[1]
    db.connection.register("given", rows)
    return db.sql(f"from {query}")


@pytest.mark.parametrize("name", [name for name in zoo.RECIPES if name.startswith("pipeline")])
def test_rows_beside_every_boundary_go_as_in_the_pipeline(db, name):
    model, rows, _ = zoo.fitted(name)
    forest = db.add(model)
    cuts = db.sql("select distinct feature, boundary from fql.nodes where split_kind = 'number' order by all")
    parts = []
    for feature, own in cuts.groupby("feature"):
        near = own.boundary.to_numpy("float32")
        edges = np.concatenate([near + step * np.spacing(near) for step in range(-2, 3)])
        parts.append(rows.sample(len(edges), replace=True, random_state=0).assign(**{feature: edges}))
    rows = pd.concat(parts, ignore_index=True).astype(dict.fromkeys(zoo.NUMBERS, "float32"))
    found = zoo.grid(forest.predict(rows), "prediction", len(rows))
    np.testing.assert_allclose(found, zoo.native_predictions(model, rows), atol=zoo.tolerance(model))


@pytest.mark.parametrize(
    "types", [{}, {"a": "float64"}, {"c": "float64"}, {"b": "int16"}, {"b": "int64"}, dict.fromkeys("abc", "float64")]
)
def test_each_scaler_follows_the_types_of_its_own_columns(types):
    model, _, forest, rows = tied()
    expected = share(model, rows.astype(types))
    assert np.array_equal(expected, share(model, rows)) == (types in ({}, {"b": "int16"}))
    np.testing.assert_allclose(forest.predict(rows.astype(types)).prediction, expected)
    in_sql = ask("fql.predict('m', 'given', 'id') order by row_key", rows.astype(types))
    np.testing.assert_allclose(in_sql.prediction, expected)


def test_every_source_says_its_types(tmp_path):
    model, db, forest, rows = tied()
    rows = rows.astype({"b": "int16"})
    rows.to_parquet(tmp_path / "rows.parquet")
    table = pa.table(rows)
    for given in (db.connection.from_arrow(table.to_reader()), tmp_path / "rows.parquet", rows[[*"abc"]].values):
        np.testing.assert_allclose(forest.predict(given).prediction, share(model, rows))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table])
def test_polars_and_arrow_floats_are_scaled_as_the_pipeline_scales_them(db, convert):
    """A scaler reads them as doubles, unless an imputer that keeps their type comes first."""
    _, _, mixed, rows = tied()
    train, given = counts(500, 0, 2).fillna(12), convert(rows[[*"abc"]].fillna(3))
    for name, first in (("double", "passthrough"), ("float32", SimpleImputer(strategy="most_frequent"))):
        model = make_pipeline(first, preprocessing.StandardScaler(), zoo.forest()).fit(train, np.sin(train.a) > 0)
        np.testing.assert_allclose(db.add(model, name).predict(given).prediction, share(model, given))
    assert db.models().arrow_precision.tolist() == ["double", "float32"]
    with pytest.raises(ForestQLError, match=r"'a' is float32.*Cast it to double"):
        mixed.predict(given)


def test_float16_is_followed_beside_float32_and_refused_alone():
    model, _, forest, rows = tied()
    beside = rows.astype({"a": "float16"})
    np.testing.assert_allclose(forest.predict(beside).prediction, share(model, beside))
    with pytest.raises(forestql.ForestQLError, match="'a' is float16"):
        forest.predict(rows.astype(dict.fromkeys("abc", "float16")))


def test_nullable_floats_are_doubles_to_scikit_learn():
    model, _, forest, rows = tied()
    rows = rows.astype({"a": "Float32", "b": "Float32"})
    np.testing.assert_allclose(forest.predict(rows).prediction, share(model, rows))


def test_contributions_add_up_to_the_pipelines_prediction():
    model, _, forest, rows = tied()
    for result in (
        forest.explain(rows),
        forest.explain(rows, method="shap"),
        forest.explain(rows, method="shap", background=rows[:20].astype(float)),
        forest.shap_interactions(rows),
        ask("fql.explain('m', 'given', 'id')", rows),
    ):
        np.testing.assert_allclose(result.groupby("row_key").contribution.sum(), share(model, rows), atol=1e-12)


@pytest.mark.parametrize("feature", "ac")
def test_dependence_equals_brute_force(feature):
    model, _, forest, rows = tied()
    for curve in (
        forest.partial_dependence(rows, feature),
        ask(f"fql.partial_dependence('m', 'given', '{feature}')", rows),
    ):
        expected = [share(model, rows.assign(**{feature: np.float32(value)})).mean() for value in curve.value]
        np.testing.assert_allclose(curve.prediction, expected)


def test_flips_flip_as_floats():
    model, _, forest, rows = tied()
    flips = forest.flips(rows[:60], "id")
    zoo.assert_same_rows(ask("fql.flips('m', 'given', 'id')", rows[:60]), flips)
    for feature, own in flips.dropna(subset="value").groupby("feature", observed=True):
        flipped = rows.loc[own.row_key].assign(**{feature: own.new_value.to_numpy("float32")})
        assert model.predict(flipped).astype(str).tolist() == own.new_decision.tolist()


def test_rules_select_the_rows_that_reach_their_nodes():
    model, _, forest, rows = tied()
    scaled = model[0].transform(rows)
    for rule in forest.rules(rows, depth=5, top=100).itertuples():
        reach = model[-1].estimators_[rule.tree].decision_path(scaled)[:, rule.node].toarray().ravel() > 0
        assert ask(f"given where {rule.clause}", rows).id.tolist() == rows.id[reach].tolist()


def test_floats_are_refused_where_their_rounding_cannot_be_followed(db):
    """The imputer joins the labels and the numbers in one array, so the labels' type decides the precision."""
    train = counts(500, 0, 2).fillna(0).astype({"c": "int64"})
    steps = make_column_transformer((preprocessing.StandardScaler(), [0, 1]), (preprocessing.OrdinalEncoder(), [2]))
    model = make_pipeline(SimpleImputer(), steps, zoo.forest()).fit(train, np.sin(train.a + train.b) > 0)
    forest = db.add(model, "m")
    np.testing.assert_allclose(forest.predict(train.astype(float)).prediction, share(model, train))
    with pytest.raises(ForestQLError, match=r"'a' is float32.*Cast it to double"):
        forest.predict(train)
    db.connection.register("given", train)
    with pytest.raises(ForestQLError, match=r"'a' is float32.*Cast it to double"):
        db.sql("from fql.average_contributions('m', 'given')")
