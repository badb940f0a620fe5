"""Charts of results that span several periods."""

import numpy as np
import pandas as pd
import pytest

from forestql import ForestQLError, chart
from pictures import marks
from scenes import panels

MONTHS = ["Nov", "Dec", "Jan", "Feb"]


@pytest.fixture
def history():
    """Drift over four months, which are not in alphabetical order, with a retrain before January."""
    means = {"(baseline)": [-1, -1, -0.9, -0.9], "hour": [0.1, 0.2, 0.5, 0.4], "rain": [0, -0.1, -0.1, -0.3]}
    result = pd.DataFrame(means, pd.Index(MONTHS, name="period")).rename_axis(columns="feature")
    result = result.stack().rename("mean_after").reset_index()
    before = result.groupby("feature")[["period", "mean_after"]].shift()
    result = result.assign(period_before=before.period, change=result.mean_after - before.mean_after, n_after=50)
    result["spans_retrain"] = (result.period == "Jan").astype("boolean").mask(before.period.isna())
    result["model_change"] = np.where(
        result.period == "Jan", result.feature.map({"(baseline)": 0.1, "hour": 0.4, "rain": 0.2}), 0
    )
    return result.assign(rows_change=result.change - result.model_change)


def test_a_trend_keeps_the_order_of_the_periods_and_marks_the_retrain(history):
    (panel,) = panels(chart(history))
    across = panel.labels["x"]
    assert sorted(across, key=across.get) == MONTHS
    assert panel.of("rule").x.squeeze() == pytest.approx((across["Dec"] + across["Jan"]) / 2, abs=1.5)
    dots, means = panel.of("symbol"), history.query("feature != '(baseline)'")
    assert panel.names("x", dots.x) == list(means.period)
    np.testing.assert_allclose(panel.read("y", dots.y), means.mean_after, atol=0.01)


def test_shuffled_rows_are_put_in_the_order_of_their_steps(history):
    shuffled = history.assign(step=history.period.map(MONTHS.index))[::-1]
    assert list(marks(chart(shuffled)).period.dropna().unique()) == MONTHS


def test_a_step_across_a_retrain_shows_both_parts_even_where_they_cancel(history):
    drawn = chart(history, period="Jan")
    assert drawn.title.text == "What moved the mean score from Dec to Jan"
    rain = marks(drawn).query("part == 'bar' and feature == 'rain'").set_index("cause").change
    assert rain.to_dict() == pytest.approx({"Due to the rows": -0.2, "Due to the model": 0.2})
    (panel,) = panels(drawn)
    diamonds = panel.of("symbol")
    totals = dict(zip(panel.names("y", diamonds.y), panel.read("x", diamonds.x), strict=True))
    assert totals == pytest.approx({"hour": 0.3, "rain": 0, "(baseline)": 0.1}, abs=0.005)


def test_a_retrain_whose_parts_are_unknown_is_still_named(history):
    drawn = chart(history.assign(rows_change=np.nan, model_change=np.nan), period="Jan")
    assert "retrained" in " ".join(drawn.title.subtitle)
    assert set(marks(drawn).cause.dropna()) == {"Change"}


def test_each_step_gets_a_panel_and_the_first_period_has_none(history):
    assert len(chart(history, "drift").vconcat) == 3
    assert chart(history[:6]).title.text.endswith("from Nov to Dec")
    with pytest.raises(ForestQLError, match="first period"):
        chart(history, "drift", period="Nov")


def test_small_changes_are_gathered_and_a_broken_feed_is_named():
    result = pd.DataFrame({"feature": list("abcd"), "change": [0.1, -0.4, 0.2, 0.05], "mean_after": 0, "n_after": 9})
    result = result.assign(missing_before=0.1, missing_after=[0.1, 0.9, 0.1, 0.1])
    totals = marks(chart(result, top=1)).query("part == 'total'")
    assert list(totals.feature) == ["b", "3 other features"]
    assert list(totals.text) == ["\N{MINUS SIGN}0.400, missing 10% → 90%", "+0.350"]


def test_drivers_keep_periods_apart_and_tiny_segments_grey():
    result = pd.DataFrame(
        {
            "period": pd.to_datetime(["2024-01-01", "2024-02-01"]).repeat(2),
            "segment": ["north", None] * 2,
            "n_rows": [90, 1] * 2,
            "difference": [0.1, -9, -0.2, 18],
            "standard_error": [0.01, np.nan] * 2,
        }
    ).assign(feature="hour", mean=0.0, mean_abs=1.0)
    january, february = chart(result).vconcat
    assert january.title.text.endswith("period 2024-01-01")
    assert marks(february)[["segment", "difference", "shade"]].to_numpy().tolist() == [
        ["north", -0.2, -1],
        ["missing", 18, 0],
    ]
    assert marks(chart(result, period="2024-02-01")).equals(marks(february))
