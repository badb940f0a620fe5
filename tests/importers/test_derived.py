"""Columns that a Pipeline computes from others. Rows stay raw, and every answer is held to the whole Pipeline's."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import forestql
import pictures
import zoo
from forestql import ForestQLError
from zoo_derived import DERIVED, loans, pipeline, with_load

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS, TARGET = loans()
NEW = loans(60, seed=1)[0]


@cache
def store():
    return forestql.connect()


@cache
def case(is_calibrated):
    model = pipeline(takes_infinity=False)
    model = (CalibratedClassifierCV(model, cv=2) if is_calibrated else model).fit(ROWS, TARGET)
    return model, store().add(model, f"loans {is_calibrated}", rows=ROWS, derived=DERIVED)


def chance(model, rows):
    return model.predict_proba(rows)[:, 1]


def in_sql(call, forest, rows):
    store().connection.register("given", rows.assign(id=range(len(rows))))
    return store().sql(f"from fql.{call}", [forest.name])


@pytest.mark.parametrize("is_calibrated", [False, True])
def test_raw_rows_get_the_pipelines_predictions_at_every_boundary(is_calibrated):
    model, forest = case(is_calibrated)
    cuts = forest.splits("load").boundary.to_numpy()
    edges = np.concatenate([cuts, np.nextafter(cuts, np.inf)])
    rows = pd.concat([NEW, NEW.sample(len(edges), replace=True, random_state=0).assign(debt=edges, income=1)])
    rows = rows.reset_index(drop=True)
    np.testing.assert_allclose(forest.predict(rows).prediction, chance(model, rows), atol=1e-12)
    zoo.assert_same_rows(in_sql("explain(?, 'given', 'id')", forest, rows), forest.explain(rows))


def test_a_derived_column_is_explained_under_its_name_and_never_read_from_the_rows():
    _, forest = case(False)
    why = forest.explain(NEW.assign(load=-1))
    np.testing.assert_array_equal(why.query("feature == 'load'").value, NEW.debt / NEW.income)
    assert list(why.query("feature == 'route'").value_text) == list(NEW.home + "-" + NEW.work)
    assert not why.is_unseen.any()


@pytest.mark.parametrize("is_calibrated", [False, True])
@pytest.mark.parametrize(("debt", "income"), [(5.0, 0), (-5.0, 0), (1e45, 1)])
def test_a_derived_number_that_the_pipeline_refuses_is_refused(is_calibrated, debt, income):
    model, forest = case(is_calibrated)
    rows = NEW[:1].assign(debt=debt, income=income)
    with pytest.raises(ValueError, match="infinity"):
        chance(model, rows)
    message = "'load' has .*, a number that this model does not accept"
    with pytest.raises(ForestQLError, match=message):
        forest.predict(rows)
    with pytest.raises(ForestQLError, match=message):
        in_sql("predict(?, 'given', 'id')", forest, rows)
    with pytest.raises(ForestQLError, match=message):
        store().sql(forest.to_sql("predict", "given", "id", dialect="duckdb"))


@pytest.mark.parametrize(
    ("later", "is_refused"),
    [
        (FunctionTransformer(np.clip, kw_args={"a_min": -9, "a_max": 9}), False),
        (FunctionTransformer(lambda rows: rows.replace(np.inf, 0)), True),  # The trees would read it as large.
    ],
)
def test_a_later_step_decides_whether_infinity_is_scored(later, is_refused):
    raw = ROWS[["debt", "income"]]
    model = make_pipeline(FunctionTransformer(with_load), later, zoo.forest(n_estimators=2)).fit(raw, TARGET)
    forest = store().add(model, "later", rows=raw, derived={"load": DERIVED["load"]}, replace=True)
    rows = raw.assign(income=0)
    if is_refused:
        with pytest.raises(ForestQLError, match="'load' has 'inf'"):
            forest.predict(rows)
    else:
        np.testing.assert_allclose(forest.predict(rows).prediction, chance(model, rows))


def test_flips_and_the_report_avoid_dividing_by_a_zero_that_the_sample_has(tmp_path, monkeypatch):
    monkeypatch.setattr("forestql.report.page._vega", lambda: "")
    raw = ROWS[["debt", "income"]].mask(ROWS.debt.isna(), 0, axis=0)
    model = make_pipeline(FunctionTransformer(with_load), SimpleImputer(), zoo.forest(n_estimators=2)).fit(raw, TARGET)
    forest = store().add(model, "zeros", rows=raw, derived={"load": DERIVED["load"]})
    assert list(forest.features().dropna(subset="search_low").search_low > 0) == [False, True]
    flips = forest.flips(raw[raw.income > 0][:20], features="income").query("n_changes > 0")
    assert len(flips) > 10
    np.testing.assert_allclose(
        flips.new_prediction, chance(model, raw.loc[flips.row_key].assign(income=[*flips.new_value]))
    )
    figures = pictures.unpacked(forest.report(tmp_path / "report.html", raw, TARGET))["figures"]
    assert "not tried for 'debt', 'income'" in figures["findings 0"]["note"]
    assert figures["permutation"]["marks"]["feature"] == ["load"] * 5


def test_a_file_gives_the_frames_scores(tmp_path):
    _, forest = case(False)
    NEW.to_csv(tmp_path / "loans.csv", index=False)
    zoo.assert_same_rows(forest.predict(tmp_path / "loans.csv"), forest.predict(NEW))


def test_dependence_on_a_raw_column_recomputes_what_derives_from_it():
    model, forest = case(False)
    found = forest.partial_dependence(NEW, ["age", "income"], points=5)
    expected = [chance(model, NEW.assign(**{each.feature: each.value})).mean() for each in found.itertuples()]
    np.testing.assert_allclose(found.prediction, expected)
    assert found.query("feature == 'income'").prediction.nunique() > 2
    curve = in_sql("partial_dependence(?, 'given', 'income', points := 5)", forest, NEW)
    np.testing.assert_allclose(curve.prediction, found.query("feature == 'income'").prediction)
    surface = forest.dependence_surface(NEW, "age", "debt", points=3).dropna(subset="other_value")
    expected = [chance(model, NEW.assign(age=at.value, debt=at.other_value)).mean() for at in surface.itertuples()]
    np.testing.assert_allclose(surface.prediction, expected)


def test_permutation_importance_of_raw_columns_equals_scikit_learns():
    model, forest = case(False)
    expected = permutation_importance(model, ROWS, TARGET, scoring="accuracy", n_repeats=2, random_state=0)
    found = forest.permutation_importance(
        ROWS, TARGET, repeats=2, metric="accuracy", features=["debt", "income", "day"]
    )
    for name, own in found.groupby("feature"):
        np.testing.assert_allclose(own.importance, expected.importances[ROWS.columns.get_loc(name)], atol=1e-12)


def test_the_pipeline_confirms_every_flip():
    model, forest = case(False)
    rows = NEW[:12]
    flips = forest.flips(rows)
    assert {"debt", "income"} <= set(flips.feature) <= set(rows.columns)
    changed = pd.concat(
        rows.loc[[flip.row_key]].assign(
            **{flip.feature: pd.Timestamp(flip.new_value_text) if flip.feature == "day" else flip.new_value}
        )
        for flip in flips.itertuples()
    )
    np.testing.assert_allclose(flips.new_prediction, chance(model, changed))
    assert (model.predict(changed) != model.predict(rows.loc[flips.row_key])).all()
    zoo.assert_same_rows(in_sql("flips(?, 'given', 'id')", forest, rows), flips)


def test_a_rules_clause_runs_on_the_raw_table():
    _, forest = case(False)
    rules = in_sql("rules(?, 'given')", forest, NEW)
    assert rules.rule.str.contains("load").any()
    counts = [store().sql(f"select count(*) as n from given where {clause}").n[0] for clause in rules.clause]
    assert counts == list(rules.n_rows)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda forest: forest.flips(NEW, features="load"), "'load' is derived"),
        (lambda forest: forest.partial_dependence(NEW, "debt", exact=True), "'debt' has no exact steps"),
        (lambda forest: forest.predict(NEW.drop(columns="day")), "no column 'day'"),
        (lambda forest: forest.predict(NEW.astype({"debt": "float32"})), "'debt' is float32"),
        (lambda forest: in_sql("predict(?, 'given', 'id')", forest, NEW.astype({"debt": "float32"})), "is float32"),
    ],
)
def test_what_cannot_be_answered_is_refused(ask, message):
    with pytest.raises(ForestQLError, match=message):
        ask(case(False)[1])


@pytest.mark.parametrize(
    ("derived", "message"),
    [
        (DERIVED | {"load": "income / debt"}, "'load' in derived= differs"),
        # It is right for every row of the sample.
        (DERIVED | {"load": "abs(debt) / income"}, "'load' in derived= differs"),
        (DERIVED | {"other": "debt"}, "names 'other'"),
        ({"load": DERIVED["load"]}, "derives 'month' from 'day'"),
    ],
)
def test_sql_that_is_wrong_needless_or_absent_is_refused(derived, message):
    with pytest.raises(ForestQLError, match=message):
        store().add(case(False)[0], rows=ROWS, derived=derived)
