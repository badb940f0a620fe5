"""How the numbers on an axis are written. A notation is a key of style.NOTATIONS.

A result's attrs may hold `unit` and `feature_unit`, the units of its target and of its feature.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forestql.charts import date_axes
from forestql.charts.words import (
    CALENDAR_CODE,
    PROBABILITY_SCALES,
    number,
    points,
    predicts_probability,
    short,
    with_scale,
)

MONTH_CODES, DAY_CODES = (190001, 209912), (19000101, 20991231)


@dataclass(frozen=True)
class Ruler:
    """Where a feature's numbers lie along an axis."""

    notation: str
    milliseconds: float = 1  # In one unit of a feature that counts time.

    def plotted(self, values: pd.Series | np.ndarray) -> np.ndarray:
        """Months and days are counted, so that 202301 comes straight after 202212."""
        numbers = pd.Series(values).to_numpy(float, na_value=np.nan)
        if self.notation == "month":
            return 12 * (numbers // 100) + (numbers % 100).clip(0.5, 12.5) - 1
        if self.notation == "day":
            days = pd.to_datetime(pd.Series(numbers).map("{:.0f}".format), format="%Y%m%d", errors="coerce")
            return date_axes.milliseconds(days) / date_axes.MILLISECONDS_PER_DAY
        return numbers * self.milliseconds


def ruler_for(result: pd.DataFrame) -> Ruler:
    """For the columns value and value_text."""
    if scale := date_axes.milliseconds_per_count(result["value"], result["value_text"]):
        return Ruler("time", scale)
    if result.attrs.get("feature_unit") == "%":
        return Ruler("percent")
    known = result["value"].dropna().to_numpy(float)
    if not result.attrs.get("feature_unit") and are_calendar_codes(known):
        return Ruler("month" if known[0] <= MONTH_CODES[1] else "day")
    return Ruler("whole" if (known == np.trunc(known)).all() else "number")


def ruler_for_cuts(histogram: pd.DataFrame, milliseconds: float | None) -> Ruler:
    """Cuts lie between a feature's values, so only their range can suggest that those are months or days."""
    if milliseconds:
        return Ruler("time", milliseconds)
    if unit := histogram.attrs.get("feature_unit"):
        return Ruler("percent" if unit == "%" else "number")
    edges = histogram["low"].dropna()
    cuts = histogram.get("min_threshold", edges).dropna()
    if (cuts % 0.5).any() or histogram["high"].max() - edges.min() < 1:  # Else they lie among whole numbers.
        return Ruler("number")
    return Ruler("code" if any(cuts.between(*span).all() for span in (MONTH_CODES, DAY_CODES)) else "whole")


def are_calendar_codes(numbers: np.ndarray) -> bool:
    """Whether all of them read as months, such as 202304, or all as days."""
    is_in_span = len(numbers) and any(
        low <= numbers.min() and numbers.max() <= high for low, high in (MONTH_CODES, DAY_CODES)
    )
    return bool(is_in_span) and all(CALENDAR_CODE.fullmatch(str(each)) for each in np.unique(numbers))


def feature_title(result: pd.DataFrame) -> str:
    """The title of the axis of a feature's values."""
    unit = result.attrs.get("feature_unit")
    return short(result["feature"].iloc[0], 60) + (f" ({unit})" if unit and unit != "%" else "")


def of_predictions(result: pd.DataFrame) -> tuple[str, str]:
    """The title and the notation of an axis of predictions."""
    if predicts_probability(result.attrs):
        return "Predicted probability", "percent"
    unit = result.attrs.get("unit")
    return f"Prediction ({unit})" if unit else "Prediction", "percent" if unit == "%" else "number"


def of_contributions(quantity: str, result: pd.DataFrame) -> tuple[str, str]:
    """Likewise for contributions, with their method. Changes in a probability are in percentage points."""
    unit = result.attrs.get("unit")
    if result.attrs.get("scale") in PROBABILITY_SCALES:
        unit, notation = "percentage points", "points"
    else:
        notation = "percent" if unit == "%" else "number"
    return with_scale(quantity, result, unit), notation


def change_text(change: float, notation: str, largest: float) -> str:
    """A signed contribution, to stand beside others of up to the size `largest`."""
    return points(change) if notation == "points" else number(change, signed=True, like=largest)
