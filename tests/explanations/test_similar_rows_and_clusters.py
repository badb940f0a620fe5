"""Similar rows against the whole matrix of shared leaves, and clusters against planted ones."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import adjusted_rand_score

import forestql
import zoo
from forestql import ForestQLError


@pytest.fixture(scope="module")
def trips():
    model, rows, _ = zoo.fitted("forest")
    with forestql.connect() as db:
        yield db, db.add(model, "m"), model, rows.assign(id=[f"t{number * 7 % 400}" for number in range(400)])


def proximities(model, rows, among):
    own, others = (model.apply(each[model.feature_names_in_]) for each in (rows, among))
    return (own[:, np.newaxis] == others).mean(axis=2)


def nearest(model, rows, among, k):
    matrix = proximities(model, rows, rows if among is None else among)
    if among is None:
        np.fill_diagonal(matrix, 0)
    keys = pd.MultiIndex.from_product(
        [rows.id, (rows if among is None else among).id], names=["row_key", "similar_key"]
    )
    matches = pd.DataFrame({"similarity": matrix.ravel()}, keys).query("similarity > 0").reset_index()
    matches = matches.sort_values(["similarity", "similar_key"], ascending=[False, True]).groupby("row_key").head(k)
    matches.insert(1, "rank", matches.groupby("row_key").cumcount() + 1)
    return matches


@pytest.mark.parametrize("k", [1, 6, 1000])
def test_similar_rows_equal_the_whole_matrix(trips, k):
    db, forest, model, rows = trips
    some, others = rows[:30], rows[20:]
    db.connection.register("some_rows", some)
    db.connection.register("others", others)
    for among, name in ((None, None), (others, "others")):
        expected = nearest(model, some, among, k)
        zoo.assert_same_rows(forest.similar_rows(some, "id", k, among=among), expected)
        in_sql = db.sql("from fql.similar_rows('m', 'some_rows', 'id', k := ?, among := ?)", [k, name])
        zoo.assert_same_rows(in_sql, expected)


def test_similar_rows_stream_to_a_table(trips, monkeypatch):
    db, forest, model, rows = trips
    monkeypatch.setattr("forestql.execution.job.CHUNK_RESULT_ROWS", 300)
    assert forest.similar_rows(rows, "id", into="near").n_rows[0] == 400
    zoo.assert_same_rows(db.sql("from near"), nearest(model, rows, None, 5))


def blobs(n=900):
    """Three kinds of row, of which the smallest has a label and a missing value of its own."""
    random = np.random.default_rng(0)
    kind = random.choice(3, n, p=[0.5, 0.3, 0.2])
    rows = pd.DataFrame(random.normal(size=(n, 3)), columns=["income", "age", "noise"])
    rows["income"] += 8 * (kind == 1)
    rows["age"] = rows.age.where(kind != 2)
    rows["plan"] = pd.Categorical(np.where(kind == 2, "trial", random.choice(["basic", "plus"], n)))
    return rows, kind, 10 * kind + random.normal(size=n)


def test_planted_clusters_are_found_and_described(db):
    rows, kind, target = blobs()
    model = zoo.lgbm(lightgbm.LGBMRegressor, n_estimators=20).fit(rows, target)
    forest = db.add(model, "m")
    members = forest.row_clusters(rows, members=True)
    assert list(members.row_key) == list(rows.index)
    assert list(members.cluster) == list(kind + 1)

    found = forest.row_clusters(rows, traits=2)
    summary = found.groupby("cluster").first()
    assert list(summary.n_rows) == list(np.bincount(kind))
    np.testing.assert_allclose(summary.mean_prediction, pd.Series(model.predict(rows)).groupby(kind).mean())
    assert summary.cohesion.min() > 0.99
    assert list(summary.trait[:2]) == ["low income", "high income"]
    assert set(found.trait[found.cluster == 3]) == {"age is missing", "plan = trial"}
    high = rows.income[kind == 1].mean()
    expected = high, rows.income.mean(), (high - rows.income.mean()) / rows.income.std(ddof=0)
    assert tuple(summary.loc[2, ["in_cluster", "overall", "difference"]]) == pytest.approx(expected)


@pytest.mark.parametrize("options", [{}, {"max_depth": 4}])
def test_forests_of_any_depth_show_clusters_only_where_there_are_some(db, options):
    rows, kind, target = blobs()
    numbers = rows.drop(columns="plan").fillna(-8)
    forest = db.add(RandomForestRegressor(30, random_state=0, **options).fit(numbers, target), "planted")
    assert adjusted_rand_score(kind, forest.row_clusters(numbers, members=True).cluster) == 1

    even = pd.DataFrame(np.random.default_rng(1).random((900, 3)), columns=list("abc"))
    for target in (even.a + even.b, np.random.default_rng(2).normal(size=900)):
        forest = db.add(RandomForestRegressor(30, random_state=0, **options).fit(even, target), "even", replace=True)
        assert list(forest.row_clusters(even).n_rows) == [900]


def test_a_given_number_of_clusters_is_seeded_and_has_the_stated_cohesion(trips):
    db, forest, model, rows = trips
    forest.row_clusters(rows, "id", 4, members=True, into="clusters")
    cluster = db.sql("from clusters").set_index("row_key").cluster[rows.id].to_numpy()
    summary = forest.row_clusters(rows, n_clusters=4).groupby("cluster").first()
    assert list(summary.n_rows) == sorted(np.bincount(cluster)[1:], reverse=True)
    leaves = model.apply(rows[zoo.NUMBERS])
    mates = (leaves[:, np.newaxis] == leaves) & ~np.eye(400, dtype=bool)[:, :, np.newaxis]
    steps = (mates / mates.sum(axis=1, keepdims=True).clip(min=1)).sum(axis=2)
    expected = [steps[cluster == each][:, cluster == each].sum() / steps[cluster == each].sum() for each in range(1, 5)]
    np.testing.assert_allclose(summary.cohesion, expected)


@pytest.mark.parametrize("n_rows", [1, 2, 3, 30])
def test_few_rows_break_nothing(trips, n_rows):
    _, forest, _, rows = trips
    for some in (rows.head(n_rows), rows.iloc[[0] * n_rows]):
        for n_clusters in (None, 3):
            assert forest.row_clusters(some, n_clusters=n_clusters).groupby("cluster").n_rows.first().sum() == n_rows


@pytest.mark.parametrize("n_distinct", [1, 2, 5])
def test_copies_of_a_row_stay_together(trips, n_distinct):
    _, forest, _, rows = trips
    copies = rows.iloc[np.arange(300) % n_distinct].reset_index(drop=True)
    for n_clusters in (None, 8):
        found = forest.row_clusters(copies, n_clusters=n_clusters, members=True)
        assert set(found.groupby(found.row_key % n_distinct).cluster.nunique()) == {1}


def test_trees_without_splits_make_one_cluster(db):
    rows = zoo.numeric(zoo.trips()[0])
    forest = db.add(RandomForestClassifier(3, min_samples_leaf=400).fit(rows, rows.stops > 2), "m")
    assert list(forest.row_clusters(rows).n_rows) == [400]


def test_bad_input_is_named(trips):
    db, forest, _, rows = trips
    with pytest.raises(ForestQLError, match="k must be"):
        forest.similar_rows(rows, k=0)
    with pytest.raises(ForestQLError, match="more than once"):
        forest.similar_rows(rows, "stops")
    with pytest.raises(ForestQLError, match="n_clusters must be a whole number from 1 to 100"):
        forest.row_clusters(rows, n_clusters=101)
    db.connection.register("given", rows)
    for arguments, message in {
        "'m', 'given', 'id', k := 0": "k must be",
        "'nope', 'given', 'id'": "no model 'nope'",
        "'m', 'given', 'stops'": "more than once",
        "'m', 'given', 'nope'": "no key column 'nope'",
        "'m', 'given', 'id', among := 'fql.models'": "The rows have no",
    }.items():
        with pytest.raises(ForestQLError, match=message):
            db.sql(f"select count(*) from fql.similar_rows({arguments})")
