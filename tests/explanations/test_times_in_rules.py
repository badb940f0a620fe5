"""Rules and flips on columns of dates, timestamps and bands."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from test_rules import EVERY_RULE, assert_clauses_reach_their_nodes

import zoo

LEVEL = np.arange(60) % 6
DAYS = pd.DataFrame({"day": pd.Timestamp("2024-03-28") + pd.to_timedelta(LEVEL, "D")})
DAY = "(date '2024-03-28' + (id % 6)::int)"
ZONED = f"({DAY} || ' 00:00:00+00')::timestamptz"


def give(db, expression):
    db.sql(f"create or replace table given as select id, {expression} as day from range(60) as ids (id)")


def fitted_on_days(db, unit):
    days = DAYS.astype(f"datetime64[{unit}]")
    return db.add(DecisionTreeRegressor().fit(days, LEVEL * 10.0), rows=days)


@pytest.mark.parametrize(
    ("unit", "expression"), [("s", DAY), ("ms", f"{DAY}::timestamp"), ("ns", ZONED), ("us", f"{DAY}::varchar")]
)
def test_rules_on_a_date_used_as_a_number(db, unit, expression):
    db.connection.execute("set TimeZone = 'America/Los_Angeles'")
    give(db, expression)
    rules = fitted_on_days(db, unit).rules("given", **EVERY_RULE)
    members = assert_clauses_reach_their_nodes(db, rules)
    by_words = dict(zip(rules.rule.str.replace(" UTC", ""), members, strict=True))
    assert by_words["day <= 2024-03-30"] == set(np.flatnonzero(LEVEL <= 2))
    assert by_words["day > 2024-03-30"] == set(np.flatnonzero(LEVEL > 2))


@pytest.mark.parametrize(
    ("labels", "expression"),
    [
        (DAYS.day, DAY),
        (DAYS.day.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin"), ZONED),
        (pd.cut(LEVEL, range(-1, 6)), "format('({}.0, {}.0]', id % 6 - 1, id % 6)"),
        (pd.to_timedelta(LEVEL, "D"), "to_days((id % 6)::int)"),
        (np.array(list("aAbBeé"))[LEVEL], "'aAbBeé'[id % 6 + 1]"),
    ],
    ids=["dates", "zoned", "bands", "durations", "lookalikes"],
)
def test_rules_on_labels_that_match_by_value(db, labels, expression):
    model = make_pipeline(zoo.one_hot(), DecisionTreeRegressor(random_state=0))
    forest = db.add(model.fit(pd.DataFrame({"day": labels}), LEVEL * 10.0))
    db.connection.execute("set TimeZone = 'Asia/Kolkata'; set default_collation = 'nocase.noaccent'")
    give(db, expression)
    rules = forest.rules("given", **EVERY_RULE)
    assert len(rules) >= 6
    assert rules.n_rows.tolist() == list(map(len, assert_clauses_reach_their_nodes(db, rules)))


@pytest.mark.parametrize(
    ("expression", "options", "expected"),
    [
        (DAY, "", "2024-03-31"),
        (f"{DAY}::timestamp", ", integers := 'day'", "2024-03-31"),
        (DAY, ", allowed := {'day': [date '2024-03-29', date '2024-04-02']}", "2024-04-02"),
    ],
)
def test_a_flip_moves_a_date_by_whole_days(db, expression, options, expected):
    fitted_on_days(db, "us")
    give(db, expression)
    flip = db.sql(f"from fql.flips('model', 'given', 'id', cutoff := 25{options}) where row_key = 0").iloc[0]
    assert (flip.value_text, flip.new_value_text) == ("2024-03-28", expected)
    assert flip.new_value == pd.Timestamp(expected).value / 1000


def test_a_flip_moves_a_timestamp_to_the_nearest_second_that_does_it(db):
    forest = fitted_on_days(db, "ns")
    give(db, f"{DAY}::timestamp")
    flips = forest.flips("given", "id", cutoff=25)
    zoo.assert_same_rows(flips, db.sql("from fql.flips('model', 'given', 'id', cutoff := 25)"))
    moment = pd.Timestamp(flips.new_value_text[0])
    around = pd.DataFrame({"day": [moment - pd.Timedelta(seconds=1), moment]}).astype("datetime64[ns]")
    model = DecisionTreeRegressor().fit(DAYS.astype("datetime64[ns]"), LEVEL * 10.0)
    assert moment.microsecond == 0
    assert model.predict(around).tolist() == [20, 30]
