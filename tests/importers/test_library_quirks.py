"""What each library does in its own way, and what is refused."""

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
import xgboost
from sklearn import decomposition, ensemble, linear_model, preprocessing
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import zoo
from forestql import ForestQLError

ROWS, TARGETS = zoo.trips()
NUMBERS = zoo.numeric(ROWS)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def predictions(forest, rows):
    return zoo.grid(forest.predict(rows), "prediction", len(rows)).squeeze()


def test_xgboost_compares_strictly_in_float32(db):
    rows = pd.DataFrame({"x": [0.05, 0.1] * 5})
    model = xgboost.XGBRegressor(n_estimators=1).fit(rows, [0, 1] * 5)
    forest, probes = db.add(model), pd.DataFrame({"x": [0.1, 0.1 - 1e-10, 0.1 - 1e-7]})
    assert forest.leaves(probes).leaf.tolist() == model.apply(probes).tolist() == [2, 2, 1]
    assert forest.splits().threshold.tolist() == [0.1]


@pytest.mark.parametrize("name", ["xgboost", "xgboost categories", "xgboost regressor", "xgboost forest"])
def test_xgboost_contributions_equal_its_approx_contribs(db, name):
    model, rows, _ = zoo.fitted(name)
    matrix = xgboost.DMatrix(rows, enable_categorical=True, missing=model.missing)
    expected = model.get_booster().predict(matrix, pred_contribs=True, approx_contribs=True)
    found = zoo.grid(db.add(model).explain(rows), "contribution", len(rows))
    np.testing.assert_allclose(found, expected.reshape(len(rows), -1), rtol=1e-5, atol=1e-5)


def test_early_stopping_follows_the_given_objects_predict(db, tmp_path):
    noise = np.random.default_rng(0).normal(0, 3, len(ROWS)) + TARGETS["number"]
    model = xgboost.XGBRegressor(n_estimators=50, early_stopping_rounds=4)
    model.fit(NUMBERS[:300], noise[:300], eval_set=[(NUMBERS[300:], noise[300:])], verbose=False)
    booster = model.get_booster()
    assert model.best_iteration + 1 < booster.num_boosted_rounds()
    model.save_model(tmp_path / "wrapper.json")
    for given, expected in [
        (model, model.predict(NUMBERS)),
        (tmp_path / "wrapper.json", model.predict(NUMBERS)),
        (booster, booster.predict(xgboost.DMatrix(NUMBERS))),
    ]:
        np.testing.assert_allclose(predictions(db.add(given, replace=True), NUMBERS), expected, rtol=1e-5)
    light = zoo.lgbm(lightgbm.LGBMRegressor, n_estimators=99, learning_rate=0.5)
    light.fit(
        NUMBERS[:300],
        noise[:300],
        eval_set=[(NUMBERS[300:], noise[300:])],
        callbacks=[lightgbm.early_stopping(3, verbose=False)],
    )
    np.testing.assert_allclose(predictions(db.add(light, "light"), NUMBERS), light.predict(NUMBERS), atol=1e-9)


@pytest.mark.parametrize("kind", [ensemble.GradientBoostingRegressor, ensemble.HistGradientBoostingRegressor])
def test_inner_values_are_rebuilt_from_the_leaves(db, kind):
    """With one round, a child's value is the mean prediction of its rows, less the intercept."""
    rows = zoo.complete(ROWS)
    model = kind(max_depth=3, **{"n_estimators" if "Hist" not in kind.__name__ else "max_iter": 1})
    db.add(model.fit(rows, TARGETS["number"]))
    root = db.sql("""
        select n.feature, n.boundary, v.value + o.intercept as left_value
        from fql.nodes as n, fql.node_values as v, fql.outputs as o where n.node = 0 and v.node = n.left_node
    """).iloc[0]
    assert root.left_value == pytest.approx(model.predict(rows[rows[root.feature] <= root.boundary]).mean(), abs=1e-9)


def test_hist_boosting_credits_the_category_and_not_the_noise_before_it(db):
    rows = pd.DataFrame({"noise": np.random.default_rng(0).random(200), "kind": pd.Categorical(list("abcd") * 50)})
    model = ensemble.HistGradientBoostingRegressor(max_iter=5, max_depth=1).fit(rows, rows.kind.isin(["a", "c"]) * 1.0)
    means = db.add(model).average_contributions(rows).set_index("feature").mean_abs
    assert means["noise"] == 0 < means["kind"]


def test_lightgbm_fitted_without_missing_values_reads_one_as_zero(db):
    model, rows, _ = zoo.fitted("lightgbm tweedie")
    found = predictions(db.add(model), rows.assign(load=np.nan))
    np.testing.assert_allclose(found, model.predict(rows.assign(load=0.0)), rtol=1e-9)


def test_lightgbm_binds_a_name_whose_space_it_dropped(db):
    rows = NUMBERS.rename(columns={"load": "b b"})
    model = zoo.lgbm().fit(rows, TARGETS["two"])
    np.testing.assert_allclose(predictions(db.add(model), rows), model.predict_proba(rows)[:, 1])
    db.connection.register("given", rows.reset_index())
    assert len(db.sql("from fql.predict('model', 'given', 'index')")) == len(rows)
    assert "b b" in set(db.add(model, "named", feature_names=rows.columns).explain(rows).feature)


@pytest.mark.parametrize(
    "model",
    [
        zoo.lgbm(categorical_column=[1]),
        zoo.xgb(enable_categorical=True, feature_types=["q", "c"]),
    ],
    ids=["lightgbm", "xgboost"],
)
def test_categories_given_as_codes(db, model):
    rows = ROWS[["distance", "gate"]].to_numpy()
    forest = db.add(model.fit(rows, TARGETS["two"]))
    rows[::7, 1], rows[::9, 1], rows[::11, 1] = 99, np.nan, 4
    np.testing.assert_allclose(predictions(forest, rows), model.predict_proba(rows)[:, 1], atol=1e-6)
    assert forest.features().kind.tolist() == ["number", "category"]
    with pytest.raises(ForestQLError, match="must hold numbers, but has 'EV'"):
        forest.predict(pd.DataFrame({"x0": [1], "x1": ["EV"]}))


@pytest.mark.parametrize("name", ["hist", "lightgbm", "xgboost categories", "pipeline"])
def test_labels_bind_by_label_and_not_by_code_or_type(db, name):
    model, rows, _ = zoo.fitted(name)
    forest = db.add(model)
    recoded = rows.assign(
        carrier=pd.Categorical(rows.carrier, sorted(set(rows.carrier.dropna()), reverse=True)),
        gate=rows.gate.astype(float).astype(str),
    )
    pd.testing.assert_frame_equal(forest.explain(recoded), forest.explain(rows), check_categorical=False)
    db.connection.register("given", recoded.reset_index())
    zoo.assert_same_rows(db.sql("from fql.explain('model', 'given', 'index')"), forest.explain(rows))


@pytest.mark.parametrize("name", ["pipeline", "pipeline ordinal", "pipeline target", "pipeline selector", "hist"])
def test_an_unseen_label_goes_where_the_model_sends_it(db, name):
    model, rows, _ = zoo.fitted(name)
    rows, forest = rows.assign(carrier="ZZ", gate=77), db.add(model)
    np.testing.assert_allclose(predictions(forest, rows), zoo.native_predictions(model, rows).squeeze(), atol=1e-9)
    db.connection.register("given", rows[:50].reset_index())
    explained = db.sql("from fql.explain('model', 'given', 'index')")
    zoo.assert_same_rows(explained, forest.explain(rows[:50]))
    assert set(explained.value_text.dropna()) == {"ZZ", "77"}


def test_a_scaled_cut_is_said_in_the_columns_own_units(db):
    rows = pd.DataFrame({"distance": [100, 500, 950, 951, 3000, 4100]})
    model = make_pipeline(preprocessing.StandardScaler(), zoo.forest(bootstrap=False, min_samples_leaf=1))
    assert set(db.add(model.fit(rows, rows.distance > 950)).splits().threshold) == {950.5}


def test_a_column_whose_missing_values_are_none(db):
    rows = pd.DataFrame({"kind": pd.Series(["a", "b", None] * 20, dtype=object)})
    model = make_pipeline(zoo.one_hot(), zoo.forest()).fit(rows, rows.kind.isna())
    assert predictions(db.add(model), rows[:3]).tolist() == [0, 0, 1]


class Shifted(ensemble.RandomForestRegressor):
    def predict(self, rows):
        return super().predict(rows) + 1


COMPLETE = zoo.complete(ROWS)
REFUSED = {
    "cannot import a LinearRegression": linear_model.LinearRegression(),
    "weighted median": ensemble.AdaBoostRegressor(n_estimators=2),
    "PCA step .* cannot be folded": make_pipeline(decomposition.PCA(), zoo.forest(zoo.REGRESSOR)),
    "is not monotone": make_pipeline(preprocessing.FunctionTransformer(np.sin), zoo.forest(zoo.REGRESSOR)),
    "both as a number and as labels": make_pipeline(
        make_column_transformer((zoo.one_hot(), ["stops"]), ("passthrough", ["stops"])), zoo.forest(zoo.REGRESSOR)
    ),
    "linear trees": zoo.lgbm(lightgbm.LGBMRegressor, linear_tree=True),
    "XGBoost objective 'binary:hinge'": zoo.xgb(xgboost.XGBRegressor, objective="binary:hinge"),
    "gblinear": xgboost.XGBRegressor(booster="gblinear", n_estimators=2),
    "starts from a LinearRegression": zoo.forest(
        ensemble.GradientBoostingRegressor, init=linear_model.LinearRegression()
    ),
    "predict differently": zoo.forest(Shifted),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_explained_is_refused_by_name(db, message):
    with pytest.raises(ForestQLError, match=message):
        db.add(REFUSED[message].fit(COMPLETE, TARGETS["two"]))
    assert db.sql("from fql.nodes").empty
    assert len(db) == 0


@pytest.mark.parametrize("model", [zoo.forest(), zoo.xgb(), zoo.lgbm(), make_pipeline(SimpleImputer(), zoo.forest())])
def test_an_unfitted_model_is_refused(db, model):
    with pytest.raises(ForestQLError, match="not fitted"):
        db.add(model)


def test_ordered_categories_in_lightgbm_are_refused(db):
    rows = NUMBERS.assign(gate=pd.Categorical(ROWS.gate, ordered=True))
    with pytest.raises(ForestQLError, match="ordered categories"):
        db.add(zoo.lgbm().fit(rows, TARGETS["two"]))


@pytest.mark.parametrize(
    ("name", "file", "save"),
    [
        *[
            (name, "model.skops", skops.io.dump)
            for name in [
                "forest",
                "boosting",
                "hist",
                "pipeline selector",
                "search",
                "pipeline sparse xgboost",
                "lightgbm",
            ]
        ],
        ("xgboost categories", "model.json", lambda model, path: model.save_model(path)),
        ("xgboost categories", "model.ubj", lambda model, path: model.get_booster().save_model(path)),
        ("lightgbm", "model.txt", lambda model, path: model.booster_.save_model(path)),
        ("pipeline", "model.joblib", joblib.dump),
    ],
)
def test_model_files(db, tmp_path, name, file, save):
    model, rows, _ = zoo.fitted(name)
    save(model, tmp_path / file)
    forest = db.add(tmp_path / file, trust_pickle=file.endswith("joblib"))
    np.testing.assert_allclose(predictions(forest, rows), zoo.native_predictions(model, rows).squeeze(), atol=1e-6)
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes()[:300])
    with pytest.raises(ForestQLError, match=f"Cannot load {file}"):
        db.add(tmp_path / file, "truncated", trust_pickle=True)


def test_files_that_could_run_code_are_not_loaded(db, tmp_path):
    joblib.dump(zoo.fitted("forest").model, tmp_path / "model.pkl")
    with pytest.raises(ForestQLError, match="--trust-pickle"):
        db.add(tmp_path / "model.pkl")
    skops.io.dump(preprocessing.FunctionTransformer(print), tmp_path / "model.skops")
    with pytest.raises(ForestQLError, match=r"builtins\.print"):
        db.add(tmp_path / "model.skops")


def test_a_file_from_another_scikit_learn_says_so(db, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.5.0")
        joblib.dump(zoo.fitted("forest").model, tmp_path / "old.joblib")
    with pytest.raises(ForestQLError, match=r"saved by scikit-learn 1\.5\.0.*where it was fitted"):
        db.add(tmp_path / "old.joblib", trust_pickle=True)


@pytest.mark.parametrize(("field", "value"), [("children_left", 10**6), ("children_right", 0), ("feature", 99)])
def test_damaged_trees_are_refused_before_anything_walks_them(db, field, value):
    model = zoo.forest().fit(NUMBERS, TARGETS["two"])
    getattr(model.estimators_[2].tree_, field)[0] = value
    with pytest.raises(ForestQLError, match="damaged"):
        db.add(model)


def real_table(data, name):
    if name == "adult":
        rows = pd.read_csv(data / "adult.data", header=None, skipinitialspace=True, na_values="?", nrows=4000)
        return rows.iloc[:, :14].add_prefix("column_"), (rows[14] == ">50K").astype(int)
    if name == "houses":
        rows = pd.read_csv(data / "house_prices_train.csv", index_col="Id")
        return rows.drop(columns="SalePrice"), (rows.SalePrice > 160_000).astype(int)
    rows = pd.read_csv(data / "nycflights13" / "flights.csv.gz", nrows=4000)
    return rows[["dep_delay", "distance", "hour", "carrier", "dest", "tailnum"]], (rows.arr_delay > 15).astype(int)


@pytest.mark.parametrize("name", ["adult", "houses", "flights"])
@pytest.mark.parametrize(
    ("numbers", "labels", "estimator"),
    [
        (zoo.imputed(preprocessing.StandardScaler()), zoo.one_hot(), zoo.forest()),
        (preprocessing.RobustScaler(), zoo.one_hot(), zoo.xgb()),
        (zoo.imputed(preprocessing.QuantileTransformer(n_quantiles=200)), preprocessing.TargetEncoder(), zoo.lgbm()),
    ],
    ids=["forest", "xgboost", "lightgbm"],
)
def test_pipelines_on_real_data(db, data, name, numbers, labels, estimator):
    rows, target = real_table(data, name)
    encoder = make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=labels)
    model = make_pipeline(encoder, estimator).fit(rows[::2], target[::2])
    forest = db.add(model)
    np.testing.assert_allclose(predictions(forest, rows), model.predict_proba(rows)[:, 1], atol=zoo.tolerance(model))
    db.connection.register("given", rows[:200].reset_index(names="id"))
    zoo.assert_same_rows(db.sql("from fql.explain('model', 'given', 'id')"), forest.explain(rows[:200]))
