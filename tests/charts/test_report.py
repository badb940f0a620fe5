import html
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import forestql
import pictures
import zoo
from forestql import ForestQLError
from forestql.charts.words import number, percent
from forestql.checks import limits
from forestql.execution import job
from forestql.report import page as report_page
from forestql.report import row_picker
from pictures import unpacked

WITHOUT_ROWS = {"findings", "finding", "gain", "cutoffs", "interactions"}
WITH_ROWS = WITHOUT_ROWS | {"averages", "beeswarm", "dependence", "contribution", "waterfall", "surface", "dendrogram"}
WITH_TARGET = WITH_ROWS | {"permutation", "performance", "calibration", "weak_segments", "monotonicity"}


@pytest.fixture(autouse=True)
def _without_vega(monkeypatch):
    """Bundling it takes longer than a small report. The browser test has the real one."""
    monkeypatch.setattr("forestql.report.page._vega", lambda: "")


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


def charts_in(page):
    return {name.split()[0] for name in unpacked(page)["figures"]}


def test_what_is_shown_follows_what_is_given(db, page):
    model, rows, target = zoo.fitted("forest")
    forest = db.add(model)
    assert charts_in(forest.report(page)) == WITHOUT_ROWS
    forest.report(page, rows.to_numpy(), reference=rows[:99])
    assert charts_in(page) == WITH_ROWS | {"stability", "shift", "monotonicity"}
    named = pd.Series(target, name="delayed")
    assert charts_in(forest.report(page, rows, named, by="stops")) == WITH_TARGET | {"segments"}
    text = page.read_text(encoding="utf-8")
    assert "This model predicts the chance of delayed = 1." in text
    auc = roc_auc_score(target, model.predict_proba(rows)[:, 1])
    assert f"<dt>AUC on these rows</dt><dd>{auc:.3g}</dd>" in text


def test_one_ranking_leads_in_the_words_of_the_annotations(db, page):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"rooms": random.integers(1, 7, 400), "rare": 1 * (np.arange(400) < 4), "idle": 0})
    rows["town"] = pd.Categorical(random.choice(["N", "S"], 400))
    # The rare feature has the most gain, but moves a typical row least.
    price = 100_000 + 30_000 * (rows.rooms > 4) + 20_000 * (rows.town == "N") + 250_000 * rows.rare
    forest = db.add(XGBRegressor(n_jobs=1, n_estimators=40, enable_categorical=True).fit(rows, price.to_numpy()))
    notes = [("rooms", None, "Rooms", None), ("town", "N", "North", None), ("(target)", None, None, "$")]
    forest.annotate(pd.DataFrame(notes, columns=["feature", "label", "title", "unit"]))
    report = unpacked(forest.report(page, rows.assign(SalePrice=price), "SalePrice"))
    figures, order = report["figures"], ["Rooms", "town", "rare", "idle"]
    assert "This model predicts SalePrice." in page.read_text(encoding="utf-8")
    assert forest.split_stats().feature[0] == "rare"
    assert "forestql splits" in figures["gain"]["note"]
    assert [report["titles"][index] for index in report["rankings"][0]] == order
    assert [point["text"].split()[0] for point in figures["findings 0"]["points"]] == order[:3]
    for chart in ("averages 0", "beeswarm 0"):
        assert [label[5:] for label in sorted(set(figures[chart]["marks"]["axis_label"]))] == order
    assert figures["findings 0"]["points"][0]["text"].startswith(
        "Rooms of 5 or more raises the predicted SalePrice from $11"
    )
    assert figures["finding 0 3"]["title"] == "The model never uses idle."
    assert "dependence 0 3" not in figures
    assert "North" in figures["dependence 0 1"]["marks"]["label"]
    row = rows.query("rooms == 6 and town == 'N' and rare == 0").index[0]
    steps, prediction = pictures.waterfall(unpacked(page, "waterfalls"), str(row))
    assert list(steps.name) == ["Rooms = 6", "town = North", "rare = 0", "idle = 0"]
    assert (prediction, steps.text.iloc[0][:2]) == ("$150,000", "+$")


def test_notable_rows_come_from_all_rows_however_they_stream(db, page, monkeypatch):
    monkeypatch.setattr(row_picker, "MAX_STEPS", 200)
    model, rows, target = zoo.fitted("hist poisson")
    forest, options = db.add(model), {"sample": 20, "include": [399, "7", 8.0], "features": "stops"}
    whole = unpacked(forest.report(page, rows, target, **options)), unpacked(page, "waterfalls")
    predicted = pd.Series(model.predict(rows))
    notable = [predicted.nlargest(5), predicted.nsmallest(5), (predicted - target).abs().nlargest(5)]
    groups = [[int(whole[1]["keys"][row]) for row in group] for group in whole[1]["groups"][0].values()]
    assert groups == [[7, 8, 399], *(list(each.index) for each in notable)]
    assert len(whole[1]["keys"]) < 60
    monkeypatch.setattr(job, "CHUNK_RESULT_ROWS", 400)
    forest.report(page, pa.table(rows).to_reader(), target, **options)
    assert (unpacked(page), unpacked(page, "waterfalls")) == whole


@pytest.mark.parametrize("name", ["forest of two targets", "lightgbm three", "isotonic of pipelines"])
def test_every_rows_waterfall_ends_at_its_prediction(db, page, name):
    model, rows, _ = zoo.fitted(name)
    rows = rows[:40]
    data = unpacked(db.add(model).report(page, rows, features="distance"), "waterfalls")
    is_classifier = hasattr(model, "predict_proba")
    expected = (model.predict_proba if is_classifier else model.predict)(rows)[:, -len(data["outcomes"]) :]
    for (row, output), prediction in np.ndenumerate(expected):
        steps, text = pictures.waterfall(data, str(row), output)
        assert steps.end.iloc[-1] == pytest.approx(prediction, abs=0.005 * steps["size"].abs().sum())
        assert text == (percent(prediction) if is_classifier else number(prediction))


def test_titles_name_the_class_or_say_that_they_cover_all(db, page):
    model, rows, target = zoo.fitted("forest of words")
    report = unpacked(db.add(model).report(page, rows[:60], target[:60], features="distance"))
    for name, figure in report["figures"].items():
        kind, *picked = name.split()
        if kind in ("gain", "permutation", "interactions"):
            assert figure["title"].endswith("over all classes")
        elif kind not in ("dendrogram", "waterfall"):
            assert report["outputs"][int(picked[0])] in figure["title"]


def test_one_row_and_a_model_with_no_split(db, page):
    rows = pd.DataFrame({"x": [1.0, 2.0]})
    forest = db.add(DecisionTreeRegressor().fit(rows, [3, 3]))
    figures = unpacked(forest.report(page, rows[:1], [3]))["figures"]
    assert figures["finding 0 0"]["title"] == "The model never uses x."
    assert pictures.waterfall(unpacked(page, "waterfalls"), "0")[1] == "3"


def test_rows_fill_the_room_that_is_left_and_no_more(db, page, monkeypatch):
    monkeypatch.setattr(report_page, "MAX_BYTES", 150_000)
    monkeypatch.setattr(row_picker, "TRIAL_STEPS", 4_000)
    model, rows, _ = zoo.fitted("forest")
    forest, rows = db.add(model), rows.sample(30_000, replace=True, ignore_index=True, random_state=0)
    rows["distance"] += np.arange(len(rows)) % 97
    options = {"sample": 50, "features": "stops"}
    assert 110_000 < forest.report(page, rows, include=[12_345], **options).stat().st_size <= 150_000
    keys = unpacked(page, "waterfalls")["keys"]
    assert "12345" in keys
    assert 1_000 < len(keys) < len(rows)
    with pytest.raises(ForestQLError, match="too large, with its 30,000 included rows"):
        forest.report(page, rows, include=rows.index, **options)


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
        ({"rows": rows, "target": np.full(len(rows), np.nan)}, "None of these rows has a known target"),
        ({"include": [1]}, "belongs to some rows"),
        ({"rows": rows, "include": [1.5, 400]}, "No row has the key '1.5', '400'"),
        ({"rows": rows, "by": "stops"}, "Name them with target="),
        ({"rows": rows, "target": target, "by": "region"}, "no column 'region'"),
        ({"rows": rows, "reference": rows[["stops"]]}, "no column 'distance'"),
        ({"path": page.with_suffix(".png"), "rows": rows}, "must name one key"),
    ]:
        with pytest.raises(ForestQLError, match=message):
            forest.report(**{"path": page, **options})
    assert not list(page.parent.iterdir())


def test_metrics_say_which_rows_they_were_measured_on(db, page):
    model, rows, target = zoo.fitted("forest")
    forest = db.add(model)
    pending = np.where(rows.index % 7, target, np.nan)
    text = forest.report(page, rows, pending, sample=50, features="stops").read_text(encoding="utf-8")
    lowest = db.sql("select range as at from range(400) order by md5(range::varchar) limit 50")["at"]
    lowest = lowest[lowest % 7 > 0]
    assert f"The outcome is not known for {50 - len(lowest)} of them." in text
    assert "not known" in unpacked(page, "waterfalls")["actual"]["texts"]
    expected = roc_auc_score(np.asarray(target)[lowest], model.predict_proba(rows.iloc[lowest])[:, 1])
    assert f"<dt>AUC on 50 sampled rows</dt><dd>{expected:.3g}</dd>" in text
    assert "Over these rows" not in text


@pytest.mark.parametrize(
    ("n_classes", "objective", "untrue"),
    [(3, "multi:softprob", "log-odds"), (2, "binary:logitraw", "probability|chance")],
)
def test_scores_are_not_called_what_they_are_not(db, page, n_classes, objective, untrue):
    rows = pd.DataFrame({"x": np.arange(60.0), "y": np.arange(60) % 7})
    model = XGBClassifier(n_jobs=1, n_estimators=2, objective=objective).fit(rows, rows.x // (60 / n_classes))
    text = db.add(model).report(page, rows, rows.x // (60 / n_classes)).read_text(encoding="utf-8")
    assert ("There is no review" in text) == (objective == "binary:logitraw")
    assert not re.search(untrue, text + str(unpacked(page)))


def test_a_report_holds_only_the_labels_that_it_shows_and_says_so(db, page):
    rows = pd.DataFrame({"b": np.arange(60) % 6, "email": [f"p{number}@example.com" for number in range(60)]})
    target = rows.b + 9 * (rows.index == 7)
    encoder = make_column_transformer((zoo.one_hot(), ["email"]), remainder="passthrough")
    forest = db.add(make_pipeline(encoder, DecisionTreeRegressor(random_state=0)).fit(rows, target))

    def rows_text():
        return str(unpacked(page, "waterfalls")) if unpacked(page)["n_rows"] else ""

    def emails(**options):
        text = forest.report(page, **options).read_text(encoding="utf-8")
        return set(re.findall(r"p\d+@", text + str(unpacked(page)) + rows_text())), "Share it as" in text

    assert emails() == ({"p7@"}, True)
    assert emails(features=["b"]) == (set(), False)
    assert emails(rows=rows, target=target, reference=rows, features=["b"]) == (set(), True)


def test_with_no_rows_the_findings_come_from_the_trees(db, page):
    rows = pd.DataFrame({"calls": np.arange(60) % 8, "fee": np.arange(60) % 5})
    model = DecisionTreeRegressor().fit(rows, 3.0 * (rows.calls > 3) - (rows.fee > 1))
    points = unpacked(db.add(model, target_names="risk").report(page))["figures"]["findings 0"]["points"]
    assert [point["text"] for point in points] == [
        "calls is split most at > 3.5, which tends to raise the predicted risk.",
        "fee is split most at <= 1.5, which tends to raise the predicted risk.",
    ]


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


def test_the_command_finds_rows_by_key_and_draws_one(run, page, tmp_path, empty_store):
    model, rows, _ = zoo.fitted("lightgbm")
    store, days = shutil.copy(empty_store, "store.duckdb"), pd.date_range("2024-01-01", periods=len(rows))
    rows.assign(day=days).to_parquet("trips.parquet")
    with forestql.connect(store) as db:
        db.add(model).annotate(pd.DataFrame({"feature": ["(target)"], "title": ["a delay"]}))
    run("report store.duckdb trips.parquet --key day --include 2024-01-03 --feature stops --title <Late>")
    data = unpacked(page, "waterfalls")
    assert [data["keys"][row] for row in data["groups"][0]["Chosen for this report"]] == ["2024-01-03 00:00:00"]
    assert f"<h1>{html.escape('<Late>')}</h1>" in page.read_text(encoding="utf-8")
    run("explain store.duckdb trips.parquet --waterfall 2 --out why.svg")
    texts, chance = pictures.svg_texts(tmp_path / "why.svg"), percent(model.predict_proba(rows)[2, 1])
    assert {f"Why the chance of a delay is {chance} for row 2", chance, "Prediction"} <= set(texts)
    for options, message in [
        ("--waterfall 2", "--out"),
        ("--waterfall 2 --out a.png --wide", "--wide does not go"),
        ("--waterfall 999 --out a.png", "position from 0"),
        ("--output 1", "Add --waterfall"),
    ]:
        assert message in run(f"explain store.duckdb trips.parquet {options}", fails=True)
