"""Settings and column types that change what a library predicts, each held to the library's own answer."""

import datetime
import uuid
from decimal import Decimal

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from forestql import ForestQLError
from forestql.importers import import_model
from forestql.importers.hints import Hints
from forestql.importers.library_inputs import input_frame

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RANDOM = np.random.default_rng(3)
ROWS = pd.DataFrame({"size": RANDOM.normal(size=200).round(1), "shop": RANDOM.integers(0, 5, 200)})
SALES = ROWS["size"] + np.array([3, 0, 5, 1, 8])[ROWS.shop]
XGBOOST_VERSION = tuple(map(int, xgboost.__version__.split(".")[:2]))


def tree():
    return DecisionTreeRegressor(max_depth=5, random_state=0)


def xgb(kind=xgboost.XGBRegressor, **settings):
    return kind(n_estimators=4, max_depth=3, n_jobs=1, **settings)


def light(kind=lightgbm.LGBMRegressor, **settings):
    return kind(n_estimators=4, verbose=-1, n_jobs=1, min_child_samples=3, min_data_per_group=3, **settings)


def shops(labels, dtype=None):
    return ROWS.assign(shop=pd.Series([labels[shop % len(labels)] for shop in ROWS.shop], dtype=dtype))


def encoded(final, encoder=None):
    encoder = encoder or OneHotEncoder(handle_unknown="ignore")
    return make_pipeline(make_column_transformer((encoder, ["shop"]), remainder="passthrough"), final)


def assert_predicts(forest, rows, expected):
    np.testing.assert_allclose(forest.predict(rows).prediction, expected, rtol=1e-5, atol=1e-5)


LABELS = {
    "nanoseconds": (list(pd.date_range("2025-03-01", periods=5)), "M8[ns]"),
    "zoned": (list(pd.date_range("2025-03-01", periods=5, tz="Asia/Tokyo")), None),
    "bands": (list(pd.IntervalIndex.from_breaks([-np.inf, 0, 2.5, np.inf])), "category"),
    "months": (list(pd.period_range("2025-01", periods=5, freq="M")), None),
    "dates": ([datetime.date(2025, 1, 1), datetime.date.max], object),
    "uuids": ([uuid.UUID(int=7), uuid.UUID(int=8)], object),
    "bytes": ([b"north", b"south"], object),
    "decimals": ([Decimal("1.50"), Decimal("2.50")], object),
    "integers as objects": ([4, 9, 11], object),
}


@pytest.mark.parametrize("name", LABELS)
def test_labels_and_an_unseen_one_have_the_users_type(db, name):
    labels, dtype = LABELS[name]
    rows = shops(labels, dtype)
    model = encoded(tree()).fit(rows, SALES)
    ensemble = import_model(model)
    assert ensemble.features[1].labels == tuple(labels)
    probes = input_frame(ensemble.features, 2, np.array([[0.0, 0.0], [0, len(labels)]]))
    known, unseen = probes[1].tolist()
    assert (known, type(unseen)) == (labels[0], type(known))
    assert unseen not in labels
    assert_predicts(db.add(model), rows, model.predict(rows))


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (encoded(tree()), shops([True, False, np.nan], object)),
        (encoded(tree()), shops([True, False], bool)),
        (HistGradientBoostingRegressor(max_iter=3, categorical_features=["shop"]), shops([4, 9, 11], object)),
        (light(), shops([True, False], "category")),
        (xgb(enable_categorical=True, feature_types=["q", "c"]), ROWS),
        (xgb(enable_categorical=True, missing=2), shops([*"abcde"], "category")),
        (make_pipeline(make_pipeline("passthrough", StandardScaler()), tree()), ROWS),
        (make_pipeline(FeatureUnion([("no", "drop"), ("yes", StandardScaler())]), tree()), ROWS),
        (
            make_pipeline(make_column_transformer((OneHotEncoder(), ["shop"]), sparse_threshold=1), xgb(missing=-9)),
            ROWS,
        ),
        (make_pipeline(StandardScaler(), tree()), pd.DataFrame({"day": pd.date_range("2025-01-01", periods=200)})),
    ],
)
def test_ordinary_models_predict_their_training_rows(db, model, rows):
    assert_predicts(db.add(model.fit(rows, SALES)), rows, model.predict(rows))


@pytest.mark.parametrize("final", [light(), xgb(enable_categorical=True)])
def test_a_category_column_passes_through_a_pipeline(db, final):
    rows = shops([10, 20, 30, 40, 50], "category")
    steps = make_column_transformer((StandardScaler(), ["size"]), remainder="passthrough")
    model = make_pipeline(steps.set_output(transform="pandas"), final).fit(rows, SALES)
    assert_predicts(db.add(model), rows, model.predict(rows))


def test_none_as_a_native_category_goes_its_own_way_and_not_an_unseen_labels(db):
    rows = shops(["a", "b", "c", "d", None], object)
    model = HistGradientBoostingRegressor(max_iter=5, categorical_features=["shop"]).fit(rows, SALES)
    rows.loc[:9, "shop"] = "new"
    assert_predicts(db.add(model), rows, model.predict(rows))
    polar = pl.DataFrame({"size": rows["size"].to_numpy(), "shop": rows.shop.tolist()})
    assert_predicts(db["model"], polar, model.predict(rows))
    with pytest.raises(ForestQLError, match="None from NaN in 'shop'"):
        import_model(model.fit(shops(["a", None, np.nan], object), SALES))


@pytest.mark.parametrize("later", [ROWS.shop < 3, ROWS.shop == 1])
def test_lightgbm_trained_further_keeps_the_first_batchs_codes(db, later):
    first = light().fit(ROWS, SALES, categorical_feature=["shop"])
    model = light().fit(ROWS[later], SALES[later], categorical_feature=["shop"], init_model=first)
    assert_predicts(db.add(model), ROWS, model.predict(ROWS))


def test_lightgbm_labels_that_belong_to_a_number_are_refused():
    rows = ROWS.assign(size=pd.Categorical(100 + ROWS.index % 7))
    with pytest.raises(ForestQLError, match="which columns its lists of labels belong to"):
        import_model(light().fit(rows, SALES, categorical_feature=["shop"]))


def test_lightgbm_numeric_labels_beside_a_flag_are_accepted(db):
    rows = shops([1, 2], "category").assign(size=(ROWS["size"] > 0) * 1)
    model = light().fit(rows, SALES)
    assert_predicts(db.add(model), rows, model.predict(rows))


def test_xgboost_missing_applies_to_codes(db):
    model = xgb(missing=-1, enable_categorical=True, feature_types=["c", "q"])
    rows = shops([0, 1, 2, 3, -1])[["shop", "size"]].to_numpy()
    assert_predicts(db.add(model.fit(rows, SALES)), rows, model.predict(rows))
    rows = shops(["a", "b", "c", "d", np.nan])
    pipeline = encoded(model, OrdinalEncoder(encoded_missing_value=-1)).fit(rows, SALES)
    assert_predicts(db.add(pipeline, "encoded"), rows, pipeline.predict(rows))


def test_the_user_states_what_xgboost_did_not_record(db, tmp_path):
    rows = shops([0, 1, -99, 3, 4])
    model = xgb(missing=-99).fit(rows, SALES)
    model.save_model(tmp_path / "model.json")
    for given in (tmp_path / "model.json", model.get_booster(), model):
        assert_predicts(db.add(given, missing=-99, replace=True), rows, model.predict(rows))
    assert not hasattr(model.get_booster(), "missing")


def test_missing_zero_scores_dense_rows_as_sparse_ones(db):
    matrix = sparse.csr_matrix(ROWS.to_numpy())
    model = make_pipeline(MaxAbsScaler(), xgb()).fit(matrix, SALES)
    assert not np.allclose(model.predict(matrix), model.predict(matrix.toarray()))
    assert_predicts(db.add(model, missing=0), matrix.toarray(), model.predict(matrix))
    assert np.isnan(model[-1].missing)


@pytest.mark.parametrize(
    ("model", "missing", "message"),
    [(xgb(missing=-1), 0, "has missing=-1"), (encoded(light()), 0, "XGBoost models only"), (xgb(), "?", "a number")],
)
def test_a_missing_that_cannot_hold_is_refused(model, missing, message):
    with pytest.raises(ForestQLError, match=message):
        import_model(model.fit(ROWS, SALES), Hints(missing))


@pytest.mark.parametrize(
    ("model", "absent_is_missing", "rounds_integers"),
    [
        (xgb(), True, False),
        (light(), False, True),
        (make_pipeline(MaxAbsScaler(), xgb()), True, False),
        (make_pipeline(make_column_transformer((MaxAbsScaler(), [0, 1]), sparse_threshold=0), xgb()), False, False),
        (make_pipeline(MaxAbsScaler(), light()), False, False),
        (make_pipeline(make_column_transformer(("passthrough", [0, 1])), light()), False, True),
    ],
)
def test_how_arrays_reach_the_trees(model, absent_is_missing, rounds_integers):
    ensemble = import_model(model.fit(ROWS.to_numpy(), SALES))
    assert (ensemble.absent_is_missing, ensemble.rounds_integer_arrays) == (absent_is_missing, rounds_integers)


def imputed_then_scaled(rest, rows):
    steps = make_column_transformer((StandardScaler(), [0]), remainder=rest)
    return make_pipeline(SimpleImputer(), steps, xgb().set_params(n_estimators=20)).fit(rows, SALES)


@pytest.mark.parametrize(("rest", "shop"), [("passthrough", "i8"), ("passthrough", "f4"), (OrdinalEncoder(), "f4")])
def test_a_scaler_computes_in_the_type_of_the_array_that_reaches_it(db, rest, shop):
    rows = ROWS.astype({"size": "f4", "shop": shop})
    model = imputed_then_scaled(rest, rows)
    assert_predicts(db.add(model), rows, model.predict(rows))


def test_float32_is_refused_where_the_type_of_a_label_decides_how_it_is_scaled(db):
    rows = ROWS.astype({"size": "f4"})
    model = imputed_then_scaled(OrdinalEncoder(), rows)
    with pytest.raises(ForestQLError, match="'size' is float32"):
        db.add(model).predict(rows)
    assert_predicts(db["model"], rows.astype({"size": "f8"}), model.predict(rows))


def test_several_quantiles_are_refused_only_where_xgboost_sorts_them(db):
    model = xgb(objective="reg:quantileerror", quantile_alpha=[0.2, 0.8]).fit(ROWS, SALES)
    crossed = model.predict(ROWS, base_margin=np.tile([100, -100], (len(ROWS), 1)))
    if (crossed[:, 0] < crossed[:, 1]).all():
        with pytest.raises(ForestQLError, match="one model for each alpha"):
            db.add(model)
    else:
        assert_predicts(db.add(model), ROWS, model.predict(ROWS).ravel())


def test_labels_beyond_ascii_are_refused_only_where_xgboost_garbles_them(db):
    rows = shops(["Århus", "Malmö", "Oslo"], "category")
    model = xgb(enable_categorical=True).fit(rows, SALES)
    if XGBOOST_VERSION < (3, 4):
        with pytest.raises(ForestQLError, match="'shop' are not all ASCII"):
            db.add(model)
    else:
        assert_predicts(db.add(model), rows, model.predict(rows))


def test_a_raw_logit_classifier_predicts_its_margin(db):
    model = xgb(xgboost.XGBClassifier, objective="binary:logitraw").fit(ROWS, SALES > 3)
    assert_predicts(db.add(model), ROWS, model.predict(ROWS, output_margin=True))


class Halved(lightgbm.LGBMClassifier):
    def predict_proba(self, rows):
        return super().predict_proba(rows) / 2


class Doubled(Pipeline):
    def predict(self, rows):
        return super().predict(rows) * 2


class DoubledSearch(GridSearchCV):
    def predict(self, rows):
        return super().predict(rows) * 2


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (light(Halved), "predict differently"),
        (Doubled([("scale", StandardScaler()), ("tree", tree())]), "predict differently"),
        (DoubledSearch(tree(), {"max_depth": [2]}, cv=2), "predict differently"),
        (light(lightgbm.LGBMClassifier, pred_early_stop=True), "pred_early_stop"),
    ],
)
def test_a_model_whose_own_method_differs_from_its_trees_is_refused(db, model, message):
    with pytest.raises(ForestQLError, match=message):
        db.add(model.fit(ROWS, (SALES > 3) * 1))
