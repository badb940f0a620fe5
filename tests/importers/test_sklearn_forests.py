"""scikit-learn's forests against treeinterpreter, shap, and cases worked out on paper."""

import numpy as np
import pandas as pd
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble, tree
from treeinterpreter import treeinterpreter

import forestql
import zoo

CLASSIFIERS = [
    tree.DecisionTreeClassifier,
    tree.ExtraTreeClassifier,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesClassifier,
]
REGRESSORS = [
    tree.DecisionTreeRegressor,
    tree.ExtraTreeRegressor,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesRegressor,
]


@pytest.fixture(scope="module")
def store():
    with forestql.connect() as db:
        yield db


@st.composite
def forests(draw, kinds):
    """A fitted model and new rows, with ties, missing values, weights and numbers of any size."""
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    n, width = draw(st.integers(8, 80)), draw(st.integers(1, 5))
    x = random.normal(size=(2 * n, width)).round(draw(st.integers(0, 9))) * 10.0 ** draw(st.integers(-3, 9))
    x[random.random(x.shape) < draw(st.sampled_from([0, 0.25]))] = np.nan
    model = draw(st.sampled_from(kinds))(random_state=0, max_depth=draw(st.sampled_from([1, 4, None])))
    if hasattr(model, "n_estimators"):
        model.set_params(n_estimators=draw(st.integers(1, 11)))
    y = np.arange(n) % draw(st.integers(2, 4)) if kinds is CLASSIFIERS else random.normal(size=n)
    return model.fit(x[:n], y, sample_weight=random.random(n) + 0.1 if draw(st.booleans()) else None), x


def contributions(forest, rows):
    """Rows by outputs by features, and the baselines."""
    found = zoo.grid(forest.explain(rows), "contribution", len(rows)).reshape(len(rows), -1, rows.shape[1] + 1)
    return found[..., :-1], found[0, :, -1]


@given(forests(CLASSIFIERS))
def test_classifiers_equal_treeinterpreter(store, case):
    model, rows = case
    forest = store.add(model, replace=True)
    found, baselines = contributions(forest, rows)
    np.testing.assert_array_equal(
        zoo.grid(forest.leaves(rows), "leaf", len(rows)), model.apply(rows).reshape(len(rows), -1)
    )
    np.testing.assert_allclose(baselines + found.sum(axis=2), zoo.native_predictions(model, rows), atol=1e-9)
    importance = forest.split_stats().set_index("feature").importance.sort_index()
    np.testing.assert_allclose(importance, model.feature_importances_, atol=1e-9)
    # treeinterpreter knows only these exact classes' members, and fails on a tree with no split.
    members = getattr(model, "estimators_", [model])
    if all(member.tree_.node_count > 1 for member in members):
        expected = np.mean([treeinterpreter._predict_tree(member, rows)[2] for member in members], axis=0)
        np.testing.assert_allclose(found, expected.transpose(0, 2, 1)[:, -len(baselines) :], atol=1e-9)


@given(forests(REGRESSORS))
def test_regressors_equal_shaps_approximation_in_python_and_sql(store, case):
    model, rows = case
    forest = store.add(model, replace=True)
    found, baselines = contributions(forest, rows)
    np.testing.assert_allclose(baselines + found.sum(axis=2), model.predict(rows)[:, None], atol=1e-9)
    expected = shap.TreeExplainer(model).shap_values(rows, approximate=True, check_additivity=False)
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-9)
    store.connection.register("given", pd.DataFrame(rows).add_prefix("x").reset_index())
    zoo.assert_same_rows(store.sql("from fql.explain('model', 'given', 'index')"), forest.explain(rows))


def stump(x, y, **options):
    return tree.DecisionTreeClassifier(random_state=0, **options).fit(pd.DataFrame({"x": x}), y)


def both_predictions(db, values):
    db.connection.register("given", pd.DataFrame({"id": range(len(values)), "x": np.array(values, float)}))
    in_sql = db.sql("from fql.predict('model', 'given', 'id') order by row_key").prediction.tolist()
    assert db["model"].predict("given", "id").prediction.tolist() == pytest.approx(in_sql, abs=1e-12)
    return in_sql


def test_inputs_are_rounded_to_float32(db):
    db.add(stump([1, 2], [0, 1]))
    assert both_predictions(db, [1.5 + 1e-9, 1.5 + 1e-6]) == [0, 1]
    model = stump([16777218, 16777220], [0, 1])
    db.add(model, replace=True)
    assert (
        both_predictions(db, [16777218, 16777219, 16777220])
        == model.predict(pd.DataFrame({"x": [16777218, 16777219, 16777220]})).tolist()
    )


def test_nan_and_null_are_both_missing_values(db):
    db.add(stump([1, 2, 8, 9, np.nan, np.nan], [0, 0, 1, 1, 0, 0]))
    db.sql("create table with_missing as from (values (0, 'nan'::double), (1, null), (2, 9)) as t(id, x)")
    assert db.sql("from fql.predict('model', 'with_missing', 'id') order by 1").prediction.tolist() == [0, 0, 1]
    assert db["model"].predict("with_missing", "id").prediction.tolist() == [0, 0, 1]


def test_an_is_missing_split_is_counted_apart(db):
    forest = db.add(stump([1, 2, np.nan, np.nan], [0, 0, 1, 1]))
    assert both_predictions(db, [1e30, np.inf, np.nan]) == [0, 0, 1]
    assert forest.splits().split_kind.tolist() == ["missing"]
    assert forest.split_stats().n_missing_splits.tolist() == [1]
    histogram = forest.threshold_histogram("x")
    assert histogram.bin.isna().all()
    assert dict(zip(histogram.chirality, histogram.weight, strict=True)) == {"greater": 2, "less_equal": 0}


def test_columns_bind_by_name(db):
    model, rows, _ = zoo.fitted("forest")
    forest = db.add(model)
    reordered = rows[rows.columns[::-1]].rename(columns=str.upper).assign(note="not a feature")
    pd.testing.assert_frame_equal(forest.explain(reordered), forest.explain(rows))


def test_outputs_are_named_by_class_and_target(db):
    def outputs(name, **options):
        return (
            db.add(zoo.fitted(name).model, replace=True, **options).predict(zoo.fitted(name).rows[:1]).output.tolist()
        )

    assert outputs("forest") == ["1"]
    assert outputs("forest of words") == ["high", "low", "mid"]
    assert outputs("forest of two targets", target_names=["delay", "cost"]) == ["delay", "cost"]
    assert outputs("forest of two class targets") == ["target_0=1", "target_1=0", "target_1=1", "target_1=2"]


@pytest.mark.parametrize("name", ["forest", "hist", "pipeline sparse xgboost"])
def test_positive_chooses_the_other_class(db, name):
    model, rows, _ = zoo.fitted(name)
    first, last = db.add(model, "first", positive="0"), db.add(model, "last")
    np.testing.assert_allclose(first.predict(rows).prediction, model.predict_proba(rows)[:, 0], atol=1e-6)
    np.testing.assert_allclose(contributions(first, rows)[0], -contributions(last, rows)[0], atol=1e-12)


def test_cover_and_baseline_are_weighted(db):
    db.add(stump([1, 2, 3, 4], [0, 0, 0, 1], class_weight="balanced"))
    nodes = db.sql("select n_rows, cover from fql.nodes order by node")
    assert nodes.n_rows.tolist() == [4, 3, 1]
    assert nodes.cover.tolist() == pytest.approx([4, 2, 2])
    assert db.sql("select baseline from fql.outputs").baseline[0] == pytest.approx(0.5)


def test_trees_with_no_split_count_in_the_mean(db):
    rows = pd.DataFrame({"x": [1.0, 2, 3]})
    model = ensemble.RandomForestRegressor(30, random_state=0).fit(rows, [0, 0, 9])
    assert 0 < sum(member.tree_.node_count == 1 for member in model.estimators_) < 30
    forest = db.add(model)
    assert both_predictions(db, [1, 2, 3]) == pytest.approx(model.predict(rows))
    zoo.assert_same_rows(db.sql("from fql.leaves('model', 'given', 'id')"), forest.leaves(rows))


def test_a_constant_target_has_no_contributions(db):
    rows = pd.DataFrame({"x": [1.0, 2, 3]})
    forest = db.add(ensemble.RandomForestRegressor(3).fit(rows, [7, 7, 7]))
    assert forest.explain(rows).contribution.tolist() == pytest.approx([0, 7] * 3)
    assert both_predictions(db, [1]) == pytest.approx([7])
    assert forest.split_stats().importance.tolist() == [0]
    assert forest.threshold_histogram("x").empty


@pytest.mark.parametrize("name", ["forest", "pipeline", "xgboost categories"])
def test_paths_select_exactly_the_rows_of_their_leaf(db, name):
    model, rows, _ = zoo.fitted(name)
    forest = db.add(model)
    forest.explain(rows, into="explained")
    reached = db.sql("""
        select c.row_key, p.tree, p.leaf
        from fql.paths as p
        join (select distinct row_key, feature, value, value_text from explained) as c using (feature)
        left join fql.path_labels as l
            on (l.tree, l.leaf, l.feature) = (p.tree, p.leaf, p.feature) and l.label = c.value_text
        group by all
        having bool_and(case
            when c.value is not null then c.value > p.low and c.value <= p.high
            when c.value_text is not null then l.label is not null
            else p.allows_missing end)
    """)
    zoo.assert_same_rows(reached, forest.leaves(rows))
