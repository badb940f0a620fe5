"""Findings are held to the model's own predictions for changed rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

import forestql
import zoo
from forestql import ForestQLError

COMPARISONS = {">": np.greater, ">=": np.greater_equal, "<": np.less, "<=": np.less_equal}


@pytest.fixture(scope="module")
def store():
    with forestql.connect() as db:
        yield db


def findings(db, model, rows, features, notes=None, targets=None):
    forest = db.add(model, "m", replace=True)
    db.sql("delete from fql.annotations")
    if notes is not None:
        forest.annotate(notes)
    db.connection.register("given", rows)
    found = (db.sql("from fql.findings('m', 'given', ?, targets := ?)", [name, targets]) for name in features)
    return pd.concat(found)


def test_both_predictions_are_means_over_rows_with_only_that_feature_changed(store):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"calls": random.poisson(2.5, 600), "fee": random.normal(60, 15, 600).round(1)})
    rows["plan"] = pd.Categorical(random.choice(list("abcd"), 600))
    rows["logins"] = np.where(random.random(600) < 0.2, np.nan, random.poisson(5, 600))
    risk = 2 * (rows.calls > 3) - 2 * (rows.fee < 50) + 1.5 * (rows.plan == "c") + 2 * rows.logins.isna() - 1
    model = HistGradientBoostingClassifier(max_iter=15, max_depth=3).fit(rows, random.logistic(size=600) < 2 * risk)
    rows = rows[:150]
    found = findings(store, model, rows, rows.columns).set_index("feature")
    assert list(found.operator.str[0]) == [">", "<", "i", "i"]
    assert (found.cutoff["calls"], round(found.cutoff["fee"], -1), list(found.labels["plan"])) == (4, 50, ["c"])
    for feature, finding in found.iterrows():
        if finding.operator in COMPARISONS:
            meets = COMPARISONS[finding.operator](rows[feature], finding.cutoff)
        else:
            meets = rows[feature].isin(finding.labels) if finding.operator == "in" else rows[feature].isna()
        # Every row gets the value of every row.
        changed = rows.iloc[np.tile(np.arange(150), 150)].assign(**{feature: rows[feature].repeat(150).array})
        means = model.predict_proba(changed)[:, 1].reshape(150, 150).mean(axis=1)
        expected = [means[~meets].mean(), means[meets].mean()]
        # Only fee has more values than a curve has points.
        tolerance = 0.005 if feature == "fee" else 1e-9
        assert [finding.prediction_without, finding.prediction_with] == pytest.approx(expected, abs=tolerance)
        assert finding.support == pytest.approx(meets.mean())
        verb = "raises" if expected[1] > expected[0] else "lowers"
        assert finding.sentence.endswith(
            f'{verb} the chance of "True" from {finding.prediction_without:.0%} to {finding.prediction_with:.0%}.'
        )


def test_sentences_use_the_annotations_and_numbers_that_a_person_would_say(store):
    random = np.random.default_rng(1)

    def some(*values):
        return random.choice(values, 500)

    rows = pd.DataFrame(
        {
            "month": some(202210, 202211, 202212, 202301),
            "latitude": random.uniform(40.69, 40.71, 500).round(5),
            "debt": some(0.1, 0.3, 0.5, 0.7, 0.9),
            "shop": some(0, 0, 1),
            "plan": some("a", "b", "c", "d", "e"),
            "idle": 1.0,
        }
    )
    price = 100_000 + 40_000 * (rows.month > 202212) + 20_000 * (rows.latitude > 40.706) - 9_000 * (rows.debt < 0.2)
    price += 5_000 * rows.shop + 2_000 * rows.plan.isin(["a", "b"]) + 1 * (rows.plan == "b")
    encoder = make_column_transformer((zoo.one_hot(), ["plan"]), remainder="passthrough")
    model = make_pipeline(encoder, DecisionTreeRegressor(random_state=0)).fit(rows, price.to_numpy())
    notes = [("debt", None, "Debt", "%"), ("shop", "1", "business", None), ("plan", "b", "Basic", None)]
    notes = pd.DataFrame([*notes, ("(target)", None, None, "$")], columns=["feature", "label", "title", "unit"])
    sentences = findings(store, model, rows, rows.columns, notes, ["SalePrice"]).sentence
    assert [text.split(" from $")[0] for text in sentences] == [
        "month of 202301 or more raises the predicted SalePrice",
        "latitude above 40.706 raises the predicted SalePrice",
        "Debt of 20% or less lowers the predicted SalePrice",
        'shop "business" raises the predicted SalePrice',
        'plan "Basic" or "a" raises the predicted SalePrice',
        "The model never uses idle.",
    ]


def test_a_threshold_that_is_itself_a_value_is_on_its_own_side(store):
    rows = pd.DataFrame({"dose": np.tile([0.05, 0.05, 0.07, 0.1, 0.15], 20)})
    model = XGBRegressor(n_jobs=1, n_estimators=1, learning_rate=1, reg_lambda=0).fit(rows, 2 + (rows.dose >= 0.1))
    assert list(findings(store, model, rows, ["dose"]).sentence) == [
        "dose of 0.1 or more raises the predicted target from 2 to 3."
    ]
    flat = store.sql("with few as (from given where dose < 0.1) from fql.findings('m', 'few', 'dose')")
    assert list(flat.sentence) == ["dose makes no difference on average to the predicted target."]
    with pytest.raises(ForestQLError, match="no feature 'does'"):
        store.sql("from fql.findings('m', 'given', 'does')")


def test_a_date_is_named_as_one(store):
    rows = pd.DataFrame({"day": pd.date_range("2023-01-01", periods=40, unit="us")})
    model = DecisionTreeRegressor().fit(rows, 1.0 * (rows.day >= "2023-02-01"))
    assert findings(store, model, rows, ["day"]).sentence.item().startswith("day on or after 2023-02-01 raises")
