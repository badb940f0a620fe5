"""A monthly job: results with periods, a retrain, and the words of reasons and waterfalls."""

from datetime import date
from functools import cache

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import forestql
import zoo
from forestql import ForestQLError

FEATURES = ["load", "income", "calls", "plan"]


def customers(month, n=60):
    random = np.random.default_rng(month)
    return pd.DataFrame(
        {
            "id": np.arange(n) + 100,
            "month": month,
            "region": np.resize(["north", "south", "west"], n),
            "load": random.uniform(0, 0.5 + month / 20, n),
            "income": random.integers(10, 90, n) * 1000.0,
            "calls": random.poisson(2, n),
            "plan": random.choice(["basic", "gold"], n),
        }
    )


@cache
def model(seed=0, features=tuple(FEATURES), is_boosted=False, labels=("no", "yes")):
    rows = customers(seed, 400)
    is_bad = rows.load - rows.income / 2e5 + rows.calls / 20 + 0.1 * (rows.plan == "basic") > 0.15
    encoder = (OneHotEncoder(handle_unknown="ignore"), ["plan"])
    trees = RandomForestClassifier(4, max_depth=4, random_state=seed)
    final = lightgbm.LGBMClassifier(n_estimators=8, num_leaves=6, verbose=-1, n_jobs=1) if is_boosted else trees
    pipeline = make_pipeline(make_column_transformer(encoder, remainder="passthrough"), final)
    return pipeline.fit(rows[list(features)], np.take(labels, is_bad.astype(int)))


def add_month(forest, rows, **options):
    return forest.explain(rows, "id", keep="region", period="month", into="why", append=True, **options)


@pytest.fixture(scope="module")
def history():
    """A store with months 1 and 2 of a model that was then replaced, and month 3 of the new one. And both Forests."""
    with forestql.connect() as db:
        old = db.add(model(), "churn")
        add_month(old, pd.concat([customers(2), customers(1)]))
        expected = {month: old.explain(customers(month), "id") for month in (1, 2)}
        new = db.add(model(7), "churn", replace=True)
        add_month(new, customers(3))
        yield db, old, new, expected | {3: new.explain(customers(3), "id")}


def test_each_period_is_kept_with_its_version(history):
    db, _, _, expected = history
    for month, own in expected.items():
        zoo.assert_same_rows(db.sql("select * exclude (period, region) from why where period = ?", [month]), own)
    runs = db.sql("select period, n_rows, version from fql.runs join fql.versions using (model_id) order by all")
    assert runs.values.tolist() == [["1", 60, 1], ["2", 60, 1], ["3", 60, 2]]
    assert db.sql("select retired_at is null as is_current from fql.versions order by version").is_current.tolist() == [
        0,
        1,
    ]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (pd.concat([customers(4), customers(3)[5:6]]), {}, "the key '105' in the period '3' already"),
        (customers(1).assign(id=lambda rows: -rows.id), {}, "period '1' from another model or version"),
        (pd.concat([customers(4), customers(4)[:1]]), {}, "'100' more than once in the period '4'"),
        (customers(4).assign(month=4.5), {}, "'period' is BIGINT, which cannot hold '4.5'"),
        (customers(4).assign(month=None), {}, "'month' has a NULL"),
        (customers(4), {"method": "shap"}, "its method is 'path'"),
        (customers(4), {"wide": True}, "it has the columns"),
    ],
)
def test_a_refused_append_changes_nothing(history, rows, options, message):
    db, _, new, _ = history
    with pytest.raises(ForestQLError, match=message):
        add_month(new, rows, **options)
    assert db.sql("select count(*), (select count(*) from fql.runs) from why").values.tolist() == [[3 * 60 * 5, 3]]


def test_a_replaced_forest_says_so_but_answers_for_its_runs(history):
    _, old, _, expected = history
    with pytest.raises(ForestQLError, match=r"has been replaced.*db\['churn'\]"):
        old.predict(customers(1))
    with pytest.raises(ForestQLError, match="key='id', period='month'"):
        old.predict(customers(1), key=["id", "month"])
    reasons = old.reasons("why", k=1, row_key=(key := 100 + sum(customers(month).load for month in (1, 2, 3)).argmax()))
    strongest = [
        own.query(f"row_key == {key} and feature != '(baseline)'").contribution.max() for own in expected.values()
    ]
    assert reasons.contribution.tolist() == strongest
    assert reasons[["period", "version"]].values.tolist() == [[1, 1], [2, 1], [3, 2]]


def test_drivers_keep_periods_apart_and_take_a_kept_column(history):
    _, _, new, expected = history
    found = new.drivers("why", segment="region")
    zoo.assert_same_rows(new.drivers("why", customers(1), "id", segment="region"), found)
    for month, own in expected.items():
        means = own.merge(customers(month), left_on="row_key", right_on="id").groupby(
            ["region", "feature"], observed=True
        )
        in_month = found[found.period == month].set_index(["segment", "feature"])
        np.testing.assert_allclose(in_month["mean"], means.contribution.mean()[in_month.index])
    with pytest.raises(ForestQLError, match="no column 'city'"):
        new.drivers("why", segment="city")


def test_drift_gives_the_trend_and_splits_a_retrain(history):
    db, _, new, _ = history
    found = new.drift("why")
    totals = found.groupby("period")[["mean_after", "change", "rows_change", "model_change"]].sum(min_count=1)

    def mean(seed, month):
        return model(seed).predict_proba(customers(month)[FEATURES])[:, 1].mean()

    np.testing.assert_allclose(totals.mean_after, [mean(0, 1), mean(0, 2), mean(7, 3)])
    np.testing.assert_allclose(totals.change, totals.mean_after.diff())
    np.testing.assert_allclose(totals.rows_change[1:], [mean(0, 2) - mean(0, 1), mean(7, 3) - mean(7, 2)])
    np.testing.assert_allclose(totals.model_change[1:], [0, mean(7, 2) - mean(0, 2)], atol=1e-12)
    assert found.groupby("period").spans_retrain.all().tolist() == [False, False, True]
    assert db.sql("from fql.drift('why') where spans_retrain").rows_change.isna().all()


def test_drift_with_both_models_other_features_and_a_new_spelling(db):
    old, new = db.add(model(0, ("load", "plan")), "old"), db.add(model(7), "new")
    later = customers(2).replace({"plan": {"gold": "Gold"}})
    found = new.drift(old.explain(customers(1), "id"), new.explain(later, "id")).set_index("feature")
    before, after = (model(0, ("load", "plan")).predict_proba(rows)[:, 1].mean() for rows in (customers(1), later))
    assert found.rows_change.sum() == pytest.approx(after - before)
    assert found.loc["calls", ["mean_before", "rows_change"]].tolist() == [0, 0]
    assert found.unseen_change["plan"] == (later.plan == "Gold").mean()


@pytest.mark.parametrize(
    "periods",
    [
        ["Dec 2023", "Jan 2024", "Feb 2024"],
        list(pd.period_range("2024-09", periods=3, freq="M")),
        [date(2024, month, 1) for month in (1, 2, 3)],
        list(pd.date_range("2024-01-01", periods=3, freq="MS", tz="Asia/Tokyo")),
    ],
    ids=["text", "period", "date", "zoned"],
)
def test_periods_of_any_type_are_ordered_redone_and_dropped(one_db, periods):
    forest = one_db.add(model())
    for month in (1, 2, 0):
        add_month(forest, customers(month, 10 + month).assign(month=periods[month]))
    add_month(forest, customers(1, 5).assign(month=periods[1]), replace=True)
    add_month(forest, customers(2, 15)[12:].assign(month=periods[2]))
    assert forest.drift("why").groupby("step").n_after.first().tolist() == [10, 5, 15]
    assert forest.reasons("why", period=periods[1]).row_key.max() <= 104
    one_db.drop_result("why", periods[0])
    records = "from fql.runs where table_name = 'why'"
    assert one_db.sql(f"select sum(n_rows), (select count(*) / 5 from why) {records}").values.tolist() == [[20, 20]]
    one_db.drop_result("why")
    assert one_db.sql(records).empty


@pytest.mark.parametrize("method", ["predict", "leaves", "flips", "shap_interactions", "compare_decisions"])
def test_every_per_row_result_takes_periods(history, method):
    db, _, new, _ = history
    other = [db["other"] if "other" in db else db.add(model(3), "other")] if method == "compare_decisions" else []
    ask = getattr(new, method)
    for month in (1, 2):
        ask(*other, customers(month), "id", period="month", into=method, append=True)
    zoo.assert_same_rows(
        db.sql(f"select * exclude (period) from {method} where period = 2"), ask(*other, customers(2), "id")
    )
    db.drop_result(method)


def test_the_command_line_appends_and_drops(run, tmp_path):
    with forestql.connect(tmp_path / "s.duckdb") as db:
        db.add(model())
    for month in (1, 2, 3):
        customers(month).to_csv(tmp_path / "rows.csv", index=False)
        run("explain s.duckdb rows.csv --key id --period month --into why --append")
    run("remove s.duckdb --result why --period 2")
    run("remove s.duckdb model")
    assert run("sql s.duckdb \"select distinct period from fql.reasons('why') order by all\" --format csv").split() == [
        "period", "1", "3"
    ]  # fmt: skip


def test_champion_and_challenger_with_other_cutoffs_labels_and_scales(db):
    models = model(), model(0, is_boosted=True, labels=(0, 1))
    champion, challenger = db.add(models[0], "champion"), db.add(models[1], "challenger")
    rows = customers(1)
    before, after = (each.predict_proba(rows[FEATURES])[:, 1] for each in models)
    found = champion.compare_decisions(challenger, rows, "id", cutoff=(0.31, 0.6))
    assert found.row_key.tolist() == rows.id[(before > 0.31) != (after > 0.6)].tolist() != []
    db.connection.register("given", rows)
    zoo.assert_same_rows(
        db.sql("from fql.compare_decisions('champion', 'challenger', 'given', 'id', [0.31, 0.6])"), found
    )
    runs = [each.explain(rows, "id", scale="prediction") for each in (champion, challenger)]
    assert champion.compare_runs(*runs).change.sum() == pytest.approx((after - before).mean())

    opposite = db.add(models[1], "opposite", positive=0)
    with pytest.raises(ForestQLError, match="seems to be the opposite"):
        champion.compare_decisions(opposite, rows, "id")
    with pytest.raises(ForestQLError, match="seems to be the opposite"):
        champion.compare_runs(runs[0], opposite.explain(rows, "id", scale="prediction"))


def by_hand(forest, **features):
    """A run of one row, given each feature's value and contribution."""
    cells = [("(baseline)", None, 0.2), *((name, *each) for name, each in features.items())]
    run = forest.explain(customers(1, 1), "id").iloc[[0] * len(cells)]
    return run.assign(
        feature=[name for name, _, _ in cells],
        value=[np.nan if isinstance(value, str | None) else value for _, value, _ in cells],
        value_text=[value if isinstance(value, str) else None for _, value, _ in cells],
        contribution=[contribution for _, _, contribution in cells],
        is_unseen=[value == "new" for _, value, _ in cells],
    )


def test_reasons_in_the_businesss_words_survive_a_retrain(db):
    forest = db.add(model(), target_names="defaulted")
    run = by_hand(forest, load=(0.2192982456, 0.0486), income=(None, 0.03), plan=("new", 0.01), calls=(12345, -0.2))
    assert forest.reasons(run).sentence.tolist() == [
        "load of 0.219 adds 4.9 points to the chance of defaulted = yes.",
        "income, which is missing, adds 3 points to the chance of defaulted = yes.",
        'plan "new", which the model has never seen, adds 1 point to the chance of defaulted = yes.',
    ]
    forest.annotate(pd.DataFrame({"feature": ["LOAD", "defaulted"], "title": ["Debt to income", "default"]}))
    forest.annotate(pd.DataFrame({"feature": ["load", "income"], "unit": ["%", "$"]}))
    db.sql("insert into fql.annotations (model, feature, label, title) values ('model', 'plan', 'gold', 'Gold')")
    forest = db.add(model(7), target_names="defaulted", replace=True)
    assert forest.reasons(run).sentence[0] == "Debt to income of 22% adds 4.9 points to the chance of default."
    lowering = forest.reasons(by_hand(forest, income=(52000, -0.25), plan=("gold", -0.001)), direction="away")
    assert lowering.sentence.tolist() == [
        "income of $52,000 takes 25 points from the chance of default.",
        'plan "Gold" takes 0.1 points from the chance of default.',
    ]


def test_a_group_is_summed_before_it_is_ranked(db):
    forest = db.add(model())
    notes = {"feature": FEATURES, "group": ["Affordability"] * 2 + [None] * 2, "reason": [None] * 2 + ["Service"] * 2}
    forest.annotate(pd.DataFrame(notes))
    found = forest.reasons(by_hand(forest, load=(0.5, 0.3), income=(1, -0.25), calls=(3, 0.06), plan=("gold", 0.04)))
    assert found[["rank", "reason", "feature"]].values.tolist() == [
        [1, "Service", "calls"],
        [2, "Affordability", "load"],
    ]
    assert found.sentence[0] == 'Service: calls of 3, with related features, adds 10 points to the chance of "yes".'
    assert forest.reasons(by_hand(forest, load=(0.5, 0.1), income=(1, -0.25))).empty


def test_a_waterfall_comes_in_order_whichever_features_have_titles(db):
    forest = db.add(model())
    forest.explain(customers(1)[::-1], "id", into="why")
    forest.annotate(pd.DataFrame({"feature": ["load"], "title": ["Debt to income"]}))
    steps = db.sql("select row_key, step from fql.waterfall('why')").values.tolist()
    assert steps == [[key, step] for key in range(100, 160) for step in range(1, 6)]


def test_few_reasons_are_the_first_of_many(history):
    _, _, new, _ = history
    zoo.assert_same_rows(new.reasons("why", k=2), new.reasons("why", k=100).query("rank <= 2").reset_index(drop=True))


def test_a_repeated_feature_is_refused_though_the_row_has_as_many_as_its_model(db):
    forest = db.add(model())
    run = forest.explain(customers(1, 1), "id")
    with pytest.raises(ForestQLError, match="more than once"):
        forest.reasons(run.assign(feature=run.feature.astype(str).replace("calls", "load")))


def test_a_price_is_in_its_own_unit(db):
    rows = customers(1)
    forest = db.add(RandomForestRegressor(2, max_depth=2).fit(rows[["load"]], rows.income))
    forest.annotate(pd.DataFrame({"feature": ["(target)", "load"], "title": ["price", None], "unit": ["€", None]}))
    forest.annotate(pd.DataFrame({"feature": ["load"], "format": ["{:.1f} t"]}))
    assert forest.reasons(by_hand(forest, load=(2.26, 12345.6))).sentence[0] == (
        "load of 2.3 t adds €12,346 to the predicted price."
    )


@pytest.mark.parametrize(
    ("notes", "message"),
    [
        ({"feature": ["lode"], "title": ["x"]}, "has no feature 'lode'"),
        ({"feature": ["load"], "titel": ["x"]}, "These have: 'feature', 'titel'"),
        ({"feature": ["load", "Load"], "title": ["x", "y"]}, "more than one row for 'load'"),
        ({"feature": ["load"], "format": ["{:q}"]}, "does not work for a number"),
    ],
)
def test_mistaken_annotations_are_refused(history, notes, message):
    with pytest.raises(ForestQLError, match=message):
        history[2].annotate(pd.DataFrame(notes))


def test_a_waterfall_is_ordered_and_ends_at_the_score(history):
    db, _, new, _ = history
    steps = db.sql("from fql.waterfall('why', top := 2) where period = 3 order by row_key, label")
    assert steps.step.tolist() == [1, 2, 3, 4] * 60
    np.testing.assert_allclose(steps.end_value[3::4], model(7).predict_proba(customers(3)[FEATURES])[:, 1])
    np.testing.assert_allclose(steps.start_value, (steps.end_value.shift() * (steps.step > 1)).fillna(0))
    one = new.waterfall(by_hand(new, load=(0.25, 0.1), plan=("gold", -0.3), calls=(1, 0.01), income=(None, 0.2)), top=3)
    labels = ["1. Baseline", "2. plan = gold", "3. income is missing", "4. load = 0.25", "5. 1 other feature"]
    assert one.label.tolist() == labels
    assert len(new.waterfall("why", row_key=105, period=1)) == 5


@pytest.mark.parametrize(
    ("top", "expected"),
    [
        (1, [0.5, -0.7, 0.1 + 0.2]),
        (3, [0.5, -0.7, 0.2, 0.1, 0]),
        (4, [0.5, -0.7, 0.2, 0.1, 0, 0]),
        (21, [0.5, -0.7, 0.2, 0.1, 0, 0]),
    ],
)
def test_a_waterfalls_last_step_is_the_other_features_and_exactly_zero_if_they_are(db, top, expected):
    moves = {"a": 0.1, "b": 0.2, "c": -0.7, "d": 0.0, "e": 0.0, "(baseline)": 0.5}
    run = pd.DataFrame({"feature": list(moves), "contribution": list(moves.values())})
    db.connection.from_df(run.assign(row_key=1, output="y", value=1.0, value_text=None)).create("by_hand")
    steps = db.sql("from fql.waterfall('by_hand', top := ?)", [top])
    assert steps.contribution.tolist() == pytest.approx(expected, rel=1e-12, abs=0)
