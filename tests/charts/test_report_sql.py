"""Every statement in a report runs as shown through `forestql sql`, beside another reader, and gives its numbers."""

import io
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

import deliveries
import forestql
import pictures
import zoo
from pictures import unpacked

# For a chart: which of its marks to take, their column, and the column of the query that must hold the same numbers.
SAME = {
    "gain": (None, "importance", "importance"),
    "averages": (None, "mean", "mean"),
    "beeswarm": (None, "contribution", "contribution"),
    "dependence": ("is_mean == True", "prediction", "prediction"),
    "contribution": (None, "contribution", "contribution"),
    "surface": (None, "prediction", "prediction"),
    "calibration": (None, "value", "value"),
    "segments": (None, "value", "value"),
    "stability": (None, "psi", "psi"),
    "shift": ("set.str.endswith('after')", "share", "share_after"),
    "monotonicity": (None, "rise", "rise"),
}
LARGEST = {
    "interactions": ("size", "contrast"),
    "dendrogram": ("right", "distance"),
    "permutation": ("importance", "most"),
}


@pytest.fixture(autouse=True)
def _without_vega(monkeypatch):
    monkeypatch.setattr("forestql.report.page._vega", lambda: "")


@pytest.fixture
def store(run, empty_store):
    return shutil.copy(empty_store, "store.duckdb")


def check_statements(run, page, only=""):
    """Returns the names of the figures that read saved files."""
    figures, rows = unpacked(page)["figures"], unpacked(page, "waterfalls")
    for name, figure in figures.items():
        if name.startswith(only):
            sql = figure["sql"].replace("\0", rows["keys"][3].replace("'", "''"))
            result = pd.read_csv(io.StringIO(run(["sql", "store.duckdb", sql, "--format", "csv"])))
            check_numbers(name, figure, result, rows)
    return {name.split()[0] for name, figure in figures.items() if figure["needs_data"]}


def check_numbers(name, figure, result, rows):
    kind, marks = name.split()[0], pd.DataFrame(figure.get("marks", {}))
    texts = [point["text"] for point in figure["points"]]
    if kind in SAME:
        chosen, column, queried = SAME[kind]
        drawn = (marks.query(chosen) if chosen else marks)[column].astype(float).fillna(0)
        result = result.query("feature != '(baseline)'") if kind == "beeswarm" else result
        np.testing.assert_allclose(np.sort(drawn), np.sort(result[queried].fillna(0)), atol=1e-3, err_msg=name)
    elif kind in LARGEST:
        assert marks[LARGEST[kind][0]].max() == pytest.approx(result[LARGEST[kind][1]].max(), abs=1e-3)
    elif kind == "cutoffs":
        shares = result[["raises", "lowers"]].max(axis=None) if "raises" in result else result["share"].max()
        assert marks["share"].abs().max() == pytest.approx(shares, abs=1e-3)
    elif kind == "waterfall":
        steps, _ = pictures.waterfall(rows, rows["keys"][3], int(name.split()[1]))
        np.testing.assert_allclose(np.sort(steps["size"]), np.sort(result.contribution[1:]), atol=2e-3)
    elif kind in ("findings", "finding"):
        shown = [text.replace("\N{MINUS SIGN}", "-").replace("\\n", "\n") for text in texts or [figure["title"]]]
        assert list(result.sentence) == shown
    elif kind == "performance":
        assert f"(AUC {result.set_index('metric').value['auc']:.3g})" in texts[0]
    else:
        assert (kind, len(texts)) == ("weak_segments", len(result))


def test_a_table_of_the_store_needs_no_command_but_for_results_that_sql_lacks(run, store, tmp_path):
    model, rows = pictures.awkward()
    with forestql.connect(store) as db:
        db.connection.from_df(rows).create("my rows")
        db.add(model, "it's")
    options = ["--target", "truth", "--key", "THE_ID", "--by", "kind", "--reference", "my rows", "--sample", "60"]
    options += ["--feature", "kind", "--feature", pictures.NUMBERS[2], "--output", pictures.CLASSES[1]]
    with deliveries.dashboard(store):
        run(["report", store, "my rows", *options])
        run(shlex.split(pictures.command(tmp_path / "report.html"))[1:])
        assert check_statements(run, tmp_path / "report.html") == {"surface", "dendrogram", "permutation"}


def test_one_command_provides_all_that_a_file_of_rows_needs(run, store, tmp_path):
    model, rows, target = zoo.fitted("pipeline")
    (folder := tmp_path / "secret").mkdir()
    rows.assign(late=target)[:80].to_csv(folder / "trips.csv", index=False)
    with forestql.connect(store) as db:
        db.add(model)
    with deliveries.dashboard(store):
        run(["report", store, str(folder / "trips.csv"), "--target", "late", "--method", "shap", "--feature", "load"])
        page = tmp_path / "report.html"
        assert "secret" not in page.read_text(encoding="utf-8") + str(unpacked(page))
        shutil.copy(folder / "trips.csv", tmp_path)
        run(shlex.split(pictures.command(page))[1:])
        assert {"findings", "averages", "waterfall", "performance"} < check_statements(run, page)


def test_for_a_frame_the_command_is_python_and_replaces_only_its_own_files(run, store, tmp_path):
    model, rows, target = zoo.fitted("xgboost categories")
    rows, target = rows[:50].set_axis(range(900, 950)), np.asarray(target)[:50]
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "rows.parquet").write_text("mine")
    with forestql.connect(store) as db:
        forest = db.add(model)
        page = forest.report(
            tmp_path / "report.html", rows, target, features="carrier", outputs=forest.predict(rows).output[0]
        )
        eval(pictures.command(page), {"db": db, "rows": rows, "target": target})
        with pytest.raises(forestql.ForestQLError, match="does not hold a report's data"):
            forest.report(page, rows, save_data="mine")
    assert "waterfall" in check_statements(run, page, only=("finding ", "waterfall", "performance"))


def test_a_report_without_rows_needs_no_command(run, store, tmp_path):
    with forestql.connect(store) as db:
        figures = unpacked(
            db.add(zoo.fitted("pipeline").model).report(tmp_path / "a.html", features=["load", "carrier"])
        )
    for sql in {figure["sql"] for figure in figures["figures"].values()}:
        assert len(run(["sql", store, sql, "--format", "csv"]).splitlines()) > 1
