"""Weak segments: a planted one is found, noise yields none, and the numbers are those of the clause's rows."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import stats

import zoo
from forestql import ForestQLError

REGIONS = ["north", "south", "east", "west"]


def shops(n_rows, seed):
    random = np.random.default_rng(seed)
    numbers = {name: random.random(n_rows) for name in "xyz"}
    rows = pd.DataFrame(numbers).assign(region=pd.Categorical(random.choice(REGIONS, n_rows), REGIONS))
    signal = 3 * (rows.x > 0.7) + 2 * ((rows.x > 0.7) & (rows.region == "east")) + 2 * (rows.y < 0.15) + rows.z / 2
    return rows, signal, random


@pytest.fixture(scope="module")
def sales():
    rows, signal, _ = shops(3000, 0)
    return zoo.store().add(
        LGBMRegressor(n_estimators=40, learning_rate=0.3, n_jobs=1, verbose=-1).fit(rows, signal), "sales"
    )


def in_sql(rows, arguments):
    zoo.store().connection.register("reviewed", rows)
    return zoo.store().sql(f"from fql.weak_segments({arguments})")


def selected(rows, clause):
    zoo.store().connection.register("reviewed", rows.assign(at_row=range(len(rows))))
    return np.isin(range(len(rows)), zoo.store().sql(f"select at_row from reviewed where {clause}").at_row)


def test_each_planted_segment_is_found_once(sales):
    rows, signal, random = shops(8000, 1)
    planted = [(rows.x > 0.7) & (rows.region == "east"), rows.y < 0.15]
    truth = signal + random.normal(0, 1, len(rows)) * np.where(planted[0], 3, 1) + 1.5 * planted[1]
    found = sales.weak_segments(rows, truth)
    assert list(found["rank"]) == [1, 2]
    for clause, expected in zip(found.clause, planted, strict=True):
        assert (selected(rows, clause) == expected).mean() > 0.99
    assert list(sales.weak_segments(rows, truth, top=1).rule) == [found.rule[0]]
    assert sales.weak_segments(rows, truth, min_support=0.1).support.min() >= 0.1


def test_noise_yields_none(sales):
    for seed in range(12):
        rows, signal, random = shops(2000, seed + 10)
        noise = random.standard_t(3, len(rows)) if seed % 2 else random.normal(0, 1, len(rows))
        assert sales.weak_segments(rows, signal + noise).empty


def test_rare_events_among_identical_rows_yield_none_and_a_cell_of_them_is_found():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.integers(0, 2, (4000, 3)), columns=list("abc"))
    model = LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(rows, random.random(4000) < 0.03)
    forest = zoo.store().add(model, "events")
    assert all(forest.weak_segments(rows, random.random(4000) < 0.03).empty for _ in range(8))
    is_planted = rows.sum(axis=1) == 3
    [clause] = forest.weak_segments(rows, random.random(4000) < np.where(is_planted, 0.4, 0.03)).clause
    assert (selected(rows, clause) == is_planted).all()


@pytest.mark.parametrize(
    ("name", "output"), [("pipeline", None), ("hist three", "low"), ("lightgbm zero as missing", None)]
)
def test_the_numbers_are_those_of_the_clause_in_any_order_and_in_sql(name, output):
    (model, fitted_on, _), forest, (rows, targets) = zoo.fitted(name), zoo.added(name), zoo.trips(2000, seed=5)
    target = zoo.RECIPES[name][2]
    rows = rows[fitted_on.columns].astype(fitted_on.dtypes)
    truth = targets[target].mask(rows.load.fillna(2) > 1, targets[target].min()).mask(rows.index % 10 == 0)
    predictions = zoo.native_predictions(model, rows)[:, list(model.classes_).index(output) if output else -1]
    outcomes = (truth == output).where(truth.notna()).astype(float) if output else truth
    losses, given = (predictions - outcomes) ** 2, rows.assign(truth=truth)

    found = forest.weak_segments(given, "truth", output=output)
    assert len(found)
    assert found.excess_loss.is_monotonic_decreasing
    for rule in found.itertuples():
        own = selected(rows, rule.clause) & truth.notna()
        expected = own.sum(), losses[own].mean(), losses.mean(), predictions[own].mean(), outcomes[own].mean()
        assert (rule.n_rows, rule.loss, rule.overall_loss, rule.mean_prediction, rule.target_mean) == pytest.approx(
            expected
        )
    shuffled = given.sample(frac=1, random_state=0)
    for again in (
        forest.weak_segments(pa.table(shuffled).to_reader(), "truth", output=output),
        in_sql(shuffled, f"'{name}', 'reviewed', 'truth', output := {output!r}".replace("None", "null")),
    ):
        zoo.assert_same_rows(again.drop(columns="clause"), found.drop(columns="clause"))  # It suits the types.
        np.testing.assert_allclose(again.sort_values("rank").p_value, found.p_value, rtol=1e-6)


def test_the_tail_of_the_normal_distribution():
    found = zoo.store().sql("select range / 2 as z, fql_private.normal_tail(z) as p from range(4, 40)")
    assert (found.p / stats.norm.sf(found.z)).between(1, 1.005).all()


@pytest.mark.parametrize(
    ("name", "truth", "options", "message"),
    [
        ("forest", 2, {}, "has '2'"),
        ("forest", np.nan, {}, "No row has a known outcome"),
        ("forest", 1, {"depth": 11}, "depth must be a whole number"),
        ("hist three", "low", {}, "Say which output"),
        ("isolation forest", 1, {}, "finds outliers"),
    ],
)
def test_bad_input_is_named(name, truth, options, message):
    given, forest = zoo.fitted(name).rows[:5].assign(truth=truth), zoo.added(name)
    with pytest.raises(ForestQLError, match=message):
        forest.weak_segments(given, "truth", **options)
    with pytest.raises(ForestQLError, match=message):
        in_sql(given, f"'{name}', 'reviewed', 'truth'" + "".join(f", {key} := {options[key]!r}" for key in options))
