"""The charts of a review are chosen, rendered, and read off their axes."""

import numpy as np
import pandas as pd
import pytest

import forestql
import pictures
import zoo
from forestql import ForestQLError, chart
from pictures import marks, svg_texts
from scenes import panels


@pytest.fixture(scope="module")
def review():
    rows, targets = zoo.trips(2000, seed=1)
    rows = rows.assign(
        late=targets["two"].mask(rows.carrier == "EV", 0),
        size=targets["words"],
        month=pd.to_datetime("2024-01-01") + pd.to_timedelta(rows.stops * 31, "D"),
    )
    return zoo.added("pipeline"), rows


def test_each_result_gets_its_chart(review):
    forest, rows = review
    moved, by_gate = forest.stability(rows, rows[rows.stops > 1]), forest.performance(rows, "late", "gate")
    drawn = {
        "How well the model predicts": chart(forest.performance(rows, "late")),
        "AUC by segment": chart(by_gate),
        "Recall by segment": chart(by_gate, metric="recall"),
        "Bias over time": chart(forest.performance(rows, "late", "month", metric="bias")),
        "Predicted against observed": chart(forest.performance(rows, "late", "gate", metric="calibration_curve")),
        "AUC by segment, output (all)": chart(zoo.added("hist three").performance(rows, "size", "gate")),
        "How far each feature has moved": chart(moved),
        "How stops has moved": chart(moved, feature="stops"),
    }
    assert all(each.title.text.startswith(title) for title, each in drawn.items())
    np.testing.assert_allclose(
        marks(drawn["How stops has moved"]).share,
        moved.query("feature == 'stops'")[["share_before", "share_after"]].values.T.ravel(),
    )
    with pytest.raises(ForestQLError, match="metric='calibration_curve'"):
        chart(by_gate, "calibration")
    with pytest.raises(ForestQLError, match="without segments"):
        chart(by_gate, "scorecard")


def test_models_share_a_panel_and_dots_stand_at_their_values(review):
    forest, rows = review
    result = forest.performance(rows, "late", "gate", metric="auc", others=[zoo.added("tree")])
    (panel,) = panels(chart(result))
    dots = panel.of("symbol")
    np.testing.assert_allclose(panel.read("x", dots.x), result.value, atol=1.5 * panel.pixel("x"))
    assert list(panel.names("y", dots.y)) == list(map(str, result.segment))
    assert dots.fill.nunique() == 2


def test_names_stay_text(tmp_path):
    model, rows = pictures.awkward()
    with forestql.connect() as db:
        forest = db.add(model, pictures.TAG)
        wrong = pd.concat([rows] * 10).assign(truth=pictures.CLASSES[0])
        weak = forest.weak_segments(wrong, "truth", output=pictures.CLASSES[0])
        moved = forest.stability(rows, rows[:50])
        drawn = [
            (pictures.LABELS[0], chart(forest.performance(rows, "truth", "kind"))),
            (pictures.TAG, chart(forest.performance(rows, "truth"))),
            ("a.b[0]", chart(moved)),
            ("__proto__", chart(moved, feature="kind")),
            (next(name for name in [*pictures.NUMBERS, "kind"] if name in weak.rule[0]), chart(weak)),
        ]
    for name, each in drawn:
        each.save(tmp_path / "chart.svg")
        assert name in " ".join(svg_texts(tmp_path / "chart.svg")).replace("\N{WORD JOINER}", "")
        assert "</" not in each.to_json(validate=False)
