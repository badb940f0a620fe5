"""Flips of several features, against trying every combination of values on the original model."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor
from test_flips import decide

import zoo
import zoo_derived
from forestql import ForestQLError
from forestql.explanations import combined_flips
from forestql.explanations.tried_values import TriedValues
from forestql.kernels.link_bounds import FUNCTIONS, bound_link
from forestql.model.links import Link, Step, Term

ALLOWED = {
    "distance": [150.0, 400, 700, 1100, 1900],
    "stops": [0, 1, 2, 3, 5],
    "load": [-1.5, -0.4, 0.3, 1.2],
    "refund": [-20.0, 0, 15],
    "carrier": ["AA", "EV"],
}
COSTS, DIRECTIONS = {"carrier": 0.2, "stops": 1.5}, {"distance": "down"}
CASES = [
    ("forest of words", {}),
    ("forest of two targets", {"output": 0, "cutoff": 3.01}),
    ("xgboost categories", {"output": 2, "cutoff": 0.4}),
    ("pipeline sparse xgboost", {}),
    ("isotonic of pipelines", {}),
]


def with_options(rows, found):
    """One row per option, with its changes made."""
    options = found.groupby(["row_key", "option"], sort=False)
    changed = rows.loc[options.row_key.first()].reset_index(drop=True)
    for number, change in zip(options.ngroup(), found.itertuples(), strict=True):
        is_text = pd.notna(change.new_value_text)
        changed.loc[number, change.feature] = change.new_value_text if is_text else change.new_value
    return changed, options.first().reset_index()


def assert_library_confirms(model, rows, found, position=None, cutoff=None):
    changed, options = with_options(rows, found[found.n_changes > 0])
    assert (
        decide(model, changed, position, cutoff) != decide(model, rows.loc[options.row_key], position, cutoff)
    ).all()
    predictions = zoo.native_predictions(model, changed)
    assert (np.abs(predictions - options[["new_prediction"]].to_numpy()).min(axis=1) < zoo.tolerance(model)).all()


def least_costs(model, forest, rows, allowed, position, cutoff):
    """Rows by the number of changes, from 1 to 3."""
    choices = np.array(list(product(*(range(-1, len(values)) for values in allowed.values()))))
    choices = choices[np.isin((choices >= 0).sum(axis=1), [1, 2, 3])]
    own = rows.iloc[np.arange(len(rows)).repeat(len(choices))]
    trials, costs = own.copy(), np.zeros(len(own))
    for (feature, values), picked in zip(allowed.items(), np.tile(choices, (len(rows), 1)).T, strict=True):
        new, cost = np.array(values)[picked], np.ones(len(own))
        trials[feature] = own[feature].mask(picked >= 0, new)
        if feature != "carrier":
            cuts, steps = forest.splits(feature).threshold.dropna(), new - own[feature].to_numpy()
            cost = np.where(np.isnan(steps), 1, np.abs(steps) / (cuts.max() - cuts.min()))
            cost[(steps > 0) & (feature in DIRECTIONS)] = np.inf
        costs += np.where(picked >= 0, COSTS.get(feature, 1) * cost, 0)
    costs[decide(model, trials, position, cutoff) == decide(model, own, position, cutoff)] = np.inf
    costs, sizes = costs.reshape(len(rows), -1), (choices >= 0).sum(axis=1)
    return np.column_stack([costs[:, sizes == size].min(axis=1) for size in (1, 2, 3)])


@pytest.mark.parametrize(("name", "decision"), CASES)
def test_the_cheapest_options_equal_brute_force(name, decision):
    model, everyone, _ = zoo.fitted(name)
    rows, forest, db = everyone[:30], zoo.added(name), zoo.store()
    allowed = {feature: values for feature, values in ALLOWED.items() if feature in rows}
    position, cutoff = decision.get("output"), decision.get("cutoff")
    outputs = db.sql("from fql.outputs where model = ? order by position", [name]).output
    options = {"features": list(allowed), "allowed": allowed, "directions": DIRECTIONS, "max_changes": 3}
    options |= {"costs": {feature: cost for feature, cost in COSTS.items() if feature in rows}, "cutoff": cutoff}
    options["output"] = None if position is None else outputs[position]
    found = forest.flips(rows, **options)
    assert_library_confirms(model, rows, found, position, cutoff)

    expected = least_costs(model, forest, rows, allowed, position, cutoff)
    expected[:, 1:][expected[:, 1:] > 0.999999 * np.minimum.accumulate(expected, axis=1)[:, :-1]] = np.inf
    least = found.pivot_table("total_cost", "row_key", "n_changes", "min").reindex(index=rows.index, columns=[1, 2, 3])
    np.testing.assert_allclose(least.fillna(np.inf), expected)
    assert least[2].count()
    assert found.is_cheapest[found.option == 1].all()
    each = found.groupby(["row_key", "option"])
    np.testing.assert_allclose(each.cost.transform("sum"), found.total_cost)
    assert each.feature.transform("nunique").tolist() == found.n_changes.tolist()

    db.connection.register("few_trips", rows[:8].reset_index())
    named = ", ".join(f"{option} := ${option}" for option in options)
    in_sql = db.sql(f"from fql.flips($model, 'few_trips', 'index', {named})", options | {"model": name})
    zoo.assert_same_rows(found[found.row_key < 8], in_sql)


@pytest.mark.parametrize(("name", "cutoff"), [("hist", 0.6), ("tuned threshold", None)])
def test_both_searches_agree_on_all_round_values(monkeypatch, name, cutoff):
    model, rows, _ = zoo.fitted(name)
    options = {"rows": rows[:10], "cutoff": cutoff, "features": zoo.NUMBERS, "max_changes": 3}
    found = zoo.added(name).flips(**options)
    assert set(found.n_changes) >= {1, 2}
    assert_library_confirms(model, rows, found, cutoff=cutoff)
    monkeypatch.setattr(combined_flips, "MAX_STARTS", 10_000)
    monkeypatch.setattr(TriedValues, "has_inputs", True)
    zoo.assert_same_rows(zoo.added(name).flips(**options), found)


@pytest.mark.parametrize("limit", ["MAX_BRANCHES", "MAX_STARTS"])
def test_a_search_that_stops_early_claims_no_proof(monkeypatch, limit):
    model, rows, _ = zoo.fitted("hist")
    options = {"rows": rows[:20], "features": zoo.NUMBERS, "max_changes": 2}
    exact = zoo.added("hist").flips(**options).groupby("row_key").total_cost.min()
    monkeypatch.setattr(combined_flips, limit, 2)
    monkeypatch.setattr(TriedValues, "has_inputs", limit == "MAX_STARTS")
    found = zoo.added("hist").flips(**options)
    assert_library_confirms(model, rows, found)
    best = found[found.option == 1]
    is_dearer = best.total_cost > best.row_key.map(exact) + 1e-9
    assert is_dearer.any()
    assert not best.is_cheapest[is_dearer].any()
    assert set(exact.index) <= set(found.row_key)


def test_a_row_is_left_out_only_if_it_is_proved_to_have_no_flip(one_db, monkeypatch):
    """Nothing reaches the cutoff. The bounds prove that, but there are too many starts to try them all."""
    train = pd.DataFrame({"x": np.arange(600), "y": np.arange(600) * 7 % 600})
    forest = one_db.add(DecisionTreeRegressor(random_state=0).fit(train, (train.x + 2 * train.y) / 10))
    rows = train[:2].assign(id=[1, 2])
    one_db.connection.register("given", rows)
    assert forest.flips(rows, "id", cutoff=200, max_changes=2).empty

    in_sql = one_db.sql("from fql.flips('model', 'given', 'id', cutoff := 200, max_changes := 2) order by row_key")
    assert in_sql[["row_key", "option", "n_changes"]].to_numpy().tolist() == [[1, 0, 0], [2, 0, 0]]
    assert in_sql.prediction.tolist() == [0, 1.5]
    assert in_sql[["feature", "new_value", "new_prediction", "new_decision", "total_cost"]].isna().all(axis=None)
    assert not in_sql.is_cheapest.any()
    monkeypatch.setattr(TriedValues, "has_inputs", True)
    zoo.assert_same_rows(forest.flips(rows, "id", cutoff=200, max_changes=2), in_sql)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_links_bounds_hold_and_are_exact_at_a_point(function):
    term = Term(function, -0.7, 2.0, -0.5, 1e-3, ((1, 1.5, 2, 3), (0, 1, 0.2, 0.6)))
    term = term._replace(shift=0.3) if function in ("plain_square", "logit") else term
    link = Link((Step((term,) * 6, (0, 0)), Step((Term(shift=1.0),) * 3)), (0, 0, 0))
    steps, sums = combined_flips._link_steps(link.stages), np.random.default_rng(0).uniform(-2, 2, (50, 6))
    for some in sums, sums[:2], sums[:1]:
        bounds, predictions = np.column_stack([some.min(axis=0), some.max(axis=0)]), link(some)
        bound_link(steps, bounds, np.empty_like(bounds))
        assert ((bounds[:3, 0] - 1e-12 <= predictions) & (predictions <= bounds[:3, 1] + 1e-12)).all()
    np.testing.assert_allclose(bounds[:3].T, predictions.repeat(2, axis=0))


def test_derived_features_follow_all_the_changes(one_db):
    rows, target = zoo_derived.loans()
    model = zoo_derived.pipeline().fit(rows, target)
    forest, rows = one_db.add(model, rows=rows, derived=zoo_derived.DERIVED), rows[:12]
    allowed = {"debt": [2e3, 9e3, 16e3, 25e3, 4e4], "income": [20_000, 45_000, 70_000, 110_000], "age": [20, 75]}
    options = {"features": [*allowed], "allowed": allowed, "max_changes": 3, "costs": {"age": 0.01}}
    found = forest.flips(rows, **options)
    assert found.n_changes.max() > 1
    assert found.is_cheapest[found.option == 1].all()
    assert_library_confirms(model, rows, found)
    one_db.connection.register("given", rows.reset_index())
    named = ", ".join(f"{option} := ${option}" for option in options)
    zoo.assert_same_rows(found, one_db.sql(f"from fql.flips('model', 'given', 'index', {named})", options))
    # Not every value of an input can be tried.
    searched = forest.flips(rows[:1], features=["debt", "income"], max_changes=2)
    assert_library_confirms(model, rows, searched)
    assert not searched.is_cheapest.any()


@pytest.fixture(scope="module")
def steps():
    """The prediction is 1 from 0 to 0.2, 0 from 0.3 to 2,140 and 1 from 9,000 on."""
    rows = pd.DataFrame({"x": [0, 0.1, 0.2, 0.3, 1.7, 2140, 9000]})
    return zoo.store().add(DecisionTreeRegressor().fit(rows, [1, 1, 1, 0, 0, 0, 1]), "steps")


@pytest.mark.parametrize(
    ("value", "options", "expected"),
    [
        (100, {}, [0.2]),
        (0.1, {}, [0.3]),
        (100, {"directions": {"x": "up"}}, [5571]),
        (100, {"allowed": {"x": {"min": 1}}}, [5571]),
        (100, {"allowed": {"x": {"min": 6000, "max": 7000}}}, [6000]),
        (100, {"allowed": {"x": {"min": 1, "max": 5000}}}, []),
        (9500, {"allowed": {"x": {"max": 50.125}}}, [50.125]),
        (9500, {"allowed": {"x": {"max": 50}}, "directions": {"x": "up"}}, []),
    ],
)
def test_ranges_directions_and_round_values(steps, value, options, expected):
    rows = pd.DataFrame({"id": [1], "x": [float(value)]})
    assert steps.flips(rows, cutoff=0.5, **options).new_value.tolist() == expected
    zoo.store().connection.register("one_row", rows)
    named = "".join(f", {option} := ${option}" for option in options)
    in_sql = zoo.store().sql(f"from fql.flips('steps', 'one_row', 'id', cutoff := 0.5{named})", options)
    assert in_sql.new_value.tolist() == expected


def test_a_repeated_call_follows_the_types_of_its_own_rows(steps):
    found = [steps.flips(pd.DataFrame({"x": [x]}), cutoff=0.5).new_value.item() for x in (100.0, 100, 100.0)]
    assert found == [0.2, 0, 0.2]


def test_a_pair_of_numbers_is_a_range_but_a_list_is_not(steps):
    rows = pd.DataFrame({"x": [100.0]})
    found = [steps.flips(rows, cutoff=0.5, allowed={"x": given}).new_value.item() for given in [(1, 8e3), [1, 8e3]]]
    assert found == [5571, 8000]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_changes": 4}, "max_changes must be a whole number from 1 to 3"),
        ({"directions": {"load": "higher"}}, "must be 'up' or 'down', not 'higher'"),
        ({"directions": {"gate": "up"}}, "has no direction"),
        ({"costs": {"lod": 2}}, "no feature 'lod'"),
        ({"costs": {"load": 0}}, "must be a positive number"),
        ({"allowed": {"load": {"low": 1}}}, "takes only a min and a max"),
        ({"allowed": {"load": {"min": 2, "max": 1}}}, "min is above its max"),
        ({"allowed": {"gate": {"min": 3}}}, "has no range"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ForestQLError, match=message):
        zoo.added("hist").flips(zoo.fitted("hist").rows, **options)
