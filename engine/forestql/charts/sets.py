"""Sets of rows, told apart by colour."""

from typing import Any

import altair as alt
import pandas as pd

from forestql.charts import style
from forestql.charts.words import axis_labels, label_name, shortened, some_of


def with_sets(result: pd.DataFrame, own_columns: set[str]) -> tuple[pd.DataFrame, str]:
    """Keep the largest sets, one per colour, and name them in a column (set). Also return a note of any left out.

    The sets are defined by the columns other than `own_columns`, such as those that by= named. If there are none,
    the result is returned as it is.
    """
    by = [column for column in result if column not in {"model", "output", *own_columns}]
    if not by:
        return result, ""
    keys = zip(*(result[column].astype("string").map(label_name) for column in by), strict=True)
    names = pd.Series([", ".join(key) for key in keys], result.index)
    sizes = result["n_rows"].groupby(names, sort=False).max()
    kept = sizes[sizes.index.isin(sizes.nlargest(len(style.SETS)).index)]
    sized = zip(shortened(kept.index, 24), kept, strict=True)
    legend = axis_labels((f"{name} ({size:,.0f} rows)" for name, size in sized), 60)
    named = result.assign(**{"(set)": names.map(dict(zip(kept.index, legend, strict=True)))})
    return named[names.isin(kept.index)], some_of(len(kept), len(sizes), "sets, the largest")


def set_colour() -> alt.Color:
    legend = alt.Legend(title=None, labelExpr=style.LABEL_WITHOUT_INDEX, columns=3)
    return alt.Color("set:N", scale=alt.Scale(range=style.SETS), legend=legend)


def colour_if(has_sets: bool, otherwise: str = style.PLAIN) -> Any:
    return set_colour() if has_sets else alt.value(otherwise)
