"""Steps that forestql probes, held to the Pipeline's own predictions, and refused by name where they cannot be."""

import math
import re
import textwrap
import zlib
from functools import cache

import category_encoders
import lightgbm
import numpy as np
import pandas as pd
import pytest
import shap
import xgboost
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    MinMaxScaler,
    OneHotEncoder,
    PowerTransformer,
    StandardScaler,
    TargetEncoder,
)

import forestql
import zoo
import zoo_catboost
import zoo_steps
from forestql import ForestQLError
from forestql.importers import import_model
from forestql.importers.hints import Hints
from forestql.importers.pipelines import chains
from zoo_steps import forest, function, on

pytestmark = pytest.mark.filterwarnings("ignore")

ROWS, TARGETS = zoo.trips()
ROWS = ROWS.assign(city=ROWS.carrier.fillna("none"), day=pd.date_range("2024-01-01", periods=len(ROWS)))
GRADES = {"AA": 1, "EV": 5, "WN": 6, "rare": 9}


@cache
def store():
    return forestql.connect()


def fitted(step, *columns, final=None):
    rows = ROWS[list(columns)]
    return make_pipeline(step, forest() if final is None else final).fit(rows, TARGETS["two"]), rows


def added(model, **options):
    return store().add(model, "m", replace=True, **options)


def assert_agrees(model, stored, rows, *, in_sql=False):
    expected, margin = zoo.native_predictions(model, rows), 1e-5 if hasattr(model[-1], "get_booster") else 1e-9
    np.testing.assert_allclose(zoo.grid(stored.predict(rows), "prediction", len(rows)), expected, atol=margin)
    if in_sql:
        store().connection.register("given", rows.assign(id=range(len(rows))))
        found = store().sql("from fql.explain(?, 'given', 'id')", [stored.name])
        zoo.assert_same_rows(found, stored.explain(rows.reset_index(drop=True)))


def test_float32_is_refused_where_a_function_and_a_later_scaler_may_compute_in_different_precisions():
    model, rows = fitted(
        make_pipeline(function(np.log1p), StandardScaler()), "distance", "stops", final=zoo_steps.xgb()
    )
    with pytest.raises(ForestQLError, match=r"'distance' is float32.*Cast it to double"):
        added(model).predict(rows.astype({"distance": "float32"}))


def test_rules_say_which_numbers_are_outside_a_functions_domain():
    model, rows = fitted(function(np.log1p), "distance")
    stored = added(model)
    assert stored.rules(rows).rule.str.contains("distance < -1").any()
    assert_agrees(model, stored, pd.DataFrame({"distance": [*FAR, np.nan]}), in_sql=True)


def test_a_cut_after_a_falling_function_is_said_in_the_columns_own_units():
    rows = pd.DataFrame({"price": [1.0, 2, 3, 4, 5, 6]})
    tree = forest().set_params(n_estimators=1, bootstrap=False)
    stored = added(make_pipeline(function(lambda x: 7 - 3 * x), tree).fit(rows, rows.price > 4))
    assert stored.splits().threshold.tolist() == [4.5]
    assert stored.predict(rows).prediction.tolist() == [0, 0, 0, 0, 1, 1]


FAR = [-1e15, -2000, -3.5, -0.5, 0.25, 0.8, 3e9, 1e15]
FUNCTIONS = {
    "NaN below the domain": (function(np.log1p), [*FAR, np.nan]),
    "NaN that is filled in": (make_pipeline(function(np.log1p), SimpleImputer()), [*FAR, np.nan]),
    "errors below the domain": (function(lambda x: x.map(lambda value: math.log(value - 0.7))), FAR[-3:]),
    "a pole": (function(lambda x: 1 / (1 + x)), FAR),
    "a cast that overflows": (function(lambda x: x.astype("int32")), FAR),
    "a marker that no row has": (function(lambda x: x.replace(-999, 2000)), [*FAR, -999, -998.5]),
    "a narrow band": (function(lambda x: x.assign(band=x.distance.between(700, 703))), [699.9, 700, 703, 703.1]),
    "a turn that is clipped off": (function(lambda x: x.clip(lower=0, upper=1e6) ** 2), FAR),
    "bins in any order": (make_pipeline(KBinsDiscretizer(9, encode="ordinal"), TargetEncoder()), FAR),
    "weights": (FeatureUnion([("a", StandardScaler())], transformer_weights={"a": -2}), FAR),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_numbers_far_from_the_training_rows_go_as_in_the_pipeline(name):
    step, values = FUNCTIONS[name]
    model, rows = fitted(step, "distance")
    assert_agrees(model, added(model), pd.concat([rows, pd.DataFrame({"distance": values})], ignore_index=True))


@pytest.mark.parametrize("func", [lambda x: np.log(x - 17), lambda x: x.map(lambda v: math.acos((v - 100) / 81))])
def test_a_function_whose_domain_leaves_out_one_is_folded(func):
    rows = ROWS[["stops"]] + 98.0
    model = make_pipeline(function(func), forest(GradientBoostingClassifier)).fit(rows, TARGETS["two"])
    assert_agrees(model, added(model), rows)


def test_an_encoded_column_that_a_selector_drops_is_not_a_feature():
    rows = ROWS[["city", "distance"]]
    model = make_pipeline(category_encoders.OrdinalEncoder(), SelectKBest(k=1), forest()).fit(rows, rows.distance > 700)
    stored = added(model)
    assert stored.features().feature.tolist() == ["distance"]
    assert_agrees(model, stored, rows)


def test_one_hot_bins_are_explained_as_the_original_trees_are(monkeypatch):
    """Contributions are the sums of shap's for the bins, and SHAP values those of a game between whole columns."""
    bins = KBinsDiscretizer(5, encode="onehot-dense", strategy="uniform")
    model, rows = fitted(bins, "distance", "stops")
    stored, binned = added(model), bins.transform(rows[:30])
    assert store().sql("select n_nodes from fql.models where model = 'm'").n_nodes[0] > sum(
        tree.tree_.node_count for tree in model[-1]
    )
    paths = shap.TreeExplainer(model[-1]).shap_values(binned, approximate=True)[..., 1].reshape(30, 2, 5).sum(axis=2)
    np.testing.assert_allclose(by_feature(stored.explain(rows[:30])), paths, atol=1e-9)

    def worth(tree, row, known, node=0):
        left, right = tree.children_left[node], tree.children_right[node]
        if left < 0:
            return tree.value[node, 0, 1]
        if tree.feature[node] // 5 in known:
            return worth(tree, row, known, right if row[tree.feature[node]] else left)
        covers = tree.weighted_n_node_samples
        return sum(covers[child] * worth(tree, row, known, child) for child in (left, right)) / covers[node]

    none, first, second, both = (
        np.array([np.mean([worth(tree.tree_, row, known) for tree in model[-1]]) for row in binned])
        for known in ((), (0,), (1,), (0, 1))
    )
    expected = np.column_stack([first - none + both - second, second - none + both - first]) / 2
    np.testing.assert_allclose(by_feature(stored.explain(rows[:30], method="shap")), expected, atol=1e-9)

    flips = stored.flips(rows[:30]).dropna(subset="new_value")
    changed = pd.DataFrame(
        [rows.loc[flip.row_key].to_dict() | {flip.feature: flip.new_value} for flip in flips.itertuples()]
    )
    assert (model.predict(changed) != model.predict(rows.loc[flips.row_key])).all()

    monkeypatch.setattr(chains, "MAX_ADDED_NODES", 5)
    with pytest.raises(ForestQLError, match=r"KBinsDiscretizer step .* 'distance', 'stops'.* too large"):
        import_model(model)


def by_feature(result):
    return result.pivot(index="row_key", columns="feature", values="contribution")[["distance", "stops"]]


class OwnOneHot(OneHotEncoder):
    pass


ENCODERS = {
    "another package's": (category_encoders.OrdinalEncoder(), "city"),
    "of numbers": (category_encoders.OneHotEncoder(cols=["gate"]), "gate"),
    "a subclass": (OwnOneHot(handle_unknown="ignore"), "city"),
    "a global dict": (function(lambda x: x.map(GRADES.get).astype(float)), "city"),
    "a literal": (function(lambda x: x.isin(["rare", "EV"])), "city"),
    "after a replacement": (make_pipeline(function(lambda x: x.replace("rare", "EV")), zoo.one_hot()), "city"),
}


@pytest.mark.parametrize("name", ENCODERS)
def test_a_label_that_the_step_knows_but_the_sample_lacks_is_not_taken_for_unseen(name):
    step, column = ENCODERS[name]
    model, rows = fitted(step, column)
    lacking, new = ("rare", "ZZ") if column == "city" else (25, 26)
    assert (
        model.predict_proba(rows[:1].assign(**{column: lacking}))[0, 1]
        != model.predict_proba(rows[:1].assign(**{column: new}))[0, 1]
    )
    stored = added(model, rows=rows[rows[column] != lacking])
    assert_agrees(model, stored, pd.concat([rows, rows[:1].assign(**{column: new})], ignore_index=True))


def test_a_known_label_that_is_scored_as_an_unseen_one_is_still_a_label():
    rows = ROWS[["city"]].assign(city=["once", *ROWS.city[1:]])
    model = make_pipeline(category_encoders.WOEEncoder(), forest()).fit(rows, TARGETS["two"])
    assert set(import_model(model).features[0].labels) == set(rows.city)


def test_a_strict_encoder_needs_no_sample_and_unseen_labels_are_refused():
    model, rows = fitted(category_encoders.OrdinalEncoder(handle_unknown="error"), "city")
    stored = added(model)
    assert_agrees(model, stored, rows)
    with pytest.raises(ForestQLError, match="'ZZ', a label that this model has not seen"):
        stored.predict(rows.assign(city="ZZ"))


SECRET = zlib.crc32(b"EV").to_bytes(4)


@pytest.mark.parametrize(
    "step",
    [
        make_pipeline(function(lambda x: x.map(str.lower)), zoo.one_hot()),
        function(lambda x: x.map(lambda label: zlib.crc32(label.encode()).to_bytes(4) == SECRET)),
    ],
    ids=["tidied", "hashed"],
)
def test_labels_that_only_rows_can_tell_need_rows_and_no_other_is_scored(step):
    model, rows = fitted(step, "city")
    with pytest.raises(ForestQLError, match=r"FunctionTransformer step.*'city'.*Pass rows="):
        added(model)
    stored = added(model, rows=rows)
    assert_agrees(model, stored, rows)
    with pytest.raises(ForestQLError, match="'Ev', a label that this model has not seen"):
        stored.predict(rows.assign(city="Ev"))


def test_a_sample_may_be_a_file_and_a_dropped_column_need_not_be_scored(tmp_path):
    model, rows = fitted(function(lambda x: x.assign(city=x.city.str.len(), d=x.day.dt.year)[["city"]]), "city", "day")
    rows.to_parquet(tmp_path / "sample.parquet")
    found = added(model, rows=tmp_path / "sample.parquet").predict(rows[["city"]]).prediction
    np.testing.assert_allclose(found, model.predict_proba(rows)[:, 1])


REFUSED = [
    (function(np.square), ["distance"], r"FunctionTransformer step \(from sklearn\).*'distance' is not monotone"),
    (function(lambda x: abs(x - 1e7)), ["distance"], "'distance' is not monotone"),
    (on((function(lambda x: x % 7), ["stops"])), ["stops"], "step 'functiontransformer' .*'stops' is not monotone"),
    (function(lambda x: x.assign(stops=x.stops - x.stops.mean())), ["stops", "load"], "of 'stops' in one row depends"),
    (function(lambda x: x.fillna(x.median())), ["load"], "'load' in one row depends on the other rows"),
    (function(pd.get_dummies), ["city"], "'city' in one row depends on the other rows"),
    (function(lambda x: x.load.fillna(x.city.map(GRADES)).to_frame()), ["load", "city"], "'load' from 'load', 'city'"),
    (
        function(lambda x: x.assign(r=x.stops / x.distance)),
        ["distance", "stops", "load"],
        r"""'r' from 'distance', 'stops'\..*\s+db.add.*derived=\{"r": "<SQL over distance, stops>"\}\)""",
    ),
    (function(lambda x: x.day.dt.month.rename("month").to_frame()), ["day"], "'month' from 'day'"),
]


@pytest.mark.parametrize(("step", "columns", "message"), REFUSED)
def test_what_no_split_can_stand_for_is_refused_by_name(step, columns, message):
    model, rows = fitted(step, *columns)
    for sample in [rows] if "day" in columns else [rows, None]:
        with pytest.raises(ForestQLError, match=message):
            import_model(model, Hints(rows=sample))


def with_ratio(rows):
    return rows.assign(ratio=rows.stops / rows.distance)


FALLBACKS = {
    "sparse text for xgboost": (
        make_pipeline(on((TfidfVectorizer(), "city"), sparse_threshold=1), zoo_steps.xgb()),
        ["city", "refund", "stops"],
        {"tfidfvectorizer__ev", "remainder__refund"},
    ),
    "a step with no names beside PCA": (
        make_pipeline(on((PCA(1), ["stops", "refund"]), (function(np.log1p), ["distance"])), forest()),
        ["distance", "stops", "refund"],
        {"pca__pca0", "functiontransformer__distance"},
    ),
    "a ratio in place of a column": (
        make_pipeline(on((function(lambda x: with_ratio(x)[["stops", "ratio"]]), ["distance", "stops"])), forest()),
        ["distance", "stops"],
        {"functiontransformer__stops", "functiontransformer__ratio"},
    ),
    "frames": (make_pipeline(function(with_ratio), forest()), ["distance", "stops"], {"ratio", "stops"}),
    "an imputer": (make_pipeline(KNNImputer(), StandardScaler(), forest()), ["load", "stops"], {"load", "stops"}),
}
if zoo_steps.HAS_SAMPLERS:
    FALLBACKS["a sampler last"] = (zoo_steps.with_sampler(KNNImputer()), ["load", "stops"], {"load", "stops"})


@pytest.mark.parametrize("name", FALLBACKS)
def test_the_advice_run_as_it_is_printed_gives_the_pipelines_numbers_under_real_names(db, name):
    pipeline, columns, names = FALLBACKS[name]
    rows = ROWS[columns]
    with pytest.raises(ForestQLError, match="do not say what the Pipeline does") as refusal:
        db.add(pipeline.fit(rows, TARGETS["two"]))
    code = re.search(r"^    steps = .*?\n\n", str(refusal.value), re.DOTALL | re.MULTILINE)[0]
    scope = {"db": db, "pipeline": pipeline, "rows": rows}
    exec(textwrap.dedent(code), scope)
    explained = scope["forest"].explain(scope["transformed"], scale="prediction")
    assert names <= set(explained.feature)
    found = explained.groupby("row_key").contribution.sum()
    np.testing.assert_allclose(found, pipeline.predict_proba(rows)[:, 1], atol=1e-6)


def test_short_integers_are_refused_where_a_function_would_round_them():
    # log1p(5) lies halfway between log1p(3) and log1p(8), which is on the cut.
    training, rows = pd.DataFrame({"stops": [3, 8] * 20}), pd.DataFrame({"stops": range(20)})
    model = make_pipeline(function(np.log1p), forest()).fit(training, training.stops > 5)
    assert (model.predict(rows) != model.predict(rows.astype("int8"))).any()
    stored = store().add(model, "short integers")
    assert_agrees(model, stored, rows.astype("int32"))
    with pytest.raises(ForestQLError, match="'stops' is int8"):
        stored.predict(rows.astype("int8"))


def test_a_power_that_overflows_on_ordinary_numbers(one_db):
    rows = pd.DataFrame({"x": -np.random.default_rng(0).gamma(2, 1e-5, 80)})
    model = make_pipeline(PowerTransformer(), StandardScaler(), zoo.forest(zoo.REGRESSOR)).fit(rows, np.arange(80))
    with pytest.raises(ValueError, match="infinity"):
        model.predict(pd.DataFrame({"x": [1.0]}))
    np.testing.assert_allclose(one_db.add(model, "model").predict(rows).prediction, model.predict(rows))
    with pytest.raises(ForestQLError, match="does not accept"):
        one_db["model"].predict(pd.DataFrame({"x": [1.0]}))


def test_booleans_are_refused_where_their_logarithm_is_rounded(one_db):
    rows = pd.DataFrame({"x": [True, False] * 10})
    model = make_pipeline(function(np.log1p), zoo.xgb(xgboost.XGBRegressor)).fit(rows, rows.x * 1.0)
    assert model.predict(rows)[0] != model.predict(rows.astype(float))[0]
    with pytest.raises(ForestQLError, match="'x' is bool"):
        one_db.add(model, "model").predict(rows)


def without_infinity(rows):
    return rows.replace([np.inf, -np.inf], np.nan)


WITH_MISSING = pd.DataFrame({"x": [np.nan, 1, 2, 3, 4, 5] * 10})


@pytest.mark.parametrize(
    ("step", "final", "scored", "refused"),
    [
        (function(np.log), zoo.forest(zoo.REGRESSOR), [-2, 1e-9], [0]),
        (function(np.log), zoo.lgbm(lightgbm.LGBMRegressor), [-2, 0], []),
        (make_pipeline(SimpleImputer(), function(np.sqrt)), GradientBoostingRegressor(n_estimators=2), [0], [-1e-9]),
        (function(without_infinity), zoo.lgbm(lightgbm.LGBMRegressor), [1e9], [np.inf]),
        (function(np.log), zoo_catboost.cat(zoo_catboost.REGRESSOR), [-2, 0, 1e-9], []),
        (FunctionTransformer(), zoo_catboost.cat(zoo_catboost.REGRESSOR), [-np.inf, -1e9, np.inf], []),
        (MinMaxScaler(clip=True), zoo.xgb(xgboost.XGBRegressor, missing=0), [-1e9, 1, 1.5], []),
    ],
)
def test_an_odd_number_is_scored_as_by_the_pipeline_or_refused(one_db, step, final, scored, refused):
    model = make_pipeline(step, final).fit(WITH_MISSING, WITH_MISSING.x.fillna(-20))
    forest = one_db.add(model, "model")
    with np.errstate(all="ignore"):
        expected = model.predict(rows := pd.DataFrame({"x": scored}, dtype=float))
    np.testing.assert_allclose(forest.predict(rows).prediction, expected, rtol=1e-6)
    for number in refused:
        one_db.connection.register("given", rows := pd.DataFrame({"x": [float(number)], "id": 1}))
        with pytest.raises(ForestQLError, match="a number that this model does not accept"):
            forest.predict(rows)
        with pytest.raises(ForestQLError, match="a number that this model does not accept"):
            one_db.sql("from fql.predict('model', 'given', 'id')")
