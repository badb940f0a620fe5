"""Charts are rendered, and their marks are read off the axes."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

import forestql
import pictures
import zoo
from forestql import chart
from forestql.charts.choosing import KINDS
from forestql.charts.style import FAINT, INK, LOWERS, RAISES
from scenes import days, panels


@pytest.fixture(scope="module")
def results():
    model, rows, target = zoo.fitted("pipeline")
    with forestql.connect() as db:
        forest = db.add(model)
        explained = forest.explain(rows[:30])
        drift = forest.drift(explained, forest.explain(rows[30:60]))
        other = db.add(clone(model).fit(rows[:200], target[:200]), "other")
        return {
            "thresholds": forest.threshold_histogram("load", 6),
            "labels": forest.label_histogram("carrier").dropna(),
            "beeswarm": explained,
            "waterfall": explained[explained.row_key == 3],
            "contribution": explained[explained.feature == "load"],
            "drivers": forest.drivers(explained, rows, segment="stops"),
            "drift": drift,
            "trend": pd.concat([drift.assign(period=period) for period in "ab"], ignore_index=True),
            "compare": forest.compare(other),
            "compare_runs": forest.compare_runs(explained, other.explain(rows[:30])),
            "rules": forest.rules(rows, target, top=6),
            "flips": forest.flips(rows[:30]),
            "average_contributions": forest.average_contributions(rows),
            "dependence_surface": forest.dependence_surface(rows, "stops", "carrier"),
            "partial_dependence": forest.partial_dependence(rows, "load", points=6),
            "permutation_importance": forest.permutation_importance(rows, target, 2),
            "split_stats": forest.split_stats(),
            "feature_dendrogram": forest.feature_dendrogram(rows),
            "feature_correlations": forest.feature_correlations(rows),
            "interactions": forest.interactions(),
            "interaction_strength": forest.interaction_strength(rows, 15, sample=10),
            "monotonicity": forest.monotonicity(rows=rows[:20]),
            **pictures.reviews(forest, rows, target, "carrier", "load"),
        }


def assert_at(panel, axis, positions, expected):
    np.testing.assert_allclose(panel.read(axis, positions), expected, atol=1.5 * panel.pixel(axis))


def assert_named_at(panel, x, y, names, expected):
    """Each name's marks stand at its values, in any order."""
    drawn = pd.DataFrame({"name": panel.names("y", y), "x": np.asarray(x)}).sort_values(["name", "x"])
    wanted = pd.DataFrame({"name": list(names), "value": np.asarray(expected)}).sort_values(["name", "value"])
    assert list(drawn.name) == list(wanted.name)
    assert_at(panel, "x", drawn.x, wanted.value)


@pytest.mark.parametrize("kind", KINDS)
def test_a_panel_among_others_is_drawn_as_it_is_alone(results, kind):
    (alone,) = panels(chart(results[kind]))
    apart = "output" if KINDS[kind].source == "performance" else "model"  # There, models share a panel.
    both = panels(chart(pd.concat([results[kind].assign(**{apart: name}) for name in "ab"])))
    assert len(both) == 2
    assert len(alone.marks) > 3
    for panel in both:
        assert panel.labels == alone.labels
        assert panel.marks == alone.marks


def test_each_dependence_panel_rises_upwards_and_fills_its_height(db):
    model, rows, _ = zoo.fitted("forest")
    result = db.add(model).partial_dependence(rows, ["distance", "load"], points=6)
    for panel, feature in zip(panels(chart(result, rows=rows)), ["distance", "load"], strict=True):
        line, known = panel.of("line"), result[result.feature == feature].dropna(subset="value")
        assert_at(panel, "x", line.x, known.value)
        assert_at(panel, "y", line.y, known.prediction)
        assert panel.read("y", 0) > panel.read("y", 200)
        assert np.ptp(list(panel.labels["y"].values())) > 120
        assert panel.of("rect").y.min() > line.y.max()


def test_a_histograms_bars_span_their_bins_and_reach_their_shares(results):
    (panel,), result = panels(chart(results["thresholds"])), results["thresholds"].dropna(subset="bin")
    bars = panel.of("rect")[: len(result)]
    zero = panel.of("rule").y[0]
    assert ((bars.y < zero - 1) <= (bars.fill == RAISES)).all()
    assert ((bars.y + bars.height > zero + 1) <= (bars.fill == LOWERS)).all()
    ticks = {text: abs(y - zero) for text, y in panel.labels["y"].items()}
    farthest = max(ticks, key=ticks.get)
    np.testing.assert_allclose(bars.height / ticks[farthest] * float(farthest[:-1]) / 100, result.share, atol=0.01)
    is_inner = result.bin.between(1, 4).to_numpy(bool)
    assert_at(panel, "x", bars.x[is_inner], result.low[is_inner])
    assert_at(panel, "x", (bars.x + bars.width)[is_inner], result.high[is_inner])


def test_label_bars_go_right_to_raise_and_left_to_lower(results):
    (panel,), result = panels(chart(results["labels"])), results["labels"]
    bars, zero = panel.of("rect"), panel.of("rule").x[0]
    signed = np.where(bars.x < zero - 0.5, -bars.width, bars.width)
    net = pd.Series(signed).groupby(np.array(panel.names("y", bars.y + 7))).sum()[result.label]
    np.testing.assert_allclose(net / net.abs().max(), result.net / result.net.abs().max(), atol=0.01)


@pytest.mark.parametrize(
    ("kind", "column"),
    [("beeswarm", "contribution"), ("average_contributions", "mean"), ("permutation_importance", "importance")],
)
def test_dots_stand_beside_their_feature_at_their_value(results, kind, column):
    (panel,), result = panels(chart(results[kind])), results[kind].query("feature != '(baseline)'")
    dots = panel.of("symbol")
    assert_named_at(panel, dots.x, dots.y, result.feature, result[column])


@pytest.mark.parametrize(("kind", "column"), [("average_contributions", "mean_abs"), ("split_stats", "importance")])
def test_bars_end_at_their_value(results, kind, column):
    (panel,), result = panels(chart(results[kind])), results[kind]
    bars = panel.of("rect")
    assert_named_at(panel, bars.x + bars.width, bars.y + bars.height / 2, result.feature, result[column])


@pytest.mark.parametrize("kind", ["drift", "compare_runs"])
def test_a_change_runs_from_zero_to_its_value(results, kind):
    (panel,), result = panels(chart(results[kind])), results[kind].query("abs(change) > 1e-12")
    bars = panel.of("rect")
    ends = np.where(bars.fill == RAISES, bars.x + bars.width, bars.x)
    assert_named_at(panel, ends, bars.y + 7, result.feature, result.change)


def test_two_models_shares_stand_beside_their_feature(results):
    (panel,), result = panels(chart(results["compare"])), results["compare"]
    for fill, column in (FAINT, "importance_before"), (INK, "importance_after"):
        dots = panel.of("symbol").groupby("fill").get_group(fill)
        assert_named_at(panel, dots.x, dots.y, result.feature, result[column])


def test_each_cell_of_drivers_holds_its_segments_difference(results):
    (panel,), result = panels(chart(results["drivers"])), results["drivers"]
    cells = panel.of("text")
    drawn = cells.text.set_axis([panel.names("y", cells.y), panel.names("x", cells.x)])
    assert len(drawn) == len(result)
    for row in result.itertuples():
        text = drawn[f"{row.segment} ({row.n_rows} row{'s' * (row.n_rows > 1)})", row.feature]
        assert float(text.replace("\N{MINUS SIGN}", "-")) == pytest.approx(100 * row.difference, abs=0.5)


def test_a_rule_runs_from_the_overall_rate_to_its_own(results):
    (panel,), result = panels(chart(results["rules"])), results["rules"]
    bars = panel.of("rect").sort_values("y")
    overall = np.full(len(result), np.mean(zoo.fitted("pipeline").target == result.output.astype(int)[0]))
    assert_at(panel, "x", bars.x, np.minimum(overall, result.target_mean))
    assert_at(panel, "x", bars.x + bars.width, np.maximum(overall, result.target_mean))


def test_flips_are_counted_and_one_rows_end_at_their_new_predictions(results):
    result = results["flips"]
    (panel,) = panels(chart(result))
    bars, counts = panel.of("rect"), result.groupby(["feature", "decision"], observed=True).size()
    assert_at(panel, "x", np.sort(bars.x + bars.width), np.sort(counts))
    own = result[result.row_key == result.row_key.mode()[0]]
    (panel,) = panels(chart(result, row=own.row_key.iloc[0]))
    bars = panel.of("rect")
    assert_at(
        panel, "x", np.sort(np.where(bars.fill == RAISES, bars.x + bars.width, bars.x)), np.sort(own.new_prediction)
    )


def test_a_scatter_has_missing_values_in_its_margin(results):
    (panel,), result = panels(chart(results["contribution"])), results["contribution"]
    result = result.sort_values("value", key=pd.isna, kind="stable")
    dots, is_known = panel.of("symbol"), result.value.notna().to_numpy()
    assert_at(panel, "y", dots.y, result.contribution)
    assert_at(panel, "x", dots.x[is_known], result.value[is_known])
    assert set(dots.x[~is_known]) == set(panel.of("text").x)
    assert dots.x[~is_known].min() > dots.x[is_known].max() + 20


def test_a_waterfall_runs_from_the_baseline_to_the_total(results):
    (panel,), result = panels(chart(results["waterfall"])), results["waterfall"].set_index("feature").contribution
    assert_at(panel, "x", panel.of("symbol").x, [result["(baseline)"], result.sum()])
    bars = panel.of("rect")
    features = [name.split(" = ")[0] for name in panel.names("y", bars.y + 8)]
    np.testing.assert_allclose(bars.width * panel.pixel("x"), result[features].abs(), atol=2 * panel.pixel("x"))


def test_a_dendrograms_branches_end_at_their_distances(results):
    (panel,), result = panels(chart(results["feature_dendrogram"])), results["feature_dendrogram"]
    joins = panel.of("rule").query("x == x2")
    assert_at(panel, "x", np.unique(joins.x), np.unique(result.distance[result.feature.isna()]))
    assert set(panel.of("rule").y) >= set(panel.of("symbol").y)


@pytest.mark.parametrize(
    ("kind", "across", "down", "column"),
    [
        ("dependence_surface", "value", "other_value_text", "prediction"),
        ("feature_correlations", "feature", "other_feature", "correlation"),
        ("interactions", "feature", "other_feature", "contrast"),
        ("interaction_strength", "feature", "other_feature", "strength"),
    ],
)
def test_the_darkest_cell_is_the_highest(results, kind, across, down, column):
    (panel,), result = panels(chart(results[kind])), results[kind]
    cells = panel.of("rect").query("fill != 'white'")
    light = cells.fill.str.findall(r"\d+").map(lambda parts: sum(map(int, parts)))
    cells = cells[light == light.min()]
    darkest = zip(
        panel.names("x", cells.x + cells.width / 2), panel.names("y", cells.y + cells.height / 2), strict=True
    )
    highest = result.loc[result[column].abs().idxmax()]
    assert (str(highest[across]).removesuffix(".0"), highest[down]) in darkest


@pytest.mark.parametrize(
    ("model", "values", "sides"),
    [
        (XGBRegressor(n_jobs=1, n_estimators=2), range(8), ["< 4", "≥ 4"]),
        (XGBRegressor(n_jobs=1, n_estimators=2), range(2), ["< 1", "≥ 1"]),
        (LGBMRegressor(n_jobs=1, n_estimators=2, verbose=-1), range(2), ["≤ 0", "> 0"]),
        (RandomForestRegressor(2), range(2), ["≤ 0.5", "> 0.5"]),
    ],
)
def test_a_count_or_a_flag_shows_both_sides_of_its_cut(db, model, values, sides):
    rows = pd.DataFrame({"calls": np.tile(values, 40)})
    (panel,) = panels(
        chart(db.add(model.fit(rows, 1.0 * (rows.calls >= len(values) / 2))).threshold_histogram("calls"))
    )
    assert [*panel.labels["y"], *panel.of("text").text] == sides
    bar = panel.of("rect").query("width > 1").squeeze()
    assert bar.x == pytest.approx(panel.of("rule").x[0], abs=1)
    assert bar.x + bar.width < panel.of("text").x[0]


def test_a_date_features_axes_are_dates(db):
    dates = pd.date_range("2023-01-01", periods=300, unit="us")
    rows = pd.DataFrame({"id": range(300), "day": dates})
    target = (dates >= "2023-06-01") + np.random.default_rng(0).normal(0, 0.4, 300)
    forest = db.add(RandomForestRegressor(10, max_depth=5, random_state=0).fit(rows[["day"]], target), "m")
    db.connection.from_df(rows).create("my_rows")

    (panel,) = panels(chart(forest.threshold_histogram("day")))
    tallest = panel.of("rect").nlargest(1, "height").squeeze()
    start, end = panel.read("x", [tallest.x - 1, tallest.x + tallest.width + 1])
    assert start < days("2023-05-31 12:00") < end < start + 20

    for curve in forest.partial_dependence(rows, "day"), db.sql("from fql.partial_dependence('m', 'my_rows', 'day')"):
        (panel,) = panels(chart(curve, rows=rows))
        assert_at(panel, "x", panel.of("line").x, np.sort(curve.value) / 86_400e6)

    explained = db.sql("from fql.explain('m', 'my_rows', 'id') order by row_key")
    (panel,) = panels(chart(explained, feature="day"))
    assert_at(panel, "x", panel.of("symbol").x, days(dates))
    assert "day = 2023-01-03" in panels(chart(explained, row=2))[0].labels["y"]


def test_two_models_cutoffs_of_a_date_are_dates(db):
    rows = pd.DataFrame({"day": pd.date_range("2013-08-01", periods=60, unit="us")})
    first, second = (
        db.add(DecisionTreeRegressor().fit(rows, 1.0 * (rows.day >= day)), day) for day in ("2013-08-10", "2013-09-02")
    )
    (panel,) = panels(chart(first.compare(second)))
    assert list(panel.of("text").text) == ["cutoff 2013-08-09 12:00:00 → 2013-09-01 12:00:00"]


@pytest.mark.parametrize(
    ("values", "label"),
    [
        (range(1995, 2000), r"199\d"),
        ([202210, 202211, 202212, 202301, 202302, 202303], r"20221[0-2]|20230[1-3]"),
        ([20230130, 20230131, 20230201, 20230202], r"2023013[01]|2023020[12]"),
        (np.linspace(40.7001, 40.7019, 7), r"40\.70\d\d"),
        ([0, 1], "0|1"),
        (range(200_000, 203_000, 500), r"20\d,\d00"),
    ],
)
def test_an_axis_suits_its_values(values, label):
    result = pd.DataFrame({"feature": "x", "value": np.array(values, float), "value_text": None})
    result = result.assign(prediction=result.index, contribution=result.index, row_key=result.index)
    for drawn in chart(result.drop(columns=["row_key", "contribution"])), chart(result.drop(columns="prediction")):
        (panel,) = panels(drawn)
        assert len(panel.labels["x"]) > 1
        assert all(re.fullmatch(label, text) for text in panel.labels["x"]), panel.labels["x"]
    assert np.ptp(np.diff(panel.of("symbol").x)) < 1


def test_the_cutoffs_of_months_have_whole_labels():
    edges = np.linspace(202303, 202305, 9)
    result = pd.DataFrame({"low": edges[:-1], "high": edges[1:], "weight": 1, "min_threshold": edges[:-1].round()})
    (panel,) = panels(chart(result.assign(feature="month", chirality="greater")))
    assert list(panel.labels["x"]) == ["202303", "202304", "202305"]


def test_a_heat_map_names_every_label_and_keeps_them_apart():
    labels = [None, "missing", *(f"Paid search, keyword {number:02}, spring campaign" for number in range(48))]
    result = pd.DataFrame(product(labels, labels), columns=["value_text", "other_value_text"])
    (panel,) = panels(
        chart(result.assign(feature="a", other_feature="b", value=np.nan, other_value=np.nan, prediction=1))
    )
    for axis in "xy":
        assert len(panel.labels[axis]) == len(labels)
        assert np.diff(sorted(panel.labels[axis].values())).min() > 11


def test_single_rows_are_drawn_at_their_own_probabilities(db):
    model, rows, _ = zoo.fitted("pipeline")
    result = db.add(model).partial_dependence(rows[:30], ["carrier", "distance"], points=5, ice=True)
    labels, numbers = panels(chart(result))
    own = result[result.feature == "carrier"]
    faint = labels.of("symbol").query("opacity < 1")
    assert_named_at(labels, faint.x, faint.y, own.value_text.astype(object).fillna("missing"), own.prediction)
    assert all(0 <= tick <= 1 for tick in [*labels.ticks("x"), *numbers.ticks("y")])


@pytest.mark.parametrize(
    ("moves", "fits"), [([0.4, 0.35, -0.3], True), ([-0.3, -0.1, -0.1 - 1e-16], True), ([0.9, -0.8], False)]
)
def test_a_waterfall_of_probabilities_names_none_below_0_or_above_1(moves, fits):
    features = ["(baseline)", *"abc"[: len(moves)]]
    result = pd.DataFrame({"row_key": 0, "feature": features, "value": 1.0, "value_text": None})
    result = result.assign(contribution=[0.5, *moves])
    result.attrs["scale"] = "probability"
    drawn = chart(result)
    (panel,) = panels(drawn)
    assert all(0 <= tick <= 1 for tick in panel.ticks("x"))
    assert drawn.title.text == f"Why row 0 gets {abs(0.5 + sum(moves)):.0%}"
    bars = panel.of("rect")
    assert (np.abs(panel.read("x", [*bars.x, *(bars.x + bars.width)]) - 0.5) < 0.51).all() == fits
