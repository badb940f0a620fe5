"""SHAP as users run it: from the command line, as the manual says, and when they lose patience."""

import io
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import forestql
import zoo
from forestql.progress import Progress


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shap")
    model, rows, _ = zoo.fitted("xgboost")
    rows[:30].to_csv(folder / "rows.csv", index=False)
    with forestql.connect(folder / "store.duckdb") as db:
        db.add(model, name="late")
        db.connection.from_df(rows[30:70]).create("usual")
    return folder


def explain_command(folder, *options):
    return ["explain", str(folder / "store.duckdb"), str(folder / "rows.csv"), *options]


@pytest.mark.parametrize(
    ("options", "call"),
    [
        ("--method shap", lambda forest, rows: forest.explain(rows, method="shap")),
        (
            "--method shap --background usual --scale prediction --average",
            lambda forest, rows: forest.average_contributions(
                rows, method="shap", background="usual", scale="prediction"
            ),
        ),
        ("--interactions --min-abs 0.05", lambda forest, rows: forest.shap_interactions(rows, min_abs=0.05)),
    ],
)
def test_the_command_line_equals_python(run, folder, options, call):
    printed = pd.read_csv(io.StringIO(run(explain_command(folder, *options.split(), "--format", "csv"))))
    with forestql.connect(folder / "store.duckdb", read_only=True) as db:
        zoo.assert_same_rows(printed.astype({"output": str}), call(db["late"], zoo.fitted("xgboost").rows[:30]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--interactions --wide", "--wide"),
        ("--interactions --background usual", "--background"),
        ("--interactions --method path", "--method path"),
        ("--min-abs 1", "Add --interactions"),
        ("--background usual", "--method shap"),
    ],
)
def test_options_that_do_not_go_together(run, folder, options, message):
    assert message in run(explain_command(folder, *options.split()), fails=True)


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_the_manuals_way_to_shaps_plots(db, need):
    need(find_spec("matplotlib"), "shap's plots need matplotlib")
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    model, rows, target = zoo.fitted("lightgbm")
    july = rows[:60].assign(flight_id=range(60), late=target[:60] == 1)
    names = {"forest": db.add(model, name="late"), "july": july}
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(import shap.*?)```", manual, re.DOTALL)[1], names)
    explanation = names["explanation"]
    scores = explanation.values.sum(axis=1) + explanation.base_values
    np.testing.assert_allclose(scores, model.predict(rows[:60], raw_score=True), atol=1e-9)
    assert pyplot.gcf().axes
    pyplot.close("all")


@pytest.mark.parametrize("against", [False, True])
def test_progress_counts_every_row_and_ctrl_c_changes_nothing(db, monkeypatch, against):
    model, rows, _ = zoo.fitted("xgboost")
    forest, many = db.add(model, name="late"), zoo.numeric(zoo.trips(20_000)[0])
    options = {"method": "shap", "background": rows if against else None, "into": "why", "replace": True}
    steps = []
    monkeypatch.setattr(Progress, "advance", lambda _, count: steps.append(count))
    forest.explain(many, **options)
    assert len(steps) > 2
    assert sum(steps) == len(many)

    def interrupt(*_):
        raise KeyboardInterrupt

    state = "select (select count(*) from why) as n_lines, * from fql.runs"
    before = db.sql(state)
    monkeypatch.setattr(Progress, "advance", interrupt)
    with pytest.raises(KeyboardInterrupt):
        forest.explain(many[:10_000], **options)
    pd.testing.assert_frame_equal(db.sql(state), before)
