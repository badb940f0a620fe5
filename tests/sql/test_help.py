"""fql.help lists everything, and each of its examples runs."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

from forestql_sql import relations

PUBLIC = {each.name: each for each in relations() if each.is_public}
NUMBERS = np.arange(60)


def awkward_numbers():
    rows = pd.DataFrame({"ID": NUMBERS * 1e20, 'it\'s "{}"': NUMBERS % 7 / 100, "select": 0, "a.b é": -NUMBERS})
    return RandomForestClassifier(3, max_depth=3, random_state=0).fit(rows, np.array(["a'", "b", "{c}"])[NUMBERS % 3])


def only_labels():
    rows = pd.DataFrame({"month": np.array(["o'clock", "{0}", "x"])[NUMBERS % 3], "note": "secret"}).astype("category")
    return LGBMRegressor(n_estimators=2, min_data_per_group=5, verbose=-1, n_jobs=1).fit(rows, NUMBERS % 3)


def unused_typed_labels():
    days = pd.Series(pd.date_range("2020-01-01", periods=60))
    labels = {"day": days, "utc": days.dt.tz_localize("UTC"), "month": days.dt.to_period("M"), "wait": days - days[0]}
    labels |= {"band": pd.cut(NUMBERS, 3), "code": 7, "flag": True, "note": "secret"}
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    steps = make_column_transformer((encoder, list(labels)), remainder="passthrough")
    rows = pd.DataFrame({**labels, "amount": NUMBERS % 2})
    return make_pipeline(steps, DecisionTreeRegressor(max_depth=1)).fit(rows, NUMBERS % 2)


def test_it_repeats_the_headers_even_without_a_model(db):
    entries = db.sql("from fql.help").set_index("name")
    assert list(entries) == ["signature", "description", "example"]
    assert sorted(entries.index) == sorted(PUBLIC)
    assert entries.signature["fql.compare"] == "fql.compare(before, after)"
    assert all(entries.description[name].startswith(each.purpose) for name, each in PUBLIC.items())


@pytest.mark.parametrize(
    ("name", "fit"), [("Ann's {model}", awkward_numbers), ("why", only_labels), ('"a.b"', unused_typed_labels)]
)
def test_every_example_runs(db, name, fit):
    db.add(fit(), name)
    examples = dict(db.connection.execute("select name, example from fql.help").fetchall())
    assert [name for name, example in examples.items() if not example] == [], "Add an example to help/help.sql."
    results = {}
    for relation, example in examples.items():
        assert f"from {relation}" in example
        assert "secret" not in example
        results[relation] = db.sql(example)
    assert set(results["fql.predict"].row_key) == {1, 2}
    assert len(results["fql.drivers"]) > 0
