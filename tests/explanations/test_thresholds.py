"""Splits, their statistics and their histograms."""

import re

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn import ensemble, tree
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

import forestql
import zoo
from forestql import ForestQLError, chart
from forestql_cli.bars import print_thresholds


def crawled(model, output):
    """The article's table, by a plain loop over the trees."""
    records = []
    for number, member in enumerate(model.estimators_):
        nodes, depth = member.tree_, member.tree_.compute_node_depths() - 1
        weight, value = nodes.weighted_n_node_samples, nodes.value[:, 0, output]
        for node in np.flatnonzero(nodes.children_left >= 0):
            left, right = nodes.children_left[node], nodes.children_right[node]
            below = (weight[left] * nodes.impurity[left] + weight[right] * nodes.impurity[right]) / weight[node]
            records.append(
                {
                    "tree": number,
                    "depth": depth[node],
                    "feature": model.feature_names_in_[nodes.feature[node]],
                    "threshold": nodes.threshold[node] if np.isfinite(nodes.threshold[node]) else np.nan,
                    "cover": weight[node],
                    "impurity_decrease": nodes.impurity[node] - below,
                    "gain": weight[node] * (nodes.impurity[node] - below),
                    "chirality": "greater" if value[right] > value[left] + 1e-12 else "less_equal",
                    "majority_side": "greater"
                    if weight[right] * value[right] > weight[left] * value[left] + 1e-9
                    else "less_equal",
                }
            )
    return pd.DataFrame(records)


CASES = pytest.mark.parametrize(
    ("name", "output", "position"),
    [("forest", "1", 1), ("forest of words", "mid", 2), ("forest regressor", "target", 0)],
)


@CASES
def test_splits_equal_a_crawl_of_the_trees(db, name, output, position):
    model = zoo.fitted(name).model
    expected = crawled(model, position)
    found = db.add(model).splits().query("output == @output").reset_index(drop=True)
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, atol=1e-9)


@CASES
@pytest.mark.parametrize(("rule", "side"), [("rate", "chirality"), ("majority", "majority_side")])
def test_histograms_equal_numpys(db, name, output, position, rule, side):
    model = zoo.fitted(name).model
    histogram = db.add(model).threshold_histogram("load", 7, rule=rule).query("output == @output")
    splits = crawled(model, position).query("feature == 'load'")
    assert histogram.share.sum() == pytest.approx(1)
    for chirality, records in histogram.groupby("chirality"):
        own, binned = splits[splits[side] == chirality], records[records.bin.notna()]
        edges = [*binned.low, binned.high.iloc[-1]]
        assert len(binned) == 7
        np.testing.assert_allclose(
            binned.weight, np.histogram(own.dropna().threshold, edges, weights=own.dropna().gain)[0], atol=1e-9
        )
        assert records[records.bin.isna()].weight.sum() == pytest.approx(own[own.threshold.isna()].gain.sum())


def test_the_view_equals_the_macro(db):
    forest = db.add(zoo.fitted("forest of words").model)
    stored = forest.threshold_histograms().query("feature == 'distance'").reset_index(drop=True)
    computed = db.sql("from fql_private.histograms('model', 'distance', 20, 'rate', null, null)")
    pd.testing.assert_frame_equal(stored, forest.threshold_histogram("distance"), check_dtype=False)
    zoo.assert_same_rows(stored, computed)


def test_a_range_sets_the_edges_and_drops_no_weight(db):
    forest = db.add(zoo.fitted("forest").model)
    histogram = forest.threshold_histogram("distance", 4, low=400, high=800)
    assert histogram.high.tolist()[:3] == [500, 600, 700]
    assert histogram.weight.sum() == pytest.approx(forest.splits("distance").gain.sum())


def test_far_out_thresholds_do_not_flatten_the_picture(db):
    x = np.append(np.random.default_rng(0).random(600), [700, 900])
    model = ensemble.ExtraTreesClassifier(20, random_state=0).fit(
        x[:, None], np.append(np.sin(20 * x[:600]) > 0, [0, 1])
    )
    histogram = db.add(model).threshold_histogram("x0").groupby("bin").agg({"share": "sum", "high": "max"})
    assert histogram.high.max() > 700
    assert histogram.share.max() < 0.25


STUMPS = {
    "xgboost": lambda: XGBRegressor(n_jobs=1, n_estimators=1, max_depth=1),
    "scaled xgboost": lambda: zoo.make_pipeline(StandardScaler(), XGBRegressor(n_jobs=1, n_estimators=1, max_depth=1)),
    "lightgbm": lambda: LGBMRegressor(n_jobs=1, n_estimators=1, num_leaves=2, verbose=-1),
    "tree": lambda: tree.DecisionTreeRegressor(max_depth=1),
}


@pytest.mark.parametrize("name", STUMPS)
@pytest.mark.parametrize(("first", "step", "sign"), [(0, 1, 1), (-3, 1, -1), (0, 0.1, 1), (202_300, 1, -1)])
def test_a_condition_names_exactly_the_values_that_the_model_favours(db, name, first, step, sign):
    steps = np.tile(np.arange(8), 30)
    rows = pd.DataFrame({"x": np.round(first + step * steps, 1)})
    model = STUMPS[name]().fit(rows, sign * (steps >= 4))
    forest, predictions = db.add(model), model.predict(rows)
    split, histogram = forest.splits().squeeze(), forest.threshold_histogram("x")
    assert list(rows.eval(f"x {split.condition}")) == list(predictions == predictions.max())
    assert histogram.condition[histogram.weight.idxmax()] == split.condition
    at_cut, highest = model.predict(pd.DataFrame({"x": [split.threshold, rows.x.max()]}))
    assert split.threshold_side == ("greater" if at_cut == highest else "less_equal")


def test_a_strict_cut_lies_in_the_bin_below_its_threshold(db, capsys):
    rows = pd.DataFrame({"calls": np.tile(np.arange(8), 30)})
    forest = db.add(XGBRegressor(n_jobs=1, n_estimators=9).fit(rows, 30 * (rows.calls >= 4) + rows.calls))
    bins = forest.threshold_histogram("calls", 6, low=1, high=7).query("chirality == 'greater'")
    assert bins.loc[bins.weight.idxmax(), ["low", "high", "condition"]].tolist() == [3, 4, ">= 4"]
    assert bins.condition.iloc[0] == ">= 1 to >= 2"
    assert bins.low.iloc[0] < 1
    print_thresholds(forest.threshold_histogram("calls"), "calls")
    assert re.search(r"< 4 +█{22} \d+% +>= 4", capsys.readouterr().out)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize(
    ("name", "expected"),
    [("xgboost", "2024-03-01"), ("lightgbm", "2024-02-29 12:00:00"), ("tree", "2024-02-29 12:00:00")],
)
def test_a_dates_cuts_read_as_dates(db, unit, name, expected):
    dates = pd.date_range("2024-01-01", periods=120, unit=unit).repeat(3)
    forest = db.add(STUMPS[name]().fit(pd.DataFrame({"day": dates.astype("int64")}), 1.0 * (dates >= "2024-03-01")))
    db.connection.execute("update fql.features set value_type = 'timestamp', time_unit = ?", [unit])
    db.connection.execute("set TimeZone = 'Asia/Tokyo'")
    condition = forest.splits().condition[0]
    assert condition in ([f">= {expected}"] if name == "xgboost" else [f"> {expected}", f">= {expected}"])
    assert condition in set(forest.threshold_histogram("day", bins=5).condition)


@pytest.fixture(scope="module")
def scales():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "price": random.uniform(1e5, 9e5, 300),
            "latitude": random.uniform(40.7, 40.701, 300),
            "tiny": random.uniform(-1e-5, 1e-5, 300),
            "flag": random.integers(0, 2, 300),
            "day": pd.date_range("2023-01-01", periods=300, unit="us"),
        }
    )
    with forestql.connect() as db:
        yield (
            db.add(tree.DecisionTreeRegressor(random_state=0).fit(rows[["day"]], random.random(300)), "dates"),
            db.add(
                tree.DecisionTreeRegressor(random_state=0).fit(rows.drop(columns="day"), random.random(300) + rows.flag)
            ),
        )


@pytest.mark.parametrize("feature", ["price", "latitude", "tiny"])
def test_a_bin_label_is_short_and_close_to_its_edges(scales, feature):
    bins = scales[1].threshold_histogram(feature).query("chirality == 'greater'")
    edges = bins.bin_label.str.split(" to ", expand=True)
    np.testing.assert_allclose(
        edges.astype(float), bins[["low", "high"]], rtol=0, atol=(bins.high - bins.low).min() / 19
    )
    assert edges[0].is_unique
    assert edges[0].str.len().max() <= 9


def test_bin_labels_show_round_edges_one_cut_and_dates_as_people_write_them(scales):
    dates, numbers = scales
    assert numbers.threshold_histogram("price", 4, low=2e5, high=6e5).bin_label[1] == "300000 to 400000"
    assert set(numbers.threshold_histogram("flag").bin_label) == {"0.5"}
    march = pd.Timestamp("2023-03-01").value / 1000
    for hours, label in [
        (240, "2023-03-11 to 2023-03-21"),
        (6, "2023-03-01 06:00 to 2023-03-01 12:00"),
        (1 / 360, "2023-03-01 00:00:10 to 2023-03-01 00:00:20"),
    ]:
        assert dates.threshold_histogram("day", 3, low=march, high=march + 3 * hours * 3600e6).bin_label[1] == label


def test_bin_labels_differ_however_narrow_the_bins(scales):
    bins = scales[1].threshold_histogram("price", 50, low=5e5, high=5e5 + 1e-9)
    assert bins.bin_label.nunique() == 50


def with_missing_incomes(*, share):
    """The target rises at an income of 80, and where the income is missing."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"income": random.uniform(0, 100, 1500), "age": random.uniform(0, 100, 1500)})
    rows.loc[random.random(1500) < share, "income"] = np.nan
    return rows, 1.0 * (rows.income > 80) + 2 * rows.income.isna() + (rows.age > 50) + random.normal(0, 0.3, 1500)


LEARNERS = {
    "forest": lambda: ensemble.RandomForestRegressor(5, max_depth=6, random_state=0),
    "lightgbm": lambda: LGBMRegressor(n_jobs=1, n_estimators=8, verbose=-1),
    "xgboost": lambda: XGBRegressor(n_jobs=1, n_estimators=8),
}


@pytest.mark.parametrize(
    ("name", "fill"),
    [("forest", "median"), ("lightgbm", "mean"), ("xgboost", "median"), ("forest", -999), ("forest", 999)],
)
def test_only_the_cuts_around_an_imputed_value_are_flagged(db, capsys, name, fill):
    """Age is imputed too, and its real cutoff lies at its median, but none of its values was missing."""
    imputer = (
        SimpleImputer(strategy=fill) if isinstance(fill, str) else SimpleImputer(strategy="constant", fill_value=fill)
    )
    model = zoo.make_pipeline(imputer, StandardScaler(), LEARNERS[name]()).fit(*with_missing_incomes(share=0.2))
    histograms = db.add(model).threshold_histograms()
    flagged, value = histograms[histograms.is_imputed_cut], model[0].statistics_[0]
    assert set(flagged.feature) == {"income"}
    if isinstance(fill, str):
        assert ((flagged.low - 3 < value) & (value < flagged.high + 3)).all()
        assert flagged.share.sum() > 0.2
    else:
        assert ((flagged.min_threshold < 0) | (flagged.max_threshold > 100)).all()
    income = histograms[histograms.feature == "income"]
    assert "replaces missing ones" in " ".join(chart(income).title.subtitle)
    print_thresholds(income, "income")
    assert f"* {flagged.bin_label.iloc[0]}" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "share"), [("forest", 0.2), ("lightgbm", 0), ("xgboost", 0)])
def test_a_model_with_no_imputer_has_no_imputed_cut(db, name, share):
    histograms = db.add(LEARNERS[name]().fit(*with_missing_incomes(share=share))).threshold_histograms()
    assert not histograms.is_imputed_cut.any()
    assert list(histograms.bin_label == "missing") == list(histograms.bin.isna())


def test_split_stats_equal_pandas(db):
    model = zoo.fitted("forest").model
    splits, stats = crawled(model, 1), db.add(model).split_stats().set_index("feature").sort_index()
    first = splits.groupby(["feature", "tree"]).depth.min()
    assert stats.n_splits.tolist() == splits.groupby("feature").size().tolist()
    assert stats.n_trees.tolist() == first.groupby("feature").size().tolist()
    assert stats.n_roots.tolist() == (first == 0).groupby("feature").sum().tolist()
    np.testing.assert_allclose(stats.mean_min_depth, first.groupby("feature").mean())
    np.testing.assert_allclose(stats.gain, splits.groupby("feature").gain.sum())


@pytest.mark.parametrize("name", ["forest of two targets", "boosting", "boosting huber"])
def test_importance_equals_scikit_learns(db, name):
    model = zoo.fitted(name).model
    stats = db.add(model).split_stats().set_index("feature")
    np.testing.assert_allclose(stats.importance[model.feature_names_in_], model.feature_importances_, atol=1e-9)


def test_a_labels_weight_is_its_share_of_each_splits_gain(db):
    """One split, a against b, c and d, of 8 rows: Gini falls from 3/8 to 0, so the gain is 3.

    The other three go where an unseen label goes, so they are not listed.
    """
    rows = pd.DataFrame({"kind": list("aabbccdd")})
    model = zoo.make_pipeline(zoo.one_hot(), tree.DecisionTreeClassifier()).fit(rows, rows.kind == "a")
    histogram = db.add(model).label_histogram("kind")
    assert histogram[["label", "towards", "away"]].to_numpy().tolist() == [["a", pytest.approx(3), 0]]
    assert db.sql("select label from fql.split_labels where side = 'right'").label.tolist() == ["a"]


@pytest.mark.parametrize("name", ["pipeline", "lightgbm", "hist"])
def test_planted_labels_point_towards_the_output(db, name):
    model, rows, _ = zoo.fitted(name)
    histogram = db.add(model).label_histogram("carrier").dropna()

    def predicted(label):
        carrier = pd.Series(label, rows.index, "category" if rows.carrier.dtype == "category" else None)
        return model.predict_proba(rows.assign(carrier=carrier))

    told_apart = {label for label in ("EV", "WN") if (predicted(label) != predicted("unseen")).any()}
    assert told_apart
    assert set(histogram.nlargest(len(told_apart), "net").label) == told_apart


@pytest.mark.parametrize(
    ("feature", "options", "message"),
    [
        ("distanse", {}, "no feature 'distanse'. The nearest are: 'distance'"),
        ("carrier", {}, "is a category"),
        ("distance", {"bins": 0}, "bins must be"),
        ("distance", {"bins": 10**9}, "bins must be"),
        ("distance", {"rule": "most"}, "rule must be"),
        ("distance", {"low": 5, "high": 1}, "low the smaller"),
        ("distance", {"rule": "majority"}, "no majority side"),
    ],
)
def test_bad_arguments_are_named(db, feature, options, message):
    with pytest.raises(ForestQLError, match=message):
        db.add(zoo.fitted("hist").model).threshold_histogram(feature, **options)


def test_links_in_the_news_peak_near_fifteen(db, data):
    rows = pd.read_csv(data / "online_news_first39000.csv.gz").drop(columns="timedelta")
    model = ensemble.RandomForestClassifier(40, max_depth=8, random_state=0, n_jobs=2)
    histogram = db.add(model.fit(rows.drop(columns="shares"), rows.shares >= 1400)).threshold_histogram("num_hrefs")
    greater = histogram.query("chirality == 'greater'")
    assert greater.share.sum() > 0.8
    assert 10 < greater.loc[greater.weight.idxmax(), "high"] < 20
