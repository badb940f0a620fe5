"""Names are only names: a store full of awkward ones gives the numbers that one with plain names gives."""

import json
import re
import string
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline

import forestql
import zoo
from forestql.duck.quoting import identifier

# Our own columns, parameters and aliases; SQL; markup; and letters whose case Python and DuckDB change differently.
NUMBERS = ["value", 'a "b".c', "row_key", "model", "rows", "key", "name", "output", "position", "padded", "numbered"]
NUMBERS += ["select", "it's; --", "<b>[red]", "=1+1", "İl", "ΟΔΟΣ", "数", "*", "a,b", "{x} $1 ?", "back\\slash"]
AWKWARD = {
    "numbers": NUMBERS,
    "category": "feature",
    "labels": sorted(["O'Hare", '"x"', "=cmd", "</script>", "\x1b[2J", "NULL", "ёж", "a\nb"]),
    "classes": sorted(["<i>'no'", "=да", "a.b"]),
    "key": "the key's",
    "target": "from",
    "segment": "segment",
    "model": 'o\'dd "m". {m} $1 ?',
    "other": "<u>",
    "table": 'my "t".2027 it\'s',
    "run": "why.2027",
    "other_run": 'order "by"',
}
PLAIN = {
    name: [f"{name}_{letter}" for letter in string.ascii_lowercase[: len(odd)]]
    if isinstance(odd, list)
    else f"a_{name}"
    for name, odd in AWKWARD.items()
}


def build(names, path):
    n, random = SimpleNamespace(**names, path=str(path)), np.random.default_rng(0)
    n.one, n.two = n.numbers[:2]
    numbers, codes = random.random((150, len(n.numbers))).round(3), random.integers(len(n.labels), size=150)
    rows = pd.DataFrame(numbers, columns=n.numbers).assign(**{n.category: np.take(n.labels, codes)})
    truth = np.take(n.classes, pd.qcut(numbers.sum(axis=1) + 3 * numbers[:, 0] + codes % 2, 3, labels=False))
    encoder = make_column_transformer((zoo.one_hot(), [n.category]), remainder="passthrough")
    with forestql.connect(path) as db:
        for seed, name in enumerate([n.model, n.other]):
            db.add(make_pipeline(encoder, zoo.forest(random_state=seed)).fit(rows, truth), name)
        n.rows = rows.assign(**{n.key: range(150), n.target: truth, n.segment: codes % 2})
        db.connection.register("given", n.rows)
        db.sql(f"create table {identifier(n.table)} as from given; create table nodes as select 1")
        db[n.model].explain(n.table, n.key, into=n.run)
        db[n.other].explain(n.table, n.key, into=n.other_run)
    n.csv = str(path.with_suffix(".csv"))
    n.rows.to_csv(n.csv, index=False)
    return n


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's [a] folder")
    return [build(PLAIN, folder / "plain.duckdb"), build(AWKWARD, folder / "o'dd store.v2.duckdb")]


def assert_same_numbers(plain, awkward):
    """Names decide the order of rows, so each column is sorted."""
    plain, awkward = (np.sort(each.select_dtypes("number").to_numpy(float), axis=0) for each in (plain, awkward))
    assert plain.size
    np.testing.assert_allclose(awkward, plain, atol=1e-12)


METHODS = {
    "splits": lambda m, n: m.splits(n.two),
    "threshold_histogram": lambda m, n: m.threshold_histogram(n.two),
    "label_histogram": lambda m, n: m.label_histogram(n.category),
    "interactions": lambda m, n: m.interactions(),
    "explain": lambda m, n: m.explain(n.rows, n.key, keep=n.two),
    "explain a file": lambda m, n: m.explain(n.csv, n.key, method="shap", background=n.table),
    "shap_interactions": lambda m, n: m.shap_interactions(n.table, n.key),
    "average_contributions": lambda m, n: m.average_contributions(n.table, by=[n.segment, n.target]),
    "partial_dependence": lambda m, n: m.partial_dependence(n.table, by=n.segment),
    "dependence_surface": lambda m, n: m.dependence_surface(n.table, n.two, n.category, by=n.segment),
    "permutation_importance": lambda m, n: m.permutation_importance(n.table, n.target, 1),
    "feature_correlations": lambda m, n: m.feature_correlations(n.table),
    "row_clusters": lambda m, n: m.row_clusters(n.table, n.key, 2),
    "similar_rows": lambda m, n: m.similar_rows(n.table, n.key),
    "interaction_strength": lambda m, n: m.interaction_strength(n.table, [n.one, n.category]),
    "reasons": lambda m, n: m.reasons(n.run),
    "drivers": lambda m, n: m.drivers(n.run, n.table, n.key, segment=n.category),
    "drift_within": lambda m, n: m.drift_within(n.run, n.rows, n.key, period=n.segment, before=0, after=1),
    "compare": lambda m, n: m.compare(n.other),
    "compare_runs": lambda m, n: m.compare_runs(n.run, n.other_run),
    "compare_decisions": lambda m, n: m.compare_decisions(n.other, n.table, n.key),
    "rules": lambda m, n: m.rules(n.table, n.target, output=n.classes[0]),
    "performance": lambda m, n: m.performance(n.table, n.target, [n.category, n.two], others=[n.other]),
    "stability": lambda m, n: m.stability(n.table, n.rows[:50]),
    "monotonicity": lambda m, n: m.monotonicity(rows=n.table),
    "flips": lambda m, n: m.flips(n.table, n.key, allowed={n.category: n.labels[:4]}),
}


@pytest.mark.parametrize("method", METHODS)
def test_methods(both, method):
    def result(n):
        with forestql.connect(n.path, read_only=True) as db:
            return METHODS[method](db[n.model], n)

    assert_same_numbers(*map(result, both))


@pytest.mark.parametrize(
    "call",
    [
        "explain($model, $table, $key)",
        "leaves($model, $table, $key)",
        "average_contributions($model, $table)",
        "partial_dependence($model, $table, $category)",
        "similar_rows($model, $table, $key)",
        "flips($model, $table, $key, features := [$one, $category])",
        "rules($model, $table, $target, output := $classes[1])",
        "compare_decisions($model, $other, $table, $key)",
        "monotonicity($model, [$one], $table)",
        "performance([$model, $other], $table, $target, segment := [$category, $two])",
        "stability($model, $table, $table)",
        "reasons($run)",
        "drivers($run, $table, $key, $category)",
        "drift_within($run, $table, $key, $category, $labels[1], $labels[2])",
        "compare_rows($run, $other_run)",
    ],
)
def test_macros(both, call):
    """A macro takes a table's name as SQL writes it."""

    def result(n):
        given = vars(n) | {name: identifier(vars(n)[name]) for name in ("table", "run", "other_run")}
        with forestql.connect(n.path, read_only=True) as db:
            return db.sql(f"from fql.{call}", {name: given[name] for name in re.findall(r"\$(\w+)", call)})

    assert_same_numbers(*map(result, both))


def test_a_rules_clause_selects_its_rows(both):
    n = both[1]
    with forestql.connect(n.path, read_only=True) as db:
        for rule in db[n.model].rules(n.table, output=n.classes[0], top=100).itertuples():
            assert len(db.sql(f"from {identifier(n.table)} where {rule.clause}")) == rule.n_rows


@pytest.mark.parametrize("name", ["run", "other_run"])
def test_a_run_is_known_by_any_name(both, name):
    n = both[1]
    run, stranger = (n.run, n.other) if name == "run" else (n.other_run, n.model)
    with forestql.connect(n.path, read_only=True) as db, pytest.raises(forestql.ForestQLError, match="explains model"):
        db[stranger].reasons(run)


@pytest.mark.parametrize(
    "line",
    [
        "thresholds {path} {category}",
        "splits {path} {two}",
        "explain {path} {csv} --key {key} --keep {target}",
        "explain {path} {table} --by {segment}",
        "dependence {path} {table} --feature {two} --against {category}",
        "importance {path} {csv} --target {target}",
        "features {path} {table} --show correlations",
        "clusters {path} {table} --count 2",
    ],
)
def test_commands(both, run, line):
    words = [[word.format(**vars(n)) for word in f"{line} --model {{model}}".split()] for n in both]
    assert_same_numbers(*(pd.DataFrame(json.loads(run([*own, "--format", "json"]))) for own in words))
    assert "\x1b" not in run(words[1])
    run([*words[1], "--out", "result.csv", "--replace"])
    cells = pd.read_csv("result.csv", header=None, dtype=str, keep_default_na=False).stack()
    assert not cells.str.startswith("=").any()


def test_fit_report_and_publish(both, run):
    n = both[1]
    run(["fit", "new.duckdb", n.csv, "--target", n.target, "--drop", n.key, "--trees", "3"])
    with forestql.connect("new.duckdb") as db:
        assert set(db.model().features().feature) == {*n.numbers, n.category, n.segment}
        assert db.sql("select label from fql.labels order by label").label.tolist() == n.labels
    with forestql.connect(n.path, read_only=True) as db:
        page = db[n.model].report("r.html", n.table, n.target, key=n.key, features=n.numbers[13]).read_text("utf-8")
        assert n.numbers[13] not in page
        assert n.classes[0] not in page
        db.publish("copy.duckdb", tables=n.table)
        assert len(db.publish("folder", tables=n.table)) > 10
    with forestql.connect("copy.duckdb", read_only=True) as copy:
        assert len(copy[n.model].drivers(n.run, n.table, n.key, segment=n.segment))
