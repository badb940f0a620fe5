"""Flips, against trying every value on the original model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import zoo
from forestql import ForestQLError

N_ROWS = 12
CASES = [
    ("forest", {}),
    ("forest of words", {}),
    ("forest of words", {"output": "low"}),
    ("forest of two targets", {"output": 1, "cutoff": 5.01}),
    ("hist poisson", {"cutoff": 3.0}),
    ("xgboost categories", {"output": 2, "cutoff": 0.4}),
    ("lightgbm zero as missing", {"cutoff": 54.0}),
    ("pipeline", {"cutoff": 0.7}),
    ("pipeline sparse xgboost", {}),
    ("isotonic of pipelines", {}),
    ("tuned threshold", {}),
    ("isolation forest", {}),
]


def decide(model, rows, position, cutoff):
    """By the library alone. `position` is the output's, or None."""
    if cutoff is not None:
        return zoo.native_predictions(model, rows)[:, position or 0] > cutoff
    classes = model.predict(rows)
    return classes if position is None else classes == model.classes_[position]


def values_to_try(one_db, rows, feature):
    if feature in zoo.LABELS:
        return rows[feature].dropna().drop_duplicates().to_numpy()
    if rows[feature].dtype.kind == "i":
        return np.arange(-2, 9)
    edges = one_db.sql("select threshold from fql.nodes where feature = ? and isfinite(threshold)", [feature]).threshold
    # Round numbers around each threshold, with no more decimals than the data have.
    digits = {"distance": 0, "refund": 0, "load": 3}[feature]
    steps = np.add.outer(np.round(np.append(edges, 0) * 10**digits), [-1, 0, 1])
    return np.unique(steps) / 10**digits


def changed(rows, indexes, feature, values):
    return rows.iloc[indexes].assign(**{feature: pd.array(values).astype(rows[feature].dtype)})


@pytest.mark.parametrize(("name", "options"), CASES)
def test_each_flip_flips_and_nothing_nearer_does(one_db, name, options):
    model, everyone, _ = zoo.fitted(name)
    rows, forest = everyone[:N_ROWS], one_db.add(model)
    outputs, position = one_db.sql("from fql.outputs order by position").output.tolist(), options.get("output")
    position = outputs.index(position) if isinstance(position, str) else position
    options = options | {"output": None if position is None else outputs[position]}
    cutoff = options.get("cutoff")
    found, was = forest.flips(rows, **options), decide(model, rows, position, cutoff)
    assert len(found) >= 5

    for feature in rows:
        values = values_to_try(one_db, everyone, feature)
        indexes = np.arange(N_ROWS).repeat(len(values))
        trials = changed(rows, indexes, feature, np.tile(values, N_ROWS))
        flipped = (decide(model, trials, position, cutoff) != was[indexes]).reshape(N_ROWS, -1)
        own = found[found.feature == feature]
        assert set(own.row_key) >= set(np.flatnonzero(flipped.any(axis=1)))
        if own.empty:
            continue
        labels = {str(label): label for label in values}
        new = [labels[text] for text in own.new_value_text] if feature in zoo.LABELS else own.new_value.to_numpy()
        applied = changed(rows, own.row_key, feature, new)
        assert (decide(model, applied, position, cutoff) != was[own.row_key]).all()
        shown = [outputs.index(each) for each in own.output]
        for column, frame in (("new_prediction", applied), ("prediction", rows.iloc[own.row_key])):
            native = zoo.native_predictions(model, frame)[np.arange(len(own)), shown]
            np.testing.assert_allclose(own[column], native, atol=zoo.tolerance(model))
        for flip in own.dropna(subset="value").itertuples():
            nearest = np.abs(values[flipped[flip.row_key]] - flip.value).min(initial=np.inf)
            assert abs(flip.new_value - flip.value) <= nearest + 1e-3 * np.ptp(values)
            assert float(f"{flip.new_value:.5g}") == flip.new_value

    one_db.connection.register("given", rows.reset_index())
    sql = "from fql.flips('model', 'given', 'index', output := ?, cutoff := ?)"
    zoo.assert_same_rows(found, one_db.sql(sql, [options["output"], cutoff]))


def test_only_what_is_allowed_changes(one_db):
    model, rows, _ = zoo.fitted("pipeline")
    rows, forest = rows[:40], one_db.add(model)
    allowed = {"distance": range(0, 3000, 250), "carrier": ["EV", "O'Hare Air"], "gate": [25.0], "stops": []}
    found = forest.flips(rows, features=[*allowed, "load"], allowed=allowed, integers="load")
    assert set(found.feature) == {"distance", "carrier", "gate", "load"}
    assert set(found.new_value_text.dropna()) == {"EV", "O'Hare Air", "25"}
    assert (found.new_value.dropna() % 1 == 0).all()
    values = np.array(allowed["distance"])
    flipped = np.array([model.predict(rows.assign(distance=value)) != model.predict(rows) for value in values]).T
    distances = np.where(flipped, np.abs(values - rows.distance.to_numpy()[:, np.newaxis]), np.inf)
    expected = pd.Series(values[distances.argmin(axis=1)])[flipped.any(axis=1)]
    assert found[found.feature == "distance"].set_index("row_key").new_value.to_dict() == expected.to_dict()
    one_db.connection.register("given", rows.reset_index())
    in_sql = one_db.sql(
        """
        from fql.flips('model', 'given', 'index', features := ['distance', 'carrier', 'gate', 'stops', 'load'],
            allowed := {'distance': range(0, 3000, 250), 'carrier': ['EV', 'O''Hare Air'], 'gate': [25], 'stops': []},
            integers := 'load')
        """
    )
    zoo.assert_same_rows(found, in_sql)


def stump(x, y):
    return DecisionTreeClassifier().fit(pd.DataFrame({"x": x}), y)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("integer", [1, 0]),
        ("boolean", [1, 0]),
        ("decimal(5, 2)", [0.51, 0.5]),
        ("float", [1, 0]),
        ("double", [1, 0]),
    ],
)
def test_new_values_fit_the_columns_type(one_db, kind, expected):
    forest = one_db.add(stump([0, 1], ["no", "yes"]))
    one_db.sql(f"create table given as select range as id, range::{kind} as x from range(2)")
    for found in forest.flips("given", "id"), one_db.sql("from fql.flips('model', 'given', 'id') order by row_key"):
        assert found.new_value.tolist() == expected
        assert found.new_decision.tolist() == ["yes", "no"]


def test_files_streams_and_tables(one_db, tmp_path):
    forest, rows = one_db.add(stump([0, 10], [0, 1])), pd.DataFrame({"x": [2, 9]})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for given in tmp_path / "rows.csv", one_db.connection.from_df(rows).to_arrow_table().to_reader(1), rows.to_numpy():
        assert forest.flips(given).new_value.tolist() == [6, 5]
    assert forest.flips(rows, into="out").n_rows.item() == 2
    assert one_db.sql("from out").new_value.tolist() == [6, 5]
    assert list(forest.flips(rows[:0])) == list(one_db.sql("from out"))
    one_db.drop_result("out")
    assert forest.flips(rows, features=[]).empty


def test_equal_distances_missing_values_and_infinities(one_db):
    forest = one_db.add(stump([0, 10, 20, np.nan], [1, 0, 1, 0]))
    one_db.sql("create table given as from (values (0, 10.0::double), (1, null), (2, 'inf')) as given (id, x)")
    in_sql = one_db.sql("from fql.flips('model', 'given', 'id', allowed := {'x': [4, 9, 11, 16]}) order by row_key")
    for found in forest.flips("given", "id", allowed={"x": [4, 9, 11, 16]}), in_sql:
        assert found.new_value.tolist() == [4, 4, 11]


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_a_tie_goes_to_the_first_class(one_db, positive):
    model, rows = stump([0, 1, 1, 2], ["no", "no", "yes", "yes"]), pd.DataFrame({"x": [0, 1, 2]})
    found = one_db.add(model, positive=positive).flips(rows)
    assert found.decision.tolist() == model.predict(rows).tolist()
    assert found.new_value.tolist() == [2, 2, 1]


@pytest.mark.parametrize(
    ("name", "option", "value", "message"),
    [
        ("forest regressor", "cutoff", None, "needs a cutoff"),
        ("forest of words", "cutoff", 0.5, "Say which output"),
        ("forest", "cutoff", 50, "between 0 and 1"),
        ("forest", "output", "nope", "no output 'nope'"),
        ("forest", "features", ["stop"], "no feature 'stop'"),
        ("forest", "allowed", {"stops": ["two"]}, "finite numbers, not 'two'"),
        ("pipeline", "allowed", {"carrier": ["XX"]}, "no label 'XX'"),
    ],
)
def test_bad_options_are_refused(one_db, name, option, value, message):
    model, rows, _ = zoo.fitted(name)
    one_db.connection.register("given", rows[:1].reset_index())
    forest = one_db.add(model)
    with pytest.raises(ForestQLError, match=message):
        forest.flips(rows, **{option: value})
    with pytest.raises(ForestQLError, match=message):
        one_db.sql(f"from fql.flips('model', 'given', 'index', {option} := ?)", [value])
