"""Rules, against the leaves that rows reach."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import zoo
from forestql import ForestQLError

EVERY_RULE = {"top": 2000, "min_support": 0, "overlap": 1}


def selected(one_db, rules, table="given"):
    """The ids that each clause selects."""
    columns = ", ".join(f"list(id) filter (where {clause})" for clause in rules.clause)
    return [set(ids or ()) for ids in one_db.connection.execute(f"select {columns} from {table}").fetchall()[0]]


def assert_clauses_reach_their_nodes(one_db, rules, table="given"):
    nodes = one_db.sql("select tree, node, parent from fql.nodes where parent is not null")
    parents, reaching = {(tree, node): parent for tree, node, parent in nodes.to_numpy()}, {}
    for row, tree, node in one_db.model().leaves(table, "id").to_numpy():
        while node:
            reaching.setdefault((tree, node), set()).add(row)
            node = parents[tree, node]
    expected = [reaching.get(tree_and_node, set()) for tree_and_node in zip(rules.tree, rules.node, strict=True)]
    assert selected(one_db, rules, table) == expected
    return expected


@pytest.mark.parametrize("name", ["forest of words", "lightgbm", "lightgbm zero as missing", "pipeline"])
def test_each_clause_selects_the_rows_that_reach_its_node(one_db, name):
    forest, rows = one_db.add(zoo.fitted(name).model), zoo.trips(seed=1)[0]
    rows.loc[:20, ["carrier", "gate"]] = "new", 99
    for feature, own in one_db.sql("from fql.nodes where depth <= 3 and isfinite(boundary)").groupby("feature"):
        if feature != "stops":
            edges = np.concatenate([own.boundary, np.nextafter(own.boundary, np.inf)])
            rows.loc[100 : 99 + len(edges), feature] = edges
    one_db.connection.from_df(rows.assign(id=rows.index)).create("given")
    one_db.sql("update given set load = 'nan' where load is null and id % 2 = 0")
    rules = forest.rules("given", depth=4, output="low" if "words" in name else None, **EVERY_RULE)
    assert len(rules) > 30
    assert rules.n_rows.tolist() == list(map(len, assert_clauses_reach_their_nodes(one_db, rules)))
    sql = "from fql.rules('model', 'given', depth := 4, top := 2000, min_support := 0, overlap := 1, output := {})"
    zoo.assert_same_rows(one_db.sql(sql.format("'low'" if "words" in name else "null")), rules)


def test_quotes_in_names_and_labels(one_db):
    labels = ["O'Hare", 'say "hi"', "a or b", "'); drop table given; --"]
    rows = pd.DataFrame({'the "city"': labels * 10, "it's": np.arange(40) / 3, "order": np.arange(40) % 3 == 0})
    encoded = make_column_transformer((zoo.one_hot(), ['the "city"']), remainder="passthrough")
    target = np.arange(40) % 4 + 2 * (rows["it's"] > 5) + rows.order
    forest = one_db.add(make_pipeline(encoded, DecisionTreeRegressor(random_state=0)).fit(rows, target))
    one_db.connection.from_df(rows.assign(id=rows.index)).create("given")
    rules = forest.rules(rows, depth=5, **EVERY_RULE)
    assert_clauses_reach_their_nodes(one_db, rules)
    assert rules.rule.str.contains("""the "city" = O'Hare""", regex=False).any()


@pytest.mark.parametrize("kind", ["varchar", "double"])
def test_labels_that_are_numbers_in_a_column_of_another_type(one_db, kind):
    model, rows, _ = zoo.fitted("pipeline")
    one_db.connection.from_df(rows.assign(id=rows.index)).select(f"* replace (gate::double::{kind} as gate)").create(
        "given"
    )
    rules = one_db.add(model).rules("given", **EVERY_RULE)
    assert rules.clause.str.contains("gate").any()
    assert_clauses_reach_their_nodes(one_db, rules)


def test_support_and_lift_are_those_of_the_users_rows(one_db):
    rows, targets = zoo.trips(5_000, seed=2)
    rows = rows.assign(id=rows.index, late=pd.array(targets["two"] == 1, "boolean"))
    rows.loc[::7, "late"] = None
    one_db.connection.register("given", rows)
    rules = one_db.add(zoo.fitted("pipeline").model).rules(rows, "late", top=8, min_support=0.1)
    members = [rows.late[list(ids)] for ids in selected(one_db, rules)]
    assert rules["rank"].tolist() == list(range(1, 9))
    assert rules.support.min() >= 0.1
    np.testing.assert_allclose(rules.support, [len(each) / len(rows) for each in members])
    np.testing.assert_allclose(rules.lift, [each.mean() / rows.late.mean() for each in members])
    assert ((rules.lift > 1) == (rules.effect > 0)).all()
    zoo.assert_same_rows(one_db.sql("from fql.rules('model', 'given', 'late', top := 8, min_support := 0.1)"), rules)


def test_the_words_mention_a_missing_value_that_the_sample_lacks(one_db):
    rows = pd.DataFrame({"x": np.arange(20_000) % 3.0})
    forest = one_db.add(DecisionTreeRegressor().fit(rows, rows.x > 1))
    rows.loc[1, "x"] = np.nan
    assert set(forest.rules(rows).rule) == {"(x <= 1.5 or missing)", "x > 1.5"}
    assert forest.rules(rows[:0]).empty


def test_near_duplicates_are_merged_and_the_planted_rule_comes_first(one_db):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"age": random.integers(0, 100, 2000), "pay": random.random(2000)})
    rows["y"] = (rows.age > 70) & (random.random(2000) < 0.9) | (random.random(2000) < 0.05)
    forest = one_db.add(zoo.forest(n_estimators=20, max_depth=2).fit(rows[["age", "pay"]], rows.y))
    one_db.connection.register("given", rows.assign(id=rows.index))
    rules = forest.rules(rows, "y")
    assert rules.rule[0] == "age > 70"
    assert rules.n_nodes[0] >= 10
    assert all(len(one & other) < 0.7 * len(one | other) for one, other in combinations(selected(one_db, rules), 2))


def test_words_for_missing_values_and_ranges(one_db, tmp_path):
    rows = pd.DataFrame({"x": [1.0, 2, 3, 3, np.nan, np.nan, np.nan], "y": ["a", "b", "a", "a", "c", "c", "c"]})
    forest = one_db.add(DecisionTreeClassifier().fit(rows[["x"]], rows.y))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for given in rows, tmp_path / "rows.csv":
        rules = forest.rules(given, "y", output="b", **EVERY_RULE).set_index("rule")
        assert set(rules.index) == {
            "x is missing",
            "x is not missing",
            "x <= 2.5",
            "x > 2.5",
            "x <= 1.5",
            "1.5 < x <= 2.5",
        }
        assert rules.lift["1.5 < x <= 2.5"] == pytest.approx(7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Say which output"),
        (", 'stops', output := 'low'", "not one of the classes"),
        (", 'nope', output := 'low'", "no column 'nope'"),
        (", depth := 0, output := 'low'", "depth must be"),
        (", overlap := 2, output := 'low'", "overlap must be"),
    ],
)
def test_bad_options_are_refused(one_db, options, message):
    model, rows, _ = zoo.fitted("forest of words")
    one_db.add(model)
    one_db.connection.register("given", rows[:20])
    with pytest.raises(ForestQLError, match=message):
        one_db.sql(f"from fql.rules('model', 'given'{options})")


def test_an_array_of_the_wrong_width_is_refused(one_db):
    forest = one_db.add(zoo.fitted("forest").model)
    with pytest.raises(ForestQLError, match="5 columns with no names, but the model takes 4"):
        forest.rules(np.zeros((3, 5)))


def test_the_target_may_be_an_array_and_the_rows_are_recorded(db):
    model, rows, target = zoo.fitted("forest")
    forest = db.add(model)
    db.connection.from_df(rows.assign(late=target)).create("given")
    zoo.assert_same_rows(forest.rules(rows, np.asarray(target)), forest.rules("given", "late"))
    assert forest.rules("given", into="found").iloc[0][["source", "n_rows"]].tolist() == ["given", 400]
    with pytest.raises(ForestQLError, match="target has 5 values, but there are 400 rows"):
        forest.rules(rows, target[:5])


@pytest.mark.parametrize("method", ["rules", "permutation_importance"])
def test_a_target_with_another_index_is_refused(one_db, method):
    model, rows, target = zoo.fitted("forest")
    with pytest.raises(ForestQLError, match="index differs"):
        getattr(one_db.add(model), method)(rows[::-1], pd.Series(target))


def test_the_words_of_a_strict_cut_are_true(one_db):
    rows = pd.DataFrame({"x": [0.1, 2, 4, 7.5] * 10})
    model = zoo.xgb(xgboost.XGBRegressor, n_estimators=1, reg_lambda=0).fit(rows, [0, 1, 9, 11] * 10)
    one_db.connection.register("given", rows.assign(id=rows.index))
    rules = one_db.add(model).rules(rows, **EVERY_RULE)
    assert {"x < 4", "x >= 4", "2 <= x < 4"} <= set(rules.rule)
    assert [set(rows.query(words).index) for words in rules.rule] == selected(one_db, rules)
