"""The queries of to_sql, run in real engines and held to the libraries' answers and to forestql's own."""

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, PowerTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import forestql
import warehouses
import zoo
import zoo_derived
from forestql.warehouse.dialects import dialect_named
from forestql.warehouse.queries import Queries

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# Between them, these use every part of the templates. test_conformance.py has the rest of the zoo.
MODELS = [
    "forest of words",
    "xgboost categories",
    "lightgbm zero as missing",
    "pipeline",
    "isotonic of pipelines",
]
NAMES = ['it\'s "x"', "a`b\\c", "{{ 1 }} {% x %}", "Größe; --", "row_key", "%s ?"]
LABELS = ["O'Hare", "a\\", "two\nlines", "${env:HOME}", "{# %} }}", "", "NULL", "EV", "ev", "ev ", "日本"]


@pytest.fixture(scope="module", params=warehouses.DIALECTS)
def engine(request, need):
    with warehouses.started(request.param, need) as engine:
        engine.dialect = request.param
        yield engine


@pytest.fixture(scope="module")
def store():
    with forestql.connect() as db:
        for name in MODELS:
            db.add(zoo.fitted(name).model, name)
        yield db


@pytest.fixture(scope="module")
def delivered(engine, store):
    engine.deliver(store)
    return store


def ask(engine, forest, query="predict", **options):
    return engine.run(forest.to_sql(query, "given", "id", dialect=engine.dialect, **options))


def keyed(rows):
    return rows.reset_index(drop=True).assign(id=lambda frame: frame.index + 100)


def assert_explains_alike(engine, forest, rows, loaded=None, **options):
    engine.load("given", rows if loaded is None else loaded)
    expected = forest.explain(rows, "id")
    warehouses.assert_same_explanations(found := ask(engine, forest, "explain", inline=True, **options), expected)
    return found


def added(store, model):
    return store.add(model, "own", replace=True)


def tree(**options):
    return DecisionTreeRegressor(random_state=0, **options)


@pytest.mark.parametrize("name", MODELS)
def test_the_published_tables_give_the_librarys_predictions(engine, delivered, name):
    rows = keyed(zoo.on_boundaries(delivered[name], zoo.fitted(name).rows).sample(300, random_state=0))
    engine.load("given", rows)
    found = ask(engine, delivered[name], inline=False)
    zoo.assert_same_rows(found, delivered[name].predict(rows, "id"))
    order = pd.Index(delivered[name].predict(rows[:1], "id").output.astype(str))
    found = found.assign(position=order.get_indexer(found.output)).sort_values(["row_key", "position"])
    model = zoo.fitted(name).model
    expected, margin = zoo.native_predictions(model, rows.drop(columns="id")), zoo.tolerance(model)
    np.testing.assert_allclose(zoo.grid(found, "prediction", len(rows)), expected, rtol=margin, atol=margin)


@pytest.mark.parametrize(
    ("name", "inline", "scale"),
    [
        ("forest of words", True, "score"),
        ("forest of words", False, "score"),
        ("xgboost categories", True, "prediction"),
        ("lightgbm zero as missing", True, "score"),
        ("pipeline", False, "score"),
        ("isotonic of pipelines", False, "prediction"),
    ],
)
def test_explanations_equal_forestqls(engine, delivered, name, inline, scale):
    rows = keyed(zoo.on_boundaries(delivered[name], zoo.fitted(name).rows).sample(100, random_state=0))
    rows["Sales Region"] = np.resize(["north", None, "south"], len(rows))
    engine.load("given", rows)
    found = ask(engine, delivered[name], "explain", inline=inline, scale=scale, keep="Sales Region")
    delivered.connection.register("given", rows)
    in_macro = "from fql.explain(?, 'given', 'id', scale := ?, keep := ['Sales Region'])"
    warehouses.assert_same_explanations(found, delivered.sql(in_macro, [name, scale]))


def test_the_check_passes_and_notices_a_wrong_score(engine, delivered):
    check = delivered["xgboost categories"].to_sql("check", dialect=engine.dialect, inline=True)
    assert len(engine.run(check)) == 0
    assert len(engine.run(check.replace(" <= ", " < ").replace(" > ", " >= ").replace(">= 1 then", "> 1 then"))) > 0


def test_nan_null_infinity_and_every_numeric_type(engine, store):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "double": np.where(random.random(200) < 0.3, np.nan, random.normal(size=200)),
            "float": random.random(200).astype("float32"),
            "small": random.integers(9, size=200).astype("int16"),
            "flag": random.random(200) < 0.5,
            "spelt": random.integers(40, size=200) / 8,
        }
    )
    target = rows.fillna(3).astype(float).sum(axis=1)
    forest = added(store, HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=3).fit(rows, target))
    rows = keyed(rows[:40])
    rows.loc[:3, "double"] = [np.nan, np.nan, np.inf, -np.inf]
    loaded = pa.Table.from_pandas(rows.astype({"spelt": str}), preserve_index=False)
    loaded = loaded.set_column(0, "double", pa.array(rows.double.to_numpy(), mask=rows.index == 0))
    assert_explains_alike(engine, forest, rows, loaded)


def test_booleans_with_random_boundaries_and_splits_on_many_labels(engine, store):
    random = np.random.default_rng(0)
    flags = pd.DataFrame({"flag": random.random(50) < 0.5})
    forest = added(store, ExtraTreesRegressor(8, random_state=0).fit(flags, flags.flag))
    assert_explains_alike(engine, forest, keyed(flags))
    shops = pd.DataFrame({"shop": pd.Categorical([f"shop {number}" for number in range(50)] * 12)})
    model = HistGradientBoostingRegressor(max_iter=1, max_depth=2).fit(shops, np.tile(random.random(50), 12))
    assert_explains_alike(engine, added(store, model), keyed(shops[:50]))


def test_a_scaler_rounds_float32_columns_as_the_pipeline_does(engine, store):
    rows = pd.DataFrame({"x": np.random.default_rng(0).normal(1000, 0.01, 60)})
    model = make_pipeline(StandardScaler(), tree()).fit(rows, np.arange(60))
    forest = added(store, model)
    cuts = forest.splits().boundary.to_numpy("float32")
    floats = keyed(
        pd.DataFrame({"x": np.concatenate([np.nextafter(cuts, side) for side in (0 * cuts, cuts, 2 * cuts)])})
    )
    engine.load("given", floats)
    found = ask(engine, forest, inline=True).sort_values("row_key").prediction
    np.testing.assert_array_equal(found, model.predict(floats[["x"]]))
    assert (found != model.predict(floats[["x"]].astype(float))).any()


def test_awkward_names_and_labels_stay_text(engine, store):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(66, 5)), columns=NAMES[1:]).assign(
        **{NAMES[0]: LABELS * 6}
    )
    steps = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), NAMES[:1]), remainder="passthrough")
    model = make_pipeline(steps, tree(max_leaf_nodes=20)).fit(rows, rows[NAMES[1:]].sum(axis=1) + 9 * (rows.index % 11))
    forest = store.add(model, "it's {{ a }} ${b} \\", target_names="'); --", replace=True)
    rows = keyed(rows[:14])
    rows.loc[12:, NAMES[0]] = ["Ev", None]
    assert_explains_alike(engine, forest, rows)


def test_a_number_that_the_pipeline_refuses_is_an_error(engine, store):
    rows = pd.DataFrame({"x": [1.0, 2, 3, 4]})
    forest = added(store, make_pipeline(PowerTransformer("box-cox"), tree()).fit(rows, rows.x))
    engine.load("given", keyed(rows - 1))
    with pytest.raises(Exception, match=r"a number that this model does not accept\. The key of that row is 100"):
        ask(engine, forest)


def test_labels_and_dates_match_by_value(engine, store):
    random = np.random.default_rng(0)
    days = pd.Timestamp("2024-11-01") + pd.to_timedelta(random.integers(4, size=90), "D")
    rows = pd.DataFrame(
        {
            "gate": random.choice([3, 10, 25], 90),
            "member": random.random(90) < 0.5,
            "day": days,
            "moment": days[::-1].tz_localize("Europe/Paris"),
            "band": pd.cut(random.uniform(0, 60, 90), [0, 30.5, 45, 60]),
            "wait": pd.to_timedelta(random.choice([1, 24, 26], 90), "h"),
        }
    ).astype(object)
    codes = OrdinalEncoder().fit_transform(rows)
    forest = added(store, make_pipeline(OrdinalEncoder(), tree(max_depth=5)).fit(rows, codes.sum(axis=1)))
    rows = keyed(rows[:25])
    loaded = pd.DataFrame(
        {
            "gate": rows.gate.astype(float),
            "member": rows.member.astype(bool),
            "day": [day.date() for day in rows.day],
            "moment": pd.to_datetime(rows.moment, utc=True),
            "band": [f"({band.left:g},{band.right:g}]" for band in rows.band],
            "wait": rows.wait.map(str),
            "id": rows.id,
        }
    )
    assert_explains_alike(engine, forest, rows, loaded)


def test_a_date_that_the_model_took_as_a_number(engine, store):
    # The first two hours are one and the same on New York's clocks.
    times = pd.Series(pd.date_range("2024-11-03 05:30", periods=40, freq="h", unit="us"), name="signed")
    times[3:5] = [pd.Timestamp("2024-11-04"), pd.Timestamp("2024-11-04 01:02:30.25")]
    forest = added(store, tree(max_depth=3).fit(times.astype("int64").to_frame(), np.arange(40)))
    assert_explains_alike(engine, forest, keyed(times.to_frame()))


def test_derived_columns_are_computed_from_the_raw_table(engine, store):
    rows, target = zoo_derived.loans()
    if "loans" not in store:
        store.add(zoo_derived.pipeline().fit(rows, target), "loans", rows=rows, derived=zoo_derived.DERIVED)
    rows = keyed(rows[:40])
    rows.loc[:1, ["debt", "income"]] = [[0, 0], [5, 0]]
    assert_explains_alike(engine, store["loans"], rows)
    if engine.dialect != "spark":  # It takes seconds to plan a check.
        assert len(engine.run(store["loans"].to_sql("check", dialect=engine.dialect, inline=True))) == 0


def test_labels_that_change_no_score_cannot_be_told_from_unseen_ones(engine, store):
    emails = ["common@example.com"] * 60 + ["usual@example.com"] * 60 + [f"rare{n}@example.com" for n in range(5)]
    rows = pd.DataFrame({"email": emails, "phone": [1] * 30 + [2] * 90 + list(range(5550100, 5550105))})
    light = lightgbm.LGBMRegressor(n_estimators=2, min_child_samples=10, min_data_per_group=5, verbose=-1)
    forest = added(store, light.fit(rows.astype("category"), np.arange(125) // 30))
    query = forest.to_sql("explain", "given", "id", dialect=engine.dialect)
    assert "rare" not in query
    assert "555010" not in query
    rows = keyed(pd.concat([rows[[*[False] * 119, *[True] * 6]], pd.DataFrame({"email": ["new"], "phone": [7]})]))
    assert forest.explain(rows, "id").is_unseen.sum() == 2
    found = assert_explains_alike(engine, forest, rows)
    assert found.is_unseen[(found.row_key > 100) & (found.feature != "(baseline)")].isna().all()
    assert found.is_unseen.eq(False).sum() > len(rows)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"carrier": ["AA", "ZZ"]}, "'carrier' has '+ZZ'+, a label that this model has not seen"),
        ({"carrier": ["AA", None]}, "'carrier' has a missing value"),
        ({"distance": ["12", "30d"]}, "'distance' must hold numbers, but has '+30d'+. The key of that row is 101"),
        ({"id": [1, 1]}, "more than once"),
        ({"id": [1, None]}, "has a NULL"),
    ],
)
def test_what_the_model_refuses_is_an_error(engine, store, change, message):
    rows = pd.DataFrame({"carrier": ["AA", "UA"] * 3, "distance": [1.0, 2, 3, 4, 5, 6]})
    if "strict" not in store:
        steps = make_column_transformer((OneHotEncoder(), ["carrier"]), remainder="passthrough")
        store.add(make_pipeline(steps, tree()).fit(rows, np.arange(6) + 9 * (rows.carrier == "AA")), "strict")
    engine.load("given", keyed(rows[:2]).assign(**change))
    for query in ("predict", "explain"):
        with pytest.raises(Exception, match=message):
            ask(engine, store["strict"], query)


def test_a_query_never_reads_another_version_of_its_model(engine, delivered):
    rows = zoo.complete(zoo.trips(20)[0])
    forest = added(delivered, RandomForestRegressor(2, max_depth=2).fit(rows, rows.stops))
    engine.load("given", keyed(rows))
    with pytest.raises(Exception, match="do not hold the version of the model"):
        ask(engine, forest, inline=False)


def test_trees_with_no_split(engine, store):
    rows = zoo.complete(zoo.trips(20)[0])
    forest = added(store, xgboost.XGBRegressor(n_estimators=2, gamma=1e9).fit(rows, rows.stops))
    assert_explains_alike(engine, forest, keyed(rows))


ANNOTATIONS = [
    ("share", None, "Debt to income", "%", None, None, None),
    ("cost", None, None, "US$", None, "It's {{ money }}", None),
    ("fee", None, None, "€", None, "It's {{ money }}", "Fees are high."),
    ("far", None, "a\\b", "miles", "about {:,.1f} km", None, "Too far"),
    ("FAR", None, None, None, "{:.0f}", None, "Too far"),
    ("days", None, None, "days", None, None, None),
    ("days", "3", "three", None, None, None, "A long weekend"),
    ("plan", "ev", "${electric}", None, None, None, None),
    ("(target)", None, "late arrival", "$", None, None, None),
]
NUMBERS = [0, 1, 3, -3, 0.01, 0.2192982456, 0.0999, 9.996, 99.96, -42.42, 2024, 9999.6, 1234567.891, 1.26e-7, 9.99e20]


@pytest.mark.parametrize("name", ["forest of words", "lightgbm zero as missing"])
def test_reasons_have_the_stores_own_words(engine, store, name):
    """On made-up contributions, so that every kind of number is written in every style."""
    random, features = np.random.default_rng(0), ["share", "cost", "fee", "far", "FAR", "days", "plan", "plain"]
    one = store[name].explain(zoo.fitted(name).rows[:1]).query("feature == '(baseline)'")
    rows = one.drop(columns=["row_key", "feature"]).merge(pd.DataFrame({"row_key": range(100)}), how="cross")
    rows = rows.merge(pd.DataFrame({"feature": [*features, "(baseline)"]}), how="cross")[one.columns]
    is_plan = rows.feature == "plan"
    rows["value"] = pd.Series(random.choice([*NUMBERS, np.nan, -np.inf], len(rows))).mask(is_plan)
    rows.loc[rows.feature.isin(["far", "FAR"]) & (rows.value > 1e15), "value"] = 1e13  # A format has its limit.
    rows["value_text"] = pd.Series(random.choice(["ev", "EV", "O'Hare", None], len(rows))).where(is_plan)
    rows["is_unseen"] = rows.value_text.eq("O'Hare")
    rows["contribution"] = random.choice(NUMBERS[:-1], len(rows)) * random.choice([1, -1], len(rows)) / 7
    rows.loc[rows.feature == "share", "contribution"] = 0.01
    engine.load("explained", rows)
    store.connection.executemany(
        "insert into fql.annotations values (?, ?, ?, ?, ?, ?, ?, ?)", [(name, *each) for each in ANNOTATIONS]
    )
    try:
        queries = Queries(store._session, store._models.compiled(name), dialect_named(engine.dialect), {}, inline=True)
        found = engine.run(queries.reasons("explained"))
        expected = store[name].reasons(rows)
    finally:
        store.sql("delete from fql.annotations")
    assert found.pop("period").isna().all()
    assert expected.sentence.str.contains("with related features").any()
    zoo.assert_same_rows(found, expected.drop(columns="period"))
