"""How a threshold histogram is read, on a chart and in the terminal."""

import numpy as np
import pandas as pd

from forestql.charts.date_axes import milliseconds_per_count
from forestql.charts.words import MISSING, distinct_numbers

MAX_LISTED_CUTS = 20
IMPUTED_NOTE = (
    "*\N{NO-BREAK SPACE}These cuts set apart the value that replaces missing ones, so they may show the effect of a "
    "missing value rather than a cutoff."
)


def shares(histogram: pd.DataFrame) -> pd.Series:
    """The size of each bar. A query that does not select directed_share is drawn from its weights."""
    if "directed_share" in histogram:
        return histogram["directed_share"]
    return histogram["weight"] / (histogram["weight"].sum() or 1)


def listed_cuts(histogram: pd.DataFrame) -> pd.DataFrame | None:
    """One row per cut, with the condition and the share of each side. None if there are too many cuts to list.

    A bar over a range cannot say which side gets the number at the cut, and for a count or a flag that is the point.
    """
    if not {"condition", "min_threshold", "max_threshold"} <= set(histogram):
        return None
    used = histogram[histogram["condition"].notna() | histogram["low"].isna()]
    is_inner = (used["low"] > histogram["low"].min()) & (used["high"] < histogram["high"].max())
    has_several = used["min_threshold"] < used["max_threshold"]
    if is_inner.any():  # The outer bins collect outlying cuts, so they may hold several.
        has_several = has_several[is_inner]
    if used.empty or has_several.any() or used["low"].nunique() > MAX_LISTED_CUTS:
        return None
    if_missing = used["chirality"].map({"less_equal": "known", "greater": "missing"})
    conditions = used["condition"].fillna(if_missing) + np.where(are_imputed(used), " *", "")
    sides = used.assign(low=used["low"].fillna(np.inf), condition=conditions, share=shares(used))
    if sides.duplicated(["low", "chirality"]).any() or len(sides) != 2 * sides["low"].nunique():
        return None
    return sides.pivot(index="low", columns="chirality", values=["condition", "share"]).reset_index(drop=True)


def time_scale(histogram: pd.DataFrame) -> float | None:
    """The milliseconds in one unit of the feature, or None if the feature is not a time."""
    return milliseconds_per_count(histogram["low"], histogram["low_text"]) if "low_text" in histogram else None


def bin_names(histogram: pd.DataFrame) -> list[str]:
    """Each row's bin_label. A query that does not select it is named from its edges."""
    if "bin_label" in histogram:
        return list(histogram["bin_label"])
    edges = zip(histogram["low"], histogram["high"], strict=True)
    return [MISSING if pd.isna(low) else " to ".join(distinct_numbers([low, high])) for low, high in edges]


def are_imputed(histogram: pd.DataFrame) -> pd.Series:
    """Which rows are cuts that only set apart the imputed value."""
    return histogram.get("is_imputed_cut", pd.Series(False, histogram.index)).astype(bool)
