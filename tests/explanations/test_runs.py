"""Reasons, drivers, drift and compare, against the same work done in pandas."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.tree import DecisionTreeRegressor

import forestql
import zoo
from forestql import ForestQLError

ROWS = zoo.trips()[0].assign(id=lambda rows: "t" + rows.index.astype(str), half=np.arange(400) // 200)
LONG = "row_key, output, feature, value, value_text, contribution"


@pytest.fixture(scope="module")
def store():
    """Each model's run has the model's name. `trips` is the business table."""
    with forestql.connect() as db:
        db.connection.from_df(ROWS).create("trips")
        models = {"full": "pipeline", "plain": "forest", "boosted": "xgboost", "words": "forest of words"}
        for name, kind in models.items():
            db.add(zoo.fitted(kind).model, name).explain("trips", "id", into=name)
        yield db


def predictions(kind):
    return zoo.native_predictions(zoo.fitted(kind).model, zoo.fitted(kind).rows)


@pytest.mark.parametrize(("direction", "sign"), [("towards", 1), ("away", -1)])
def test_reasons_are_the_strongest_pushes_one_way(store, direction, sign):
    explained = store.sql(f"select {LONG} from words where feature <> '(baseline)'")
    pushes = explained[sign * explained.contribution > 1e-15].sort_values("contribution", ascending=sign < 0)
    expected = pushes.assign(rank=pushes.groupby(["row_key", "output"]).cumcount() + 1).query("rank <= 2")
    found = store["words"].reasons("words", 2, direction=direction)
    zoo.assert_same_rows(found[expected.columns], expected)
    assert found.sentence.str.contains(" adds " if sign > 0 else " takes ").all()
    one = store["words"].reasons("words", 2, direction=direction, row_key="t7")
    zoo.assert_same_rows(one, found[found.row_key == "t7"])


def test_a_reason_is_in_the_users_terms(store):
    found = store["full"].reasons("full", 6).set_index(["feature", "row_key"])
    given = ROWS.set_index("id")
    for feature in ["load", "carrier"]:
        own = found.loc[feature]
        assert own.is_missing.any()
        assert own.is_missing.tolist() == given[feature][own.index].isna().tolist()
        assert own.sentence[own.is_missing].str.startswith(f"{feature}, which is missing, adds").all()
    assert found.sentence.str.startswith('carrier "EV" adds ').any()


def test_sentences_suit_any_size_and_ties_go_by_name(store):
    run = pd.DataFrame(
        {
            "feature": ["big", "b", "a", "tiny", "noise", "(baseline)"],
            "value": [12345678.0, 0.25, np.inf, 1e-7, 1, np.nan],
            "contribution": [12345.678, 0.5, 0.5, 1.234e-6, 1e-17, 9e9],
        }
    ).assign(row_key=1, output="y", value_text=None)
    assert store["full"].reasons(run, 9).sentence.tolist() == [
        "big of 12,345,678 adds 12,346 to the score.",
        "a of inf adds 0.5 to the score.",
        "b of 0.25 adds 0.5 to the score.",
        "tiny of 1e-07 adds 1.2e-06 to the score.",
    ]


def test_drivers_equal_a_group_by(store):
    explained = store.sql("from words where feature <> '(baseline)'").merge(ROWS, left_on="row_key", right_on="id")
    explained["overall"] = explained.groupby(["output", "feature"]).contribution.transform("mean")
    expected = (
        explained.assign(
            segment=explained.carrier,
            size=explained.contribution.abs(),
            excess=explained.contribution - explained.overall,
        )
        .groupby(["segment", "output", "feature"], dropna=False, as_index=False)
        .agg(
            n_rows=("size", "size"),
            mean=("contribution", "mean"),
            mean_abs=("size", "mean"),
            difference=("excess", "mean"),
            standard_error=("contribution", "sem"),
        )
    )
    assert expected.segment.isna().any()
    by_key = store["words"].drivers("words", "trips", "ID", segment="Carrier")
    by_index = store["words"].drivers(store["words"].explain(ROWS), ROWS, segment="carrier")
    for found in (by_key, by_index):
        assert found.pop("period").isna().all()
        zoo.assert_same_rows(found, expected)


def test_drift_adds_up_to_the_change_in_the_mean_score(store):
    forest, (before, after) = store["words"], (ROWS[ROWS.half == half] for half in (0, 1))
    found = forest.drift_within("words", "trips", "id", period="half", before=0, after=1)
    zoo.assert_same_rows(forest.drift(forest.explain(before), forest.explain(after))[found.columns], found)
    scores, totals = predictions("forest of words"), found.groupby("output").sum(numeric_only=True)
    np.testing.assert_allclose(totals.change, scores[200:].mean(0) - scores[:200].mean(0), atol=1e-12)
    np.testing.assert_allclose(totals.mean_before, scores[:200].mean(0), atol=1e-12)
    load = found.query("feature == 'load' and output == 'low'").iloc[0]
    assert load.missing_change == pytest.approx(after.load.isna().mean() - before.load.isna().mean())
    own = forest.explain(ROWS).query("feature == 'load' and output == 'low'").contribution
    assert load.standard_error == pytest.approx(np.hypot(own[:200].sem(), own[200:].sem()))


def test_drift_points_to_a_broken_feed(store):
    forest = store["full"]
    first = forest.drift("full", forest.explain(ROWS.assign(load=np.nan))).iloc[0]
    assert (first.feature, first.missing_after) == ("load", 1)


def test_shap_runs_and_views_serve_as_well(store):
    forest = store["plain"]
    forest.explain("trips", "id", method="shap", into="plain shap")
    assert forest.reasons("plain shap", into="top").iloc[0][["kind", "method"]].tolist() == ["reasons", "shap"]
    store.sql("create view live as from fql.explain('plain', 'trips', 'id')")
    store.sql("create temporary view passing as from live")
    store.sql(
        "create view scored as select id, prediction > 0.5 as flagged "
        "from trips join fql.predict('plain', 'trips', 'id') on row_key = id"
    )
    expected = forest.drivers("plain", "scored", "id", segment="flagged")
    for run in ["live", "passing"]:
        zoo.assert_same_rows(forest.drivers(run, "scored", "id", segment="flagged"), expected)


def test_compare_aligns_features_and_finds_the_moved_cutoff(db):
    rows = pd.DataFrame({"Age": np.arange(100.0), "old": np.arange(100) % 2, "new": np.arange(100) % 3})
    before = DecisionTreeRegressor().fit(rows[["old", "Age"]], 9 * (rows.Age > 30) + rows.old)
    after = DecisionTreeRegressor().fit(rows[["Age", "new"]].rename(columns=str.lower), rows.Age > 60)
    found = db.add(before, "before").compare(db.add(after, "after")).set_index("feature")
    assert found.status.to_dict() == {"age": "kept", "old": "dropped", "new": "added"}
    assert found.loc["age", ["cutoff_before", "cutoff_after", "cutoff_share_after"]].tolist() == [30.5, 60.5, 1]
    np.testing.assert_allclose(found.importance_before[["old", "age"]], before.feature_importances_)
    assert found.importance_change.sum() == pytest.approx(0)


def test_compared_runs_add_up_with_the_baseline(db):
    rows, targets = zoo.trips()
    other = zoo.forest(class_weight={0: 1, 1: 3}).fit(rows[["stops", "gate"]], targets["two"])
    before, after = db.add(zoo.fitted("forest").model, "before"), db.add(other, "after")
    runs = before.explain(rows), after.explain(rows)
    change = other.predict_proba(rows[["stops", "gate"]])[:, 1] - predictions("forest")[:, 0]
    np.testing.assert_allclose(before.compare_rows(*runs).groupby("row_key").change.sum(), change, atol=1e-12)
    means = before.compare_runs(*runs).set_index("feature")
    assert means.change.sum() == pytest.approx(change.mean(), abs=1e-12)
    assert means.change["(baseline)"] > 0.1
    assert (means.mean_before["gate"], means.mean_after["load"], set(means.n_rows)) == (0, 0, {400})


@pytest.mark.parametrize("cutoff", [None, 0.7])
def test_changed_decisions_are_the_models_own(store, cutoff):
    before, after = (predictions(kind)[:, 0] for kind in ("pipeline", "xgboost"))
    differs = (before > (cutoff or 0.5)) != (after > (cutoff or 0.5))
    found = store["full"].compare_decisions("boosted", ROWS, "id", cutoff=cutoff)
    assert set(found.row_key) == set(ROWS.id[differs])
    own = found.set_index("row_key").loc[ROWS.id[differs]]
    np.testing.assert_allclose(own.prediction_after, after[differs], atol=1e-5)
    assert own.decision_after.tolist() == [str(int(each > (cutoff or 0.5))) for each in after[differs]]
    in_sql = store.sql("from fql.compare_decisions('full', 'boosted', 'trips', 'id', cutoff := ?)", [cutoff])
    zoo.assert_same_rows(found, in_sql)


@pytest.fixture(scope="module")
def mixed(store):
    plain = store["plain"]
    plain.explain("trips", "id", method="shap", into="by_shap")
    plain.explain("trips", "id", wide=True, into="wide")
    plain.explain(ROWS[:50], "id", into="some")
    plain.predict("trips", "id", into="predicted")
    for half in (0, 1):
        plain.explain(ROWS[:20], "id", method="shap", background=ROWS[half::40], into=f"against_{half}")
    for name in ("stale", "gone"):
        store.add(zoo.fitted("tree").model, name).explain("trips", "id", into=name)
    store.add(zoo.fitted("forest").model, "stale", replace=True).explain("trips", "id", into="renewed")
    store.remove("gone")
    store.sql(
        """
        create view two_versions as from stale where row_key < 't2' union all from renewed where row_key >= 't2';
        create view patched as from plain where feature <> 'load' union all from by_shap where feature = 'load';
        create view blend as from plain union all from by_shap;
        create view live_boosted as from fql.explain('boosted', 'trips', 'id');
        create view nothing as from plain limit 0;
        """
    )
    return store


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("drift('plain', 'by_shap')", "different methods.*'plain' is by path and 'by_shap' by shap"),
        ("compare_runs('plain', 'boosted')", "different scales.*'boosted' is in log_odds"),
        ("compare_rows('plain', 'live_boosted')", "different scales"),
        ("drift('against_0', 'against_1')", "different baselines"),
        ("drift('plain', 'nothing')", "no explained rows in 'nothing'"),
        ("reasons('blend')", "more than once"),
        ("reasons('patched') where row_key = 't7'", "from different models, methods or scales"),
        ("compare_runs('plain', 'boosted') where feature = 'load'", "different scales"),
        ("drift('plain', 'by_shap') where change > 0", "different methods"),
        ("drivers('two_versions', 'trips', 'id', 'gate') where n_rows > 9", "two versions of model 'stale'"),
        ("reasons('predicted')", "is a result of predict"),
        ("reasons('wide')", "not a long result"),
        ("reasons('plain', k := 0)", "k must be a whole number"),
        ("reasons('plain', direction := 'up')", "direction must be"),
        ("drivers('plain', 'trips', 'id', 'nope')", "no column 'nope'"),
        ("drivers('plain', 'trips', 'nope', 'gate')", "no column 'nope'"),
        ("drivers('plain', 'trips', 'carrier', 'gate')", "'AA' more than once"),
        ("drift_within('plain', 'trips', 'id', 'half', 0, 2)", "no explained rows in half 2"),
        ("drift_within('plain', 'trips', 'id', 'half', 1, 1)", "same period"),
        ("compare_runs('plain', 'some')", "same rows"),
        ("compare('plain', 'nope')", "no model 'nope'"),
        ("compare_decisions('plain', 'words', 'trips', 'id')", "same classes"),
    ],
)
def test_sql_refuses(mixed, call, message):
    with pytest.raises(ForestQLError, match=message):
        mixed.sql(f"select count(*) from fql.{call}")


def test_python_refuses_frames_that_do_not_go_together(store, db):
    plain = store["plain"]
    with pytest.raises(ForestQLError, match="different methods"):
        plain.drift("plain", plain.explain(ROWS, method="shap"))
    with pytest.raises(ForestQLError, match="explains model 'full', not 'plain'"):
        plain.reasons("full")
    with pytest.raises(ForestQLError, match="No value of the column 'id'"):
        plain.drivers("plain", ROWS.assign(id=ROWS.id + "x"), "id", segment="gate")
    with pytest.raises(ForestQLError, match="same store"):
        plain.compare(db.add(zoo.fitted("tree").model))


def test_a_frame_outlives_its_model(db):
    model, rows, _ = zoo.fitted("forest")
    run = db.add(model).explain(rows)
    expected = db["model"].reasons(run)
    pd.testing.assert_frame_equal(db.add(zoo.fitted("tree").model, replace=True).reasons(run), expected)


@pytest.fixture(scope="module")
def damaged(store):
    store["plain"].explain(ROWS, into="unkeyed")
    store.sql(
        """
        create view doubled as from plain union all from plain where row_key = 't7' and feature = 'load';
        create view thinned as from plain where abs(contribution) > 0.01;
        create view swapped as from plain where (row_key, feature) not in (('t1', 'load'), ('t2', 'stops'))
            and feature in ('load', 'stops');
        create view numbered as select *, id[2:]::integer as from_0, from_0 + 1 as from_1 from trips;
        create view part_unkeyed as from unkeyed where feature <> 'stops';
        """
    )
    return store


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("reasons('doubled')", "'doubled' has the row_key 't7' more than once"),
        ("reasons('doubled', row_key := 't7', direction := 'away')", "more than once"),
        ("drivers('doubled', 'trips', 'id', 'gate')", "more than once"),
        ("drift('plain', 'doubled')", "'doubled' has the row_key 't7' more than once"),
        ("drift_within('doubled', 'trips', 'id', 'half', 0, 1)", "more than once"),
        ("compare_rows('doubled', 'plain')", "'doubled' has the row_key 't7' more than once"),
        ("compare_runs('plain', 'doubled')", "'doubled' has the row_key 't7' more than once"),
        ("drivers('thinned', 'trips', 'id', 'gate')", "'thinned' lacks the feature"),
        ("drivers('swapped', 'trips', 'id', 'half')", "'swapped' lacks the feature"),
        ("drift('thinned', 'plain')", "'thinned' lacks the feature"),
        ("drift('swapped', 'swapped')", "'swapped' lacks the feature"),
        ("drift_within('thinned', 'trips', 'id', 'half', 0, 1)", "lacks the feature"),
        ("compare_runs('plain', 'thinned')", "'thinned' lacks the feature"),
        ("drivers('unkeyed', 'numbered', 'from_1', 'gate')", "position from 0, and 'from_1' is not"),
        ("drivers('part_unkeyed', 'numbered', 'from_1', 'gate')", "position from 0"),
        ("drift_within('unkeyed', 'numbered', 'from_1', 'half', 0, 1)", "position from 0"),
    ],
)
def test_runs_that_would_give_wrong_numbers_are_refused(damaged, call, message):
    with pytest.raises(ForestQLError, match=message):
        damaged.sql(f"from fql.{call}")


def test_python_refuses_repeated_keys(store):
    run = store["plain"].explain(ROWS, "id")
    with pytest.raises(ForestQLError, match="more than once"):
        store["plain"].reasons(pd.concat([run, run]))


def test_positions_join_only_to_positions(damaged):
    forest, frame = damaged["plain"], damaged["plain"].explain(ROWS)
    expected = forest.drivers("plain", "trips", "id", segment="gate")
    zoo.assert_same_rows(forest.drivers("unkeyed", "numbered", "from_0", segment="gate"), expected)
    some, shuffled, from_1 = ROWS[ROWS.stops > 2], ROWS.sample(frac=1, random_state=0), ROWS.assign(id=ROWS.index + 1)
    for run in frame, "unkeyed":
        zoo.assert_same_rows(forest.drivers(run, ROWS, segment="gate"), expected)
        zoo.assert_same_rows(
            forest.drivers(run, some, segment="gate"), forest.drivers("plain", some, "id", segment="gate")
        )
        for rows, key in (from_1, "id"), (from_1.set_index("id"), None), (shuffled, None):
            with pytest.raises(ForestQLError, match="position from 0"):
                forest.drivers(run, rows, key, segment="gate")
    with pytest.raises(ForestQLError, match="keyed by 'id'"):
        forest.drivers(forest.explain(from_1, "id"), from_1, segment="gate")
    with pytest.raises(ForestQLError, match="not the same row in both runs"):
        forest.compare_runs(frame, forest.explain(shuffled.reset_index(drop=True)))


@pytest.mark.parametrize(
    "typed",
    [
        "date '2024-01-01' + {}::integer",
        "timestamptz '2024-01-01 00:00:00+00' + to_hours({})",
        "md5({}::varchar)::uuid",
        "{}::hugeint + (1::hugeint << 100)",
        f"{{}}::varchar::enum{tuple(map(str, range(20)))}",
    ],
    ids=["date", "timestamptz", "uuid", "hugeint", "enum"],
)
def test_keys_segments_and_periods_of_any_type(store, typed):
    forest = store["plain"]
    store.sql(
        f"""
        create or replace table twenty as select *, id[2:]::integer as n, n % 2 as odd from trips where n < 20;
        create or replace table typed as
            select *, {typed.format("n")} as code, {typed.format("odd")} as part from twenty
        """
    )
    forest.explain("typed", "code", into="typed_why", replace=True)
    expected = forest.drivers("plain", "twenty", "id", segment="odd")
    found = forest.drivers("typed_why", "typed", "code", segment="part")
    np.testing.assert_allclose(np.sort(found["mean"]), np.sort(expected["mean"]), atol=1e-12)
    drift = store.sql(
        f"from fql.drift_within('typed_why', 'typed', 'code', 'part', {typed.format(0)}, {typed.format(1)})"
    )
    zoo.assert_same_rows(drift, forest.drift_within("plain", "twenty", "id", period="odd", before=0, after=1))
    one = store.sql(f"from fql.reasons('typed_why', row_key := {typed.format(7)})")
    assert sorted(one.sentence) == sorted(forest.reasons("plain", row_key="t7").sentence)


ROW_METHODS = {
    "compare_decisions": lambda forest, rows: forest.compare_decisions("boosted", rows, "id"),
    "drift_within": lambda forest, rows: forest.drift_within("full", rows, "id", period="gate", before=3, after=10),
    "drivers": lambda forest, rows: forest.drivers("full", rows, "id", segment="gate"),
    "flips": lambda forest, rows: forest.flips(rows, "id"),
    "partial_dependence": lambda forest, rows: forest.partial_dependence(rows, "load"),
    "permutation_importance": lambda forest, rows: forest.permutation_importance(rows, "half", repeats=1),
    "row_clusters": lambda forest, rows: forest.row_clusters(rows, "id", members=True),
    "rules": lambda forest, rows: forest.rules(rows, "half"),
    "similar_rows": lambda forest, rows: forest.similar_rows(rows, "id"),
}


@pytest.mark.parametrize("method", ROW_METHODS.values(), ids=ROW_METHODS)
def test_a_relation_over_a_stream_is_read_once(store, method):
    relation = store.connection.from_arrow(pa.Table.from_pandas(ROWS).to_reader(100))
    zoo.assert_same_rows(method(store["full"], relation), method(store["full"], ROWS))
