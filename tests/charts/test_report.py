import html
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import vl_convert
from sklearn.compose import make_column_transformer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier

import forestql
import pictures
import zoo
from forestql import ForestQLError
from forestql.checks import limits
from forestql.execution import job
from pictures import unpacked

WITHOUT_ROWS = {"gain", "cutoffs", "interactions"}
WITH_ROWS = WITHOUT_ROWS | {"averages", "beeswarm", "dependence", "contribution", "waterfall", "surface", "dendrogram"}


@pytest.fixture(autouse=True)
def _without_vega(monkeypatch):
    """Bundling it takes longer than a small report. The browser test has the real one."""
    monkeypatch.setattr(vl_convert, "javascript_bundle", lambda **_: "")


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


def charts_in(page):
    return {name.split()[0] for name in unpacked(page)["figures"]}


def run(db, sql):
    """As a reader would, with the line of Python that some have."""
    if call := re.search(r"(?m)^-- (forest\..*)$", sql):
        db.sql(sql[: call.start()])
        eval(call[1], {"forest": db.model()})
    return db.sql(sql)


def test_what_is_shown_follows_what_is_given(db, page):
    model, rows, target = zoo.fitted("forest")
    forest = db.add(model)
    assert charts_in(forest.report(page)) == WITHOUT_ROWS
    assert charts_in(forest.report(page, rows.to_numpy())) == WITH_ROWS
    assert charts_in(forest.report(page, rows, target)) == WITH_ROWS | {"permutation"}
    assert f"<dd>{roc_auc_score(target, model.predict_proba(rows)[:, 1]):.3g}</dd>" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize(("method", "key"), [("path", "THE_ID"), ("shap", None)])
def test_the_sql_under_each_chart_gives_its_numbers(db, page, method, key):
    model, rows = pictures.awkward()
    db.connection.from_df(rows).create("my_rows")
    forest = db.add(model, "it's")
    forest.report(page, "my_rows", "truth", key=key, method=method, sample=60, features=["kind", pictures.NUMBERS[2]])
    figures = unpacked(page)["figures"]
    # For a figure: the marks that it draws from a column, and the column of the query that must hold the same.
    for name, drawn, column, queried in [
        ("gain", None, "importance", "importance"),
        ("averages 1", None, "mean", "mean"),
        ("cutoffs 2 0", "side == 'Raises it'", "share", "raises"),
        ("cutoffs 2 1", None, "share", "share"),
        ("dependence 1 0", "is_mean", "prediction", "prediction"),
        ("dependence 1 1", "part == 'mean'", "prediction", "prediction"),
        ("contribution 0 1", None, "contribution", "contribution"),
        ("surface 2 0", None, "prediction", "prediction"),
        ("permutation", None, "importance", "mean"),
    ]:
        marks = pd.DataFrame(figures[name]["marks"])
        marks = marks.query(drawn) if drawn else marks
        values = marks.groupby("feature")[column].mean() if name == "permutation" else marks[column]
        np.testing.assert_allclose(np.sort(values), np.sort(run(db, figures[name]["sql"])[queried]), atol=1e-4)
    for name, column, queried in [("interactions", "size", "contrast"), ("dendrogram", "right", "distance")]:
        largest = pd.Series(figures[name]["marks"][column]).max()
        assert largest == pytest.approx(run(db, figures[name]["sql"])[queried].max(), abs=1e-4)
    waterfall = next(figure for name, figure in figures.items() if name.startswith("waterfall 2"))
    assert waterfall["marks"]["end"][-1] == pytest.approx(run(db, waterfall["sql"]).contribution.sum(), abs=1e-4)
    assert {"path": "path method", "shap": "SHAP"}[method] in waterfall["axes"][0]
    assert "60 of 150 rows, drawn at random" in figures["averages 0"]["note"]


def test_notable_rows_come_from_all_rows_however_they_stream(db, page, monkeypatch):
    model, rows, target = zoo.fitted("hist poisson")
    forest = db.add(model)
    whole = unpacked(forest.report(page, rows, target, sample=20))
    predicted = pd.Series(model.predict(rows))
    expected = [predicted.nlargest(5), predicted.nsmallest(5), (predicted - target).abs().nlargest(5)]
    for choices, notable in zip(whole["rows"][0].values(), expected, strict=True):
        assert [int(text.split(":")[0]) for _, text in choices] == list(notable.index)
    monkeypatch.setattr(job, "CHUNK_RESULT_ROWS", 400)
    streamed = unpacked(forest.report(page, pa.table(rows).to_reader(), target, sample=20))
    assert streamed["rows"] == whole["rows"]
    assert streamed["figures"] == whole["figures"]


@pytest.mark.parametrize("name", ["forest of two targets", "xgboost categories", "pipeline"])
def test_waterfalls_end_at_the_models_own_scores(db, page, name):
    model, rows, target = zoo.fitted(name)
    forest = db.add(model)
    report = unpacked(forest.report(page, rows, target, sample=50))
    scores = zoo.grid(forest.predict(rows), "score", len(rows))
    for output, groups in enumerate(report["rows"]):
        value, text = groups["Worst predicted"][0]
        ends = report["figures"][f"waterfall {output} {value}"]["marks"]["end"]
        assert ends[-1] == pytest.approx(scores[int(text.split(":")[0]), output], abs=1e-3)


def test_one_row_and_a_model_with_no_split(db, page):
    rows = pd.DataFrame({"x": [1.0, 2.0]})
    forest = db.add(DecisionTreeRegressor().fit(rows, [3, 3]))
    figures = unpacked(forest.report(page, rows[:1], [3]))["figures"]
    assert figures["cutoffs 0 0"]["reading"] == "The model never splits on it."
    assert figures["waterfall 0 0"]["title"] == "Why row 0 gets 3"


def test_size_does_not_grow_with_rows(db, page):
    model, rows, _ = zoo.fitted("forest")
    forest = db.add(model)
    sizes = [forest.report(page, rows.sample(n, replace=True, ignore_index=True)).stat().st_size for n in (500, 50_000)]
    assert sizes[1] < 1.2 * sizes[0]


def test_features_that_do_not_fit_are_left_out_and_said_to_be(db, page, monkeypatch):
    monkeypatch.setattr(limits, "MAX_REPORT_PANELS", 6)
    forest = db.add(zoo.fitted("forest of words").model)
    assert unpacked(forest.report(page))["features"] == list(forest.split_stats().feature[:2])
    assert "lists 2 of 4 features" in page.read_text(encoding="utf-8")
    assert len(unpacked(forest.report(page, outputs="mid"))["features"]) == 4
    with pytest.raises(ForestQLError, match="at most 2 features"):
        forest.report(page, features=zoo.NUMBERS)


def test_a_bad_request_is_named_and_writes_nothing(db, page):
    model, rows, target = zoo.fitted("forest")
    forest = db.add(model)
    for options, message in [
        ({"path": page.with_suffix(".duckdb")}, "must end in .html"),
        ({"path": page.parent / "nowhere" / "a.html"}, "no folder"),
        ({"target": "late"}, "belongs to some rows"),
        ({"method": "lime"}, "no method 'lime'"),
        ({"features": "speed"}, "speed"),
        ({"outputs": "maybe"}, "no output 'maybe'"),
        ({"rows": rows, "sample": 0}, "sample must be"),
        ({"rows": rows[:0]}, "no rows"),
        ({"rows": rows, "target": "late"}, "no column 'late'"),
        ({"rows": rows, "target": "stops"}, "one of the model's features"),
        ({"rows": rows, "target": target[:9]}, "9 values"),
        ({"rows": rows, "target": pd.Series(target)[::-1]}, "index differs"),
        ({"rows": rows[:9], "target": target}, "9 rows"),
        ({"rows": rows, "target": target + 5}, "the model's classes"),
        ({"rows": rows, "key": "stops"}, "more than once"),
    ]:
        with pytest.raises(ForestQLError, match=message):
            forest.report(**{"path": page, **options})
    assert not list(page.parent.iterdir())


def test_metrics_say_which_rows_they_were_measured_on(db, page):
    model, rows, target = zoo.fitted("forest")
    forest = db.add(model)
    assert "AUC on these rows" in forest.report(page, rows, target).read_text(encoding="utf-8")
    text = forest.report(page, rows, target, sample=50).read_text(encoding="utf-8")
    lowest = db.sql("select range as at from range(400) order by md5(range::varchar) limit 50")["at"]
    expected = roc_auc_score(np.asarray(target)[lowest], model.predict_proba(rows.iloc[lowest])[:, 1])
    assert f"<dt>AUC on 50 sampled rows</dt><dd>{expected:.3g}</dd>" in text
    assert "to these rows" not in text


@pytest.mark.parametrize(
    ("n_classes", "objective", "untrue"),
    [(3, "multi:softprob", "log-odds"), (2, "binary:logitraw", "probability|chance")],
)
def test_scores_are_not_called_what_they_are_not(db, page, n_classes, objective, untrue):
    rows = pd.DataFrame({"x": np.arange(60.0), "y": np.arange(60) % 7})
    model = XGBClassifier(n_jobs=1, n_estimators=2, objective=objective).fit(rows, rows.x // (60 / n_classes))
    text = db.add(model).report(page, rows).read_text(encoding="utf-8")
    assert not re.search(untrue, text + str(unpacked(page)))


def test_a_report_holds_only_the_labels_that_it_shows_and_says_so(db, page):
    rows = pd.DataFrame({"b": np.arange(60) % 6, "email": [f"p{number}@example.com" for number in range(60)]})
    target = rows.b + 9 * (rows.index == 7)
    encoder = make_column_transformer((zoo.one_hot(), ["email"]), remainder="passthrough")
    forest = db.add(make_pipeline(encoder, DecisionTreeRegressor(random_state=0)).fit(rows, target))

    def emails(**options):
        text = forest.report(page, **options).read_text(encoding="utf-8")
        return set(re.findall(r"p\d+@", text + str(unpacked(page)))), "Share it as" in text

    assert emails() == ({"p7@"}, True)
    assert emails(features=["b"]) == (set(), False)
    assert emails(rows=rows, target=target, features=["b"]) == (set(), True)


def test_a_report_never_replaces_a_store(db, page):
    forestql.connect(page).close()
    with pytest.raises(ForestQLError, match="a DuckDB database is never overwritten"):
        db.add(zoo.fitted("forest").model).report(page)
    forestql.connect(page, read_only=True).close()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_limit_on_virtual_memory_is_an_error_and_not_an_abort(page, tmp_path):
    with forestql.connect(store := tmp_path / "store.duckdb") as db:
        db.add(zoo.fitted("forest").model)
    limited = ["sh", "-c", 'ulimit -v 20000000; exec "$@"', "sh", sys.executable, "-m", "forestql_cli"]
    done = subprocess.run([*limited, "report", store, "--out", page], capture_output=True, text=True)
    assert done.returncode == 1
    assert "virtual memory" in " ".join(done.stderr.split())


def test_the_command_reads_a_file_and_gives_no_path_away(run, page, tmp_path):
    model, rows, target = zoo.fitted("forest")
    store, data = str(tmp_path / "store.duckdb"), str(tmp_path / "trips.csv")
    rows.assign(late=target).to_csv(data, index=False)
    with forestql.connect(store) as db:
        db.add(model)
    command = ["report", store, data, "--target", "late", "--title", "<Late>", "--out", str(page)]
    run(command)
    assert charts_in(page) == WITH_ROWS | {"permutation"}
    text = page.read_text(encoding="utf-8")
    assert f"<h1>{html.escape('<Late>')}</h1>" in text
    assert str(tmp_path) not in text + str(unpacked(page))
