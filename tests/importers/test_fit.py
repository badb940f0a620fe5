"""`fit` reads dates as ordered, leaves identifiers out, and reports an honest score."""

import uuid

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import forestql
from forestql import File, ForestQLError
from forestql.checks import limits

RANDOM = np.random.default_rng(0)
N = 200
DAYS = pd.Series(pd.Timestamp("2022-01-01") + pd.to_timedelta(RANDOM.integers(0, 700, N), "D"))
ROWS = pd.DataFrame({"day": DAYS, "noise": RANDOM.normal(size=N).round(3)})
ROWS["y"] = 10 * (DAYS > "2023-01-01") + ROWS.noise
ROWS.loc[3, "day"] = pd.NaT


@pytest.fixture(scope="module")
def dated():
    """A forest fitted on dates, and the scores of scikit-learn's on their seconds since 1970."""
    x = ROWS[["day", "noise"]].assign(day=(ROWS.day - pd.Timestamp(0)).dt.total_seconds())
    reference = RandomForestRegressor(5, min_samples_leaf=5, max_features=1 / 3, random_state=0).fit(x, ROWS.y)
    with forestql.connect() as db:
        db.fit(ROWS, "y", trees=5)
        yield db["y"], reference.predict(x)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%d-%b-%Y", "%B %d, %Y %I:%M %p", "xlsx"]
)
def test_dates_are_ordered_however_a_file_writes_them(dated, one_db, tmp_path, form):
    forest, expected = dated
    if form == "xlsx":
        ROWS.to_excel(path := tmp_path / "rows.xlsx", index=False)
    else:
        ROWS.to_csv(path := tmp_path / "rows.csv", index=False, date_format=form, na_rep="NA")
    one_db.fit(path, "y", "model", trees=5)
    assert forest.predict(path).prediction.tolist() == pytest.approx(expected)
    assert one_db["model"].predict(ROWS).prediction.tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("days", "message"),
    [
        (["01/02/2022", "03/04/2022"], "'01/02/2022', and no date in it shows"),
        (["13/02/2022", "14/02/2022", "02/15/2022"], "'02/15/2022', which is no date"),
        (["1/31/22"], "lacks its century"),
        (["44592", "NA"], "must hold dates, but has numbers such as '44592'"),
    ],
)
def test_dates_in_doubt_are_refused(dated, tmp_path, days, message):
    pd.DataFrame({"day": days, "noise": 0}).to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(ForestQLError, match=message):
        dated[0].predict(tmp_path / "rows.csv")


def test_identifiers_are_left_out_and_a_leak_is_named(one_db):
    identifiers = {
        "email": [f"person{index % 20}@example.com" for index in range(N)],
        "ticket": [f"T{index:x}" for index in range(N)],
        "token": [uuid.UUID(int=index) for index in range(N)],
        "Unnamed: 0": RANDOM.permutation(N),
        "customerID": RANDOM.choice(10**6, N, replace=False),
    }
    features = {"price": RANDOM.choice(10**6, N, replace=False), "week": range(N), "kind": list("abcd") * (N // 4)}
    rows = ROWS.assign(**identifiers, **features, leak=3 * ROWS.y)
    fit = one_db.fit(rows, "y", "model", trees=10).iloc[0]
    assert fit.ids_left_out == ", ".join(identifiers)
    assert set(one_db["model"].features().feature) == {"day", "noise", "leak", *features}
    assert fit.gives_target_away == "leak"


def test_amounts_as_large_as_times_are_read_as_numbers(one_db, tmp_path):
    revenue = np.linspace(0, 5e8, N)
    one_db.fit(pd.DataFrame({"revenue": revenue, "noise": 0, "y": revenue / 7}), "y", "model", trees=2)
    for text, expected in {"123.456": 123_456, "123456789,5": 123_456_789.5, "45000": 45_000}.items():
        (tmp_path / "rows.csv").write_text(f"revenue;noise\n{text};0\n")
        why = one_db["model"].explain(File(tmp_path / "rows.csv", decimal=","))
        assert why.query("feature == 'revenue'").value.item() == expected


@pytest.mark.parametrize("classifies", [False, True])
def test_the_score_counts_only_rows_that_a_tree_did_not_see(one_db, classifies):
    x, y = ROWS[["noise"]], (ROWS.noise > -1 if classifies else ROWS.noise + 1000)
    forest = (RandomForestClassifier if classifies else RandomForestRegressor)(1, min_samples_leaf=5, random_state=0)
    unseen = x.index.difference(forest.fit(x, y).estimators_samples_[0])
    fit = one_db.fit(x.assign(y=y), "y", "model", trees=1)
    assert fit.oob_score[0] == pytest.approx(forest.score(x.loc[unseen], y[unseen]))


@pytest.mark.parametrize(("encoding", "city"), [("cp1250", "Łódź"), ("cp1251", "Омск"), ("cp1252", "Köln")])
def test_labels_in_an_unknown_encoding_are_not_guessed(one_db, tmp_path, encoding, city):
    ROWS.assign(city=[city, "Bonn"] * (N // 2)).to_csv(path := tmp_path / "rows.csv", encoding=encoding)
    with pytest.raises(ForestQLError, match=r"'city'.*--encoding"):
        one_db.fit(path, "y")
    one_db.fit(File(path, encoding=encoding), "y", "model", trees=2)
    assert set(one_db.sql("from fql.labels").label) == {city, "Bonn"}


@pytest.mark.parametrize(("labels", "expected"), [("loose", {"EV"}), ("exact", {"EV", "EV "})])
def test_a_file_that_was_fitted_can_be_explained(one_db, tmp_path, labels, expected):
    ROWS.assign(carrier=["EV", "EV", "EV", "EV "] * (N // 4)).to_csv(path := tmp_path / "rows.csv")
    with pytest.raises(ForestQLError, match="'EV ', which is nearly 'EV'"):
        one_db.fit(path, "y")
    one_db.fit(file := File(path, labels=labels), "y", "model", trees=2)
    assert set(one_db["model"].explain(file).query("feature == 'carrier'").value_text) == expected


@pytest.mark.parametrize(("limit", "value"), [("features", 2), ("labels in a column", 3), ("nodes", 1000)])
def test_limits_are_enforced_before_the_forest_is_fitted(db, monkeypatch, limit, value):
    sizes, fit = [], RandomForestRegressor.fit
    monkeypatch.setattr(
        RandomForestRegressor, "fit", lambda own, *rows: sizes.append(own.n_estimators) or fit(own, *rows)
    )
    monkeypatch.setitem(limits.LIMITS, limit, value)
    with pytest.raises(ForestQLError, match=f"{limit} is past"):
        db.fit(ROWS.assign(kind=list("abcd") * (N // 4)), "y")
    assert sum(sizes) <= 1
