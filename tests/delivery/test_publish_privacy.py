"""A publication holds only the labels that change a score, and has no more readers than its store."""

import re
import stat

import duckdb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import deliveries
import forestql
import zoo
from forestql import ForestQLError

RANDOM = np.random.default_rng(0)
# Three customers, late in the alphabet, order often. The others order once.
NUMBERS = [*range(100), *[700, 800, 900] * 40]
ROWS = pd.DataFrame(
    {
        "email": [f"person{number}@example.com" for number in NUMBERS],
        "note": [f"secret{index}" for index in range(len(NUMBERS))],
        "amount": RANDOM.normal(size=len(NUMBERS)),
    }
)
TARGET = ROWS.amount + np.array(NUMBERS) // 100
TEXT = ["email", "note"]


def one_hot_forest(handle_unknown="ignore"):
    encoder = OneHotEncoder(handle_unknown=handle_unknown, sparse_output=False)
    forest = RandomForestRegressor(5, min_samples_leaf=5, random_state=0)
    return make_pipeline(make_column_transformer((encoder, TEXT), remainder="passthrough"), forest).fit(ROWS, TARGET)


def categories(rows):
    return rows.astype(dict.fromkeys(TEXT, "category"))


def booster():
    return LGBMRegressor(n_estimators=5, min_data_per_group=5, verbose=-1, n_jobs=1).fit(categories(ROWS), TARGET)


@pytest.mark.parametrize(("fit", "install"), [(one_hot_forest, False), (booster, False), (booster, True)])
def test_only_labels_that_change_a_score_are_published(db, tmp_path, fit, install):
    model = fit()
    expected = model.predict(categories(ROWS))
    shown = set(ROWS.email[expected != model.predict(categories(ROWS.assign(email="new")))])
    assert 0 < len(shown) <= 3
    forest = db.add(model)
    assert set(forest.label_histogram("email").label.dropna()) == shown

    db.publish(lake := tmp_path / "lake", tables=["path_labels", "fql.split_labels"])
    for name in ["labels", "label_histograms", "path_labels", "split_labels"]:
        assert set(pq.read_table(lake / f"{name}.parquet")["label"].drop_null().to_pylist()) == shown

    target = tmp_path / "dashboard.duckdb"
    if install:
        duckdb.connect(target).close()
    db.publish(target, install=install)
    assert set(re.findall(r"person\d+@example.com|secret\d+", target.read_text("latin-1"))) <= shown
    with forestql.connect(target, read_only=True) as snapshot:
        assert set(snapshot.sql("from fql.labels").label) == shown
        snapshot.connection.register("given", ROWS.reset_index())
        in_sql = snapshot.sql("from fql.predict('model', 'given', 'index') order by row_key")
        assert in_sql.prediction.tolist() == pytest.approx(expected)
        assert snapshot["model"].predict(ROWS).prediction.tolist() == pytest.approx(expected)
        published, stored = (each["model"].explain(ROWS, method="shap") for each in (snapshot, db))
        is_hidden = stored.feature.isin(TEXT) & ~stored.value_text.isin(shown)
        zoo.assert_same_rows(published, stored.assign(is_unseen=stored.is_unseen.astype(object).mask(is_hidden)))
        in_sql = snapshot.sql("from fql.explain('model', 'given', 'index')")
        assert (in_sql.is_unseen.isna().sum(), in_sql.is_unseen.sum()) == (is_hidden.sum(), 0)
        zoo.assert_same_rows(snapshot["model"].label_histogram("email"), forest.label_histogram("email"))


def test_a_snapshot_refuses_the_labels_that_its_model_refuses(db, tmp_path):
    db.add(model := one_hot_forest("error"))
    db.publish(target := tmp_path / "dashboard.duckdb")
    with forestql.connect(target, read_only=True) as snapshot:
        assert snapshot["model"].predict(ROWS).prediction.tolist() == pytest.approx(model.predict(ROWS))
        with pytest.raises(ForestQLError, match="has not seen"):
            snapshot["model"].predict(ROWS.assign(email="new"))


def test_a_snapshot_scores_typed_labels_of_which_none_is_published(db, tmp_path):
    rows = pd.DataFrame({"band": pd.cut(ROWS.amount, 3), "code": 7, "amount": ROWS.amount})
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["band", "code"]), remainder="passthrough"
    )
    model = make_pipeline(encoder, DecisionTreeRegressor(max_depth=1)).fit(rows, ROWS.amount > 0)
    db.add(model)
    db.publish(target := tmp_path / "dashboard.duckdb")
    with forestql.connect(target, read_only=True) as snapshot:
        assert snapshot.sql("from fql.labels").empty
        assert snapshot["model"].predict(rows).prediction.tolist() == pytest.approx(model.predict(rows))


def test_published_files_have_no_more_readers_than_the_store(tmp_path):
    def modes():
        paths = [tmp_path / "dashboard.duckdb", *(tmp_path / "lake").iterdir()]
        return {stat.S_IMODE(path.stat().st_mode) for path in paths}

    with forestql.connect(store := deliveries.store(tmp_path / "store.duckdb")) as db:
        for mode in [0o640, 0o600]:
            store.chmod(mode)
            db.publish(tmp_path / "dashboard.duckdb")
            db.publish(tmp_path / "lake")
            assert all(each & ~mode & 0o557 == 0 for each in modes())
    assert modes() == {0o600}
    assert (tmp_path / "lake").stat().st_mode & stat.S_IRWXO == 0
