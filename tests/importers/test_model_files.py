"""Model files are told apart by their content, and a bad one gets a short error."""

import json
import pickle
import re

import imblearn.pipeline
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from feature_engine.outliers import Winsorizer
from imblearn.over_sampling import SMOTE
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from forestql import ForestQLError
from forestql.importers.model_files import load_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RANDOM = np.random.default_rng(5)
ROWS = pd.DataFrame({"size": RANDOM.normal(size=200), "shop": RANDOM.integers(0, 6, 200)})
SALES = ROWS["size"] + 3 * (ROWS.shop % 2)


@pytest.fixture(scope="module")
def light():
    settings = {"verbose": -1, "num_threads": 1, "min_data_per_group": 5}
    return lightgbm.train(settings, lightgbm.Dataset(ROWS, SALES, categorical_feature=["shop"]), 3)


@pytest.fixture(scope="module")
def boosted():
    model = xgboost.XGBRegressor(n_estimators=3, n_jobs=1, enable_categorical=True, feature_types=["q", "c"])
    return model.fit(ROWS.to_numpy(), SALES)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.bin"


def loaded(path):
    return load_model(path, trust_pickle=False)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("[boosting:", "[retired_setting: 1]\n[boosting:"),
        lambda text: text.replace("end of trees", "").partition("feature_importances:")[0] + "feature importances:\n\n",
    ],
    ids=["plain", "from Windows", "unknown parameter", "no parameters"],
)
def test_whole_lightgbm_files_load_in_silence(light, path, capfd, change):
    path.write_bytes(change(light.model_to_string()).encode())
    np.testing.assert_array_equal(loaded(path).predict(ROWS), light.predict(ROWS))
    assert not capfd.readouterr().out


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text[: text.index("Tree=2")],
        lambda text: text[: text.index("parameters:")],
        lambda text: text[: text.index("Tree=2")] + text[text.index("end of trees") :],
        lambda text: re.sub(r"left_child=\S+ ", "left_child=", text),
        lambda text: re.sub(r"leaf_value=.*\n", "", text),
    ],
)
def test_damaged_lightgbm_files_are_refused(light, path, change):
    path.write_text(change(light.model_to_string()))
    with pytest.raises(ForestQLError, match="not a whole LightGBM model"):
        loaded(path)


def test_files_that_crash_their_library_are_refused(light, boosted, path):
    stored = json.loads(boosted.get_booster().save_raw("json"))
    stored["learner"]["gradient_booster"]["model"]["trees"][0]["parents"][-1] = 10**9
    for text in (json.dumps(stored), light.model_to_string().replace("per_iteration=1", "per_iteration=0")):
        path.write_text(text)
        with pytest.raises(ForestQLError, match=r"Cannot load model\.bin"):
            loaded(path)


@pytest.mark.parametrize("form", ["json", "ubj"])
def test_xgboost_files_load_whatever_their_ending(boosted, path, form):
    path.write_bytes(boosted.get_booster().save_raw(form))
    assert loaded(path).get_dump() == boosted.get_booster().get_dump()


@pytest.mark.parametrize("form", ["json", "ubj"])
def test_labels_beyond_ascii_are_refused_in_a_file_from_an_xgboost_that_garbles_them(path, form):
    rows = ROWS.assign(shop=pd.Categorical(np.where(ROWS.shop > 2, "Malmö", "Oslo")))
    content = (
        xgboost.XGBRegressor(n_estimators=1, enable_categorical=True).fit(rows, SALES).get_booster().save_raw(form)
    )
    if form == "json":
        path.write_bytes(re.sub(rb'"version":\[3,\d+', b'"version":[3,2', content))
    else:
        path.write_bytes(content[:-4] + b"\x02" + content[-3:])
    with pytest.raises(ForestQLError, match="not all ASCII"):
        loaded(path)


def test_an_old_xgboost_file_with_categories_and_no_types(db, boosted, path):
    stored = json.loads(boosted.get_booster().save_raw("json"))
    stored["learner"]["feature_types"] = []
    for tree in stored["learner"]["gradient_booster"]["model"]["trees"]:
        for node in tree["categories_nodes"]:
            tree["split_conditions"][node] = np.nan
    path.write_text(json.dumps(stored))
    rows = ROWS.to_numpy()
    np.testing.assert_allclose(db.add(path).predict(rows).prediction, boosted.predict(rows), atol=1e-5)


def test_a_rankers_file_stops_at_the_best_round(db, tmp_path):
    model = xgboost.XGBRanker(n_estimators=5, n_jobs=1).fit(ROWS, SALES > 2, qid=ROWS.index // 20)
    model.get_booster().best_iteration = 1
    model.save_model(tmp_path / "ranker.json")
    found = db.add(tmp_path / "ranker.json").predict(ROWS).prediction
    np.testing.assert_allclose(found, model.predict(ROWS, iteration_range=(0, 2)), atol=1e-5)


@pytest.mark.parametrize(
    "save",
    [
        *[lambda model, path, each=each: path.write_bytes(pickle.dumps(model, each)) for each in (0, 2, 5)],
        *[lambda model, path, each=each: joblib.dump(model, path, (each, 3)) for each in ("zlib", "gzip", "bz2", "xz")],
    ],
)
def test_a_pickle_needs_trust_whatever_its_name(tmp_path, save):
    model, path = DecisionTreeRegressor(max_depth=2).fit(ROWS, SALES), tmp_path / "model.skops"
    save(model, path)
    with pytest.raises(ForestQLError, match="--trust-pickle"):
        loaded(path)
    np.testing.assert_array_equal(load_model(path, trust_pickle=True).predict(ROWS), model.predict(ROWS))


def test_skops_files_hold_selectors_and_scores_and_need_trust_for_other_code(path):
    steps = make_column_transformer((StandardScaler(), make_column_selector("size")))
    model = GridSearchCV(make_pipeline(steps, DecisionTreeRegressor()), {}, cv=2, scoring="r2").fit(ROWS, SALES)
    skops.io.dump(model, path)
    np.testing.assert_array_equal(loaded(path).predict(ROWS), model.predict(ROWS))
    skops.io.dump(FunctionTransformer(abs), path)
    with pytest.raises(ForestQLError, match=r"trust=\['builtins.abs'\].*--trust"):
        load_model(path, trust_pickle=False, trust=["builtins.round", "builtins"])
    assert load_model(path, trust_pickle=False, trust=["builtins.abs"]).func is abs
    assert load_model(path, trust_pickle=True).func is abs


def test_skops_files_hold_wrappers_and_the_estimators_of_known_packages(path):
    steps = [Winsorizer(), SMOTE(), FunctionTransformer(np.clip, kw_args={"a_min": -1, "a_max": 4})]
    pipeline = imblearn.pipeline.make_pipeline(*steps, DecisionTreeClassifier(max_depth=2))
    model = CalibratedClassifierCV(pipeline, method="isotonic", cv=2).fit(ROWS, SALES > 2)
    skops.io.dump(model, path)
    np.testing.assert_array_equal(loaded(path).predict_proba(ROWS), model.predict_proba(ROWS))


def test_a_trusted_class_does_not_make_its_methods_trusted(boosted, path):
    skops.io.dump(FunctionTransformer(boosted.get_booster().save_model), path)
    with pytest.raises(ForestQLError, match=r"holds 'xgboost\.core\.Booster\.save_model'"):
        loaded(path)


def test_other_files_get_a_short_error_that_says_what_they_are(light, boosted, path):
    for content, message in [
        (json.dumps(light.dump_model()), "dump_model.*save_model"),
        (f"[\n{boosted.get_booster().get_dump(dump_format='json')[0]}]", "dump_model.*save_model"),
        (f"booster[0]:\n{boosted.get_booster().get_dump()[0]}", "dump_model.*save_model"),
        ("\0" * 140 + "gbtree", "old binary format"),
        ("size,shop\n1,2\n", "Cannot tell what model.bin is"),
        ("", "Cannot tell what model.bin is"),
        (json.dumps({"rows": list(range(999))}), "Cannot load model.bin"),
    ]:
        path.write_text(content)
        with pytest.raises(ForestQLError, match=message) as caught:
            loaded(path)
        assert len(str(caught.value)) < 400
