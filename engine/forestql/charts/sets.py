"""Sets of rows, told apart by colour."""

import altair as alt
import pandas as pd

from forestql.charts import style
from forestql.charts.words import MISSING, short, slots, some_of


def with_sets(lines: pd.DataFrame, own: set[str]) -> tuple[pd.DataFrame, str]:
    """The lines of the largest sets, named in a column (set), and a note of any that there are no colours for.

    Any column beyond the result's `own`, such as one that by= named, tells sets apart. With none, there is no (set).
    """
    by = [column for column in lines if column not in {"model", "output", *own}]
    if not by:
        return lines, ""
    keys = zip(*(lines[column].astype("string").fillna(MISSING) for column in by), strict=True)
    names = pd.Series([", ".join(key) for key in keys], lines.index)
    sizes = lines["n_rows"].groupby(names, sort=False).max()
    kept = sizes[sizes.index.isin(sizes.nlargest(len(style.SETS)).index)]
    legend = slots((f"{short(name, 24)} ({size:,.0f} rows)" for name, size in kept.items()), 60)
    named = lines.assign(**{"(set)": names.map(dict(zip(kept.index, legend, strict=True)))})
    return named[names.isin(kept.index)], some_of(len(kept), len(sizes), "sets, the largest")


def set_colour() -> alt.Color:
    legend = alt.Legend(title=None, labelExpr=style.SLOT_NAME, columns=3)
    return alt.Color("set:N", scale=alt.Scale(range=style.SETS), legend=legend)
