"""Whatever is passed to a method or a command, it works or raises a ForestQLError."""

import inspect
import re
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pytest
import skops.io
import typer

import forestql
import zoo
from forestql import ForestQLError, user_errors
from forestql.checks import limits
from forestql.report import row_figures
from forestql_cli.app import app

MODEL, ROWS, LATE = zoo.fitted("pipeline")
ROWS = ROWS[:12].assign(id=range(12), late=LATE[:12], half=[0, 1] * 6)
WRONG = [None, object(), -1, float("nan"), "no such", "\ud800", [], [[1]], {"load": "x"}, np.array([1, 2])]
RIGHT = {"rows": ROWS, "feature": "load", "other_feature": "stops", "target": "late", "other": "other"}
RIGHT |= {"run": "why", "before": "why", "after": "why", "segment": "half", "period": "half", "path": "report.html"}
RIGHT |= {"query": "predict", "folder": "package", "table": "trips", "key": "id", "dialect": "duckdb"}
# What a method needs besides, to work or to be quick.
OWN = {
    "compare_rows": {"after": "other_why"},
    "compare_runs": {"after": "other_why"},
    "drift_within": {"key": "id", "before": 0, "after": 1},
    "drift": {"after": "why"},
    "drivers": {"rows": ROWS, "key": "id"},
    "to_sql": {"table": "trips", "key": "id"},
    "annotate": {"rows": pa.table({"feature": ["load"], "title": ["Load"]})},
    "label_histogram": {"feature": "carrier"},
    "partial_dependence": {"points": 2},
    "report": {"rows": ROWS},
    "rules": {"depth": 1},
    "stability": {"before": ROWS, "after": ROWS},
}
SLOW = {"report"}  # It takes seconds to accept a value, so it gets only those that it must refuse.


def methods(kind):
    return [name for name, _ in inspect.getmembers(kind, inspect.isfunction) if not name.startswith("_")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arguments")
    ROWS.to_csv(folder / "trips.csv", index=False)
    skops.io.dump(MODEL, folder / "model.skops")
    with forestql.connect(folder / "store.duckdb") as db:
        db.add(MODEL, "m").explain(ROWS, "id", into="why")
        db.add(MODEL, "other").explain(ROWS, "id", into="other_why")
    return folder


@pytest.fixture(scope="module")
def store(folder):
    with forestql.connect(shutil.copy(folder / "store.duckdb", folder / "open.duckdb"), read_only=True) as db:
        yield db


@pytest.mark.parametrize("name", methods(forestql.Forest))
def test_every_argument_of_a_forest(store, name, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    writes_to_the_store = name == "annotate"
    method = getattr(request.getfixturevalue("db").add(MODEL) if writes_to_the_store else store["m"], name)
    parameters = inspect.signature(method).parameters
    right = {each: RIGHT[each] for each in parameters if parameters[each].default is inspect.Parameter.empty}
    right |= OWN.get(name, {})
    for parameter in parameters:
        with pytest.raises(ForestQLError):
            method(**right | {parameter: object()})
        for value in [] if name in SLOW else WRONG:
            if value is not parameters[parameter].default:
                with suppress(ForestQLError):
                    method(**right | {parameter: value})
    assert name in SLOW or np.size(method(**right)) or len(method(**right).columns)


@pytest.mark.parametrize("name", ["connect", *methods(forestql.Database)])
def test_every_argument_of_a_database(db, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    method = forestql.connect if name == "connect" else getattr(db, name)
    right = {
        "add": {"model": MODEL, "replace": True},
        "drop_result": {"name": "why"},
        "fit": {"rows": ROWS, "target": "late", "trees": 2, "replace": True},
        "publish": {"target": "copy.duckdb"},
        "remove": {"name": "model"},
        "sql": {"query": "select 1"},
    }.get(name, {})
    for parameter in inspect.signature(method).parameters:
        with pytest.raises(ForestQLError):
            method(**right | {parameter: object()})
        for value in ["", "\ud800", np.array([1, 2])]:
            with suppress(ForestQLError):
                method(**right | {parameter: value})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": ["id"]}, r"key must be one column, not \['id'\]"),
        ({"keep": {"load": 1}}, "keep must be a name or a list of names"),
        ({"into": "new", "replace": "no"}, "replace must be True or False, not 'no'"),
        ({"into": 3}, "into= must be the name of a table"),
    ],
)
def test_a_wrong_type_is_named(store, options, message):
    with pytest.raises(ForestQLError, match=message):
        store["m"].explain(ROWS, **options)


def test_names_may_come_in_any_list_and_may_be_numbers(store):
    rows = ROWS.rename(columns={"id": 7})
    for keep in (rows.columns[-2:], np.array(["late", "half"]), iter(["late", "half"])):
        assert store["m"].predict(rows, 7, keep=keep).columns[-2:].tolist() == ["late", "half"]


def test_a_librarys_error_is_worded_but_a_bug_is_not_hidden():
    with pytest.raises(ForestQLError, match=r"Cannot convert.*'x'"), user_errors():
        pa.array(["x"]).cast(pa.int64())
    with pytest.raises(KeyError), user_errors():
        {}["x"]


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        ("threshold_histogram('m', 'load', bins := {})", limits.MAX_BINS),
        ("similar_rows('m', 'trips', 'id', k := {})", limits.MAX_NEIGHBOURS),
        ("partial_dependence('m', 'trips', 'load', points := {})", limits.LIMITS["grid points"]),
    ],
)
def test_sql_has_the_same_limits(store, call, limit):
    store.connection.register("trips", ROWS)
    with pytest.raises(ForestQLError, match=f"from 1 to ({limit}|{limit:,}), not {limit + 1}"):
        store.sql("from fql." + call.format(limit + 1))


def test_the_report_uses_the_defaults_of_forest():
    names = [name for name in methods(forestql.Forest) if hasattr(row_figures, name)]
    assert "partial_dependence" in names
    for name in names:
        public = inspect.signature(getattr(forestql.Forest, name)).parameters
        for parameter in inspect.signature(getattr(row_figures, name)).parameters.values():
            assert parameter.default is parameter.empty or parameter.default == public[parameter.name].default


ONLY_SQL = """
import sys, forestql
assert not {"pandas", "numpy", "numba"} & sys.modules.keys()
forest = forestql.connect(sys.argv[1], read_only=True)["m"]
forest.split_stats(), forest.reasons("why"), forest.drift("why", "why"), forest.compare_runs("why", "other_why")
assert "numba" not in sys.modules
import forestql.explanations.contributions
assert "scipy.special" not in sys.modules
"""


def test_slow_imports_wait_until_they_are_needed(folder):
    subprocess.run([sys.executable, "-c", ONLY_SQL, folder / "store.duckdb"], check=True)


COMMANDS = typer.main.get_command(app).commands
ARGUMENTS = {
    "add": "new.duckdb model.skops --replace",
    "fit": "new.duckdb trips.csv --target late --trees 2 --replace",
    "importance": "store.duckdb trips.csv --model m --target late --repeats 1",
    "models": "store.duckdb",
    "publish": "store.duckdb published --table absent",
    "remove": "store.duckdb absent",
    "report": "store.duckdb trips.csv --model m --feature absent",
    "splits": "store.duckdb load --model m",
    "sql": "store.duckdb select(1)",
    "thresholds": "store.duckdb load --model m",
}


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"demo"}))
def test_every_argument_of_a_command(folder, name, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns("open.*")))
    command, words = COMMANDS[name], ARGUMENTS.get(name, "store.duckdb trips.csv --model m").split()
    annotations = inspect.unwrap(command.callback).__annotations__
    for number, parameter in enumerate(command.params):
        value = "-1" if re.search(r"\b(int|float)\b", str(annotations.get(parameter.name))) else "~no/\udcff"
        if parameter.param_type_name == "option":
            arguments = [*words, f"{parameter.opts[0]}={value}"]
        else:
            arguments = [*words[:number], value, *words[number + 1 :]]
        with pytest.raises((ForestQLError, SystemExit)), user_errors():  # As `main` runs it.
            command.main(arguments)
