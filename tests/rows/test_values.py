"""Values match by value, however a frame, a file or a table spells them."""

import uuid
from decimal import Decimal

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xgboost
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import forestql
from forestql import ForestQLError
from forestql.importers import store_tables

LEVEL = pd.Series(np.arange(120) % 6)
TARGET = LEVEL * 10.0
DAYS = pd.Timestamp("2024-03-28") + pd.to_timedelta(LEVEL, "D")  # Across a change of Europe's clocks.
COLUMNS = {
    "bands": pd.cut(LEVEL * 5, [-1, 3, 8, 12, 17, 22, 30]),
    "bands with a missing value": pd.cut(LEVEL * 5, [-1, 3, 8, 12, 17, 22]),
    "quantile bands": pd.qcut(LEVEL + np.arange(120) / 200, 6),
    "months": pd.Series(pd.period_range("2024-01", periods=6, freq="M")[LEVEL]),
    "months as a category": pd.Series(pd.period_range("2024-01", periods=6, freq="M")[LEVEL]).astype("category"),
    "nanoseconds": DAYS.astype("datetime64[ns]"),
    "dates": DAYS.dt.date,
    "zoned": DAYS.dt.tz_localize("Europe/Oslo"),
    "durations": pd.to_timedelta(LEVEL * 13, "h"),
    "UUIDs": LEVEL.map(lambda level: uuid.UUID(int=level + 2**100)),
    "bytes": LEVEL.map(lambda level: b"\xff%d" % level),
    "decimals": LEVEL.map(lambda level: Decimal(level) / 4),
}


def forest():
    return RandomForestRegressor(2, bootstrap=False, random_state=0)


def one_hot(column):
    rows = pd.DataFrame({"x": column})
    return make_pipeline(OneHotEncoder(handle_unknown="ignore"), forest()).fit(rows, TARGET), rows


def in_sql(db, expression):
    db.sql(f"create or replace table given as select id, {expression} as x from (select range as id from range(120))")
    scores = db.sql("from fql.predict('model', 'given', 'id') order by row_key asc").score
    np.testing.assert_allclose(db["model"].predict("given", "id").score, scores)
    return scores


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_model_predicts_its_own_rows_and_their_csv(one_db, tmp_path, kind):
    model, rows = one_hot(COLUMNS[kind])
    added = one_db.add(model, rows=rows)
    np.testing.assert_allclose(added.predict(rows).score, model.predict(rows))
    if kind != "bytes":
        rows.assign(id=rows.index).to_csv(tmp_path / "rows.csv", index=False)
        np.testing.assert_allclose(added.predict(tmp_path / "rows.csv").score, model.predict(rows))


@pytest.mark.parametrize("kind", ["bands", "months as a category"])
def test_native_categories_and_arrow_tables(one_db, kind):
    rows = pd.DataFrame({"x": COLUMNS[kind]})
    model = HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=2).fit(rows, TARGET)
    added = one_db.add(model)
    for given in (rows, pa.table(rows)):
        np.testing.assert_allclose(added.predict(given).score, model.predict(rows))


DAY = "(date '2024-03-28' + (id % 6)::int)"


@pytest.mark.parametrize("labels", [DAYS, DAYS.dt.date, DAYS.dt.strftime("%Y-%m-%d")], ids=["times", "dates", "text"])
def test_a_date_is_one_label_in_every_type(one_db, labels):
    one_db.add(one_hot(labels)[0])
    for expression in (DAY, f"{DAY}::timestamp", f"{DAY}::timestamp_ns", f"{DAY} || 'T00:00:00'"):
        np.testing.assert_allclose(in_sql(one_db, expression), TARGET)


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
def test_zoned_labels_are_instants_in_any_session(db, zone):
    db.add(one_hot(COLUMNS["zoned"])[0])
    db.sql(f"set timezone = '{zone}'")
    np.testing.assert_allclose(in_sql(db, f"timezone('Europe/Oslo', {DAY}::timestamp)"), TARGET)


def test_bands_and_durations_match_by_value_in_sql(db):
    db.add(one_hot(COLUMNS["bands"])[0])
    spelt = "['(-1.0, 3.0]', '(3,8]', '(8, 12]', '(12, 17]', '(17, 22]', '(22, 3e1]'][id % 6 + 1]"
    np.testing.assert_allclose(in_sql(db, spelt), TARGET)
    db.add(one_hot(COLUMNS["durations"])[0], replace=True)
    np.testing.assert_allclose(in_sql(db, "to_hours(id % 6 * 13)"), TARGET)


@pytest.mark.parametrize(
    ("kind", "expression"),
    [
        ("dates", "'03/28/2024'"),
        ("dates", "timestamptz '2024-03-28 00:00:00+00'"),
        ("zoned", DAY),
        ("months", "648"),
        ("bands", "7"),
    ],
)
def test_a_value_of_another_kind_is_refused_and_not_read_as_unseen(one_db, kind, expression):
    added = one_db.add(one_hot(COLUMNS[kind])[0])
    with pytest.raises(ForestQLError, match=r"'x' must hold (dates|timestamps|periods|bands) .*, but has"):
        in_sql(one_db, expression)
    with pytest.raises(ForestQLError, match=r"'x' must hold (dates|timestamps|periods|bands) .*, but has"):
        added.predict("given")


def test_labels_and_keys_stay_apart_under_a_collation_that_ignores_case(db):
    db.add(one_hot(pd.Series([*"aAbBcC"] * 20))[0])
    db.sql("set default_collation = 'nocase'; set default_order = 'desc'")
    np.testing.assert_allclose(in_sql(db, "'aAbBcC'[id % 6 + 1]"), TARGET)
    db.sql("create table six as from given where id < 6")
    assert sorted(db.sql("from fql.predict('model', 'six', 'x')").score) == TARGET[:6].tolist()


def test_the_check_in_add_sees_labels_that_the_reader_would_miss(db, monkeypatch):
    monkeypatch.setattr(store_tables, "label_texts", lambda labels: [f"<{label}>" for label in labels])
    with pytest.raises(ForestQLError, match="predict differently"):
        db.add(one_hot(pd.Series([*"uvwxyz"] * 20))[0])


class OddOnRealRows(RandomForestRegressor):
    def predict(self, rows):
        return super().predict(rows) + (pd.DataFrame(rows.toarray() if sparse.issparse(rows) else rows).iloc[:, 0] == 4)


def test_real_rows_are_checked_and_not_stored(db, tmp_path):
    rows = pd.DataFrame({"x": LEVEL, "secret": "not for the store"})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for sample in (rows, tmp_path / "rows.csv", pa.table(rows).to_reader()):
        with pytest.raises(ForestQLError, match=r"on the rows given.*20 of 120 rows"):
            db.add(OddOnRealRows(2, bootstrap=False).fit(rows[["x"]], TARGET), rows=sample)
    assert not len(db)
    with forestql.connect(tmp_path / "store.duckdb") as stored:
        stored.add(forest().fit(rows[["x"]], TARGET), rows=rows)
    assert b"not for the store" not in (tmp_path / "store.duckdb").read_bytes()


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_date_used_as_a_number_is_scored_in_every_type(one_db, tmp_path, unit):
    rows = pd.DataFrame({"x": DAYS.astype(f"datetime64[{unit}]")})
    added = one_db.add(forest().fit(rows, TARGET), rows=rows if unit in ("s", "ms") else None)
    assert added.features()[["value_type", "time_unit"]].to_numpy().tolist() == [["timestamp", unit]]
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for given in (rows, rows.astype("datetime64[ms]"), tmp_path / "rows.csv"):
        np.testing.assert_allclose(added.predict(given).score, TARGET)
    for expression in (DAY, f"{DAY}::varchar", f"timezone('UTC', {DAY}::timestamp)"):
        np.testing.assert_allclose(in_sql(one_db, expression), TARGET)
    for why in (added.explain("given", "id"), one_db.sql("from fql.explain('model', 'given', 'id')")):
        assert why.query("row_key == 4 and feature == 'x'").value_text.tolist() == ["2024-04-01"]


def test_a_date_is_refused_for_a_number_that_is_no_date(one_db):
    added = one_db.add(forest().fit(pd.DataFrame({"x": LEVEL}), TARGET))
    with pytest.raises(ForestQLError, match=r"must hold numbers.*rows="):
        added.predict(pd.DataFrame({"x": DAYS}))


def test_none_is_refused_where_the_pipeline_would_not_fill_it(one_db):
    rows = pd.DataFrame({"x": pd.Series([*"uvwxy", np.nan] * 20, dtype=object)})
    model = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"), forest())
    added = one_db.add(model.fit(rows, TARGET))
    with_none = rows.where(rows.notna(), None)
    assert not np.allclose(model.predict(with_none), model.predict(rows))
    np.testing.assert_allclose(added.predict(rows).score, model.predict(rows))
    with pytest.raises(ForestQLError, match="Replace None with NaN"):
        added.predict(with_none)


NUMBERS = np.random.default_rng(0).integers(0, 3, (120, 3))
SUM = NUMBERS @ [1.0, 4.0, -3.0]


def test_integer_names_bind_by_name_when_the_model_has_them(one_db):
    rows = pd.DataFrame(NUMBERS)
    model = xgboost.XGBRegressor(n_estimators=3).fit(rows[[2, 0, 1]], SUM)
    added = one_db.add(model)
    np.testing.assert_allclose(added.predict(rows).score, model.predict(rows[[2, 0, 1]]), atol=1e-5)
    with pytest.raises(ForestQLError, match="no column '0'"):
        added.predict(rows.set_axis([1, 2, 3], axis=1))


@pytest.mark.parametrize("names", [[5, 6, 7], pd.MultiIndex.from_product([["spend"], ["min", "mean", "max"]])])
@pytest.mark.parametrize("model", [forest(), xgboost.XGBRegressor(n_estimators=3)], ids=["sklearn", "xgboost"])
def test_names_that_are_not_text(one_db, model, names):
    rows = pd.DataFrame(NUMBERS, columns=names)
    added = one_db.add(model.fit(rows, SUM))
    np.testing.assert_allclose(added.predict(rows).score, model.predict(rows), atol=1e-5)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize(
    "model",
    [forest(), xgboost.XGBRegressor(n_estimators=5), lightgbm.LGBMRegressor(n_estimators=5, verbose=-1)],
    ids=["sklearn", "xgboost", "lightgbm"],
)
@pytest.mark.filterwarnings("ignore")
def test_a_sparse_matrix_means_what_it_does_to_the_library(one_db, model, form):
    matrix = form(NUMBERS.astype(float))
    matrix.data[::7] = 0  # A zero that is stored is a zero to every library.
    added = one_db.add(model.fit(matrix, SUM), rows=matrix)
    np.testing.assert_allclose(added.predict(matrix).score, model.predict(matrix), atol=1e-5)


def test_sparse_dummies(one_db):
    rows = pd.get_dummies(pd.DataFrame({"x": LEVEL.astype(str)}), sparse=True)
    added = one_db.add(forest().fit(rows, TARGET))
    np.testing.assert_allclose(added.predict(rows).score, TARGET)


@pytest.mark.filterwarnings("ignore")
def test_lightgbm_rounds_an_array_of_integers_and_takes_whole_codes(one_db):
    seconds = 1_700_000_000 + np.arange(0, 4800, 40)
    model = lightgbm.LGBMRegressor(n_estimators=5, min_child_samples=2, min_data_per_group=2, verbose=-1)
    added = one_db.add(model.fit(np.c_[seconds, LEVEL], np.sin(seconds / 300) + LEVEL, categorical_feature=[1]))
    rows = np.c_[seconds + 17, LEVEL]
    np.testing.assert_allclose(added.predict(rows).score, model.predict(rows))
    one_db.sql("create table given as select 1 as id, 1.7e9 as x0, 2.5::double as x1")
    for ask in (lambda: added.predict("given"), lambda: one_db.sql("from fql.predict('model', 'given', 'id')")):
        with pytest.raises(ForestQLError, match=r"category codes, which are whole numbers, but has '2\.5'"):
            ask()


def test_a_column_may_have_any_name_and_type_that_the_macros_use_themselves(one_db):
    one_db.add(forest().fit(pd.DataFrame({"x": LEVEL * 100}), TARGET))
    np.testing.assert_allclose(in_sql(one_db, "7 as fql_row, id % 6 * 100"), TARGET)
    np.testing.assert_allclose(in_sql(one_db, "'100'::bit"), 10)
    np.testing.assert_allclose(in_sql(one_db, "200::bignum"), 20)


def test_a_sparse_matrix_is_refused_where_an_imputer_hides_its_absent_entries(one_db):
    matrix = sparse.csr_matrix(NUMBERS.astype(float))
    model = make_pipeline(SimpleImputer(), xgboost.XGBRegressor(n_estimators=5)).fit(matrix, SUM)
    with pytest.raises(ForestQLError, match="missing=0"):
        one_db.add(model).predict(matrix)
    added = one_db.add(model, missing=0, replace=True)
    np.testing.assert_allclose(added.predict(matrix).score, model.predict(matrix), atol=1e-5)


def test_a_categorical_column_is_refused_for_a_model_that_knows_only_codes(one_db):
    model = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True, feature_types=["c"])
    added = one_db.add(model.fit(LEVEL.to_frame().to_numpy(), TARGET), feature_names=["x"])
    with pytest.raises(ForestQLError, match=r"\.cat\.codes"):
        added.predict(pd.DataFrame({"x": pd.Categorical([3, 5])}))
