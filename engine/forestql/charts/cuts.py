"""How a threshold histogram is read, on a chart and in the terminal."""

import numpy as np
import pandas as pd

from forestql.charts.date_axes import milliseconds_per_count
from forestql.charts.words import distinct_numbers

MAX_LISTED_CUTS = 20
DAY = 86_400_000


def directed_weight(histogram: pd.DataFrame) -> pd.Series:
    """Splits that only part other classes have no direction for this one."""
    return (histogram["weight"] - histogram.get("tied_weight", 0)).clip(lower=0)


def listed_cuts(histogram: pd.DataFrame) -> pd.DataFrame | None:
    """One row per cut, with the condition and the weight of each side. None if there are too many cuts to list.

    A bar over a range cannot say which side gets the number at the cut, and for a count or a flag that is the point.
    """
    if not {"condition", "min_threshold", "max_threshold"} <= set(histogram):
        return None
    used = histogram[histogram["condition"].notna() | histogram["low"].isna()]
    is_inner = (used["low"] > histogram["low"].min()) & (used["high"] < histogram["high"].max())
    has_several = used["min_threshold"] < used["max_threshold"]
    if has_several[is_inner if is_inner.any() else used.index].any() or used["low"].nunique() > MAX_LISTED_CUTS:
        return None
    if_missing = used["chirality"].map({"less_equal": "known", "greater": "missing"})
    sides = used.assign(
        low=used["low"].fillna(np.inf), condition=used["condition"].fillna(if_missing), weight=directed_weight(used)
    )
    if sides.duplicated(["low", "chirality"]).any() or len(sides) != 2 * sides["low"].nunique():
        return None
    return sides.pivot(index="low", columns="chirality", values=["condition", "weight"]).reset_index(drop=True)


def time_scale(histogram: pd.DataFrame) -> float | None:
    """Milliseconds per count, if the feature counts time."""
    return milliseconds_per_count(histogram["low"], histogram["low_text"]) if "low_text" in histogram else None


def edge_names(histogram: pd.DataFrame) -> dict[float, str]:
    """Each bin edge, in just enough detail to tell it from the others."""
    edges = np.unique(histogram[["low", "high"]].dropna().to_numpy(float))
    if not (scale := time_scale(histogram)):
        return dict(zip(edges, distinct_numbers(edges), strict=True))
    texts = {edge: text for end in ("low", "high") for edge, text in histogram[[end, f"{end}_text"]].to_numpy()}
    are_wide = (np.diff(edges) * scale >= 2 * DAY).all()
    return {edge: texts[edge].split()[0] if are_wide else texts[edge] for edge in edges}
