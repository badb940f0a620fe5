"""How much each feature matters."""

import altair as alt
import pandas as pd

from forestql.charts import style
from forestql.charts.picture import Picture
from forestql.charts.words import LOSSES, axis_labels, axis_labels_of, metric_name, percent, some_of


def gain(result: pd.DataFrame, top: int = 15) -> Picture:
    shown = result.nlargest(top, "importance")
    texts = [percent(share) if n_splits else "not used" for share, n_splits in shown[["importance", "n_splits"]].values]
    return Picture(
        "Share of the gain",
        "The longer the bar, the more the splits on that feature improved the fit in training.",
        shown[["feature", "importance", "n_splits"]].assign(axis_label=axis_labels(shown["feature"]), text=texts),
        _shares,
        note=some_of(len(shown), len(result), "features"),
    )


def permutation(result: pd.DataFrame, top: int = 15) -> Picture:
    means = result.groupby("feature", sort=False, observed=True)["importance"].mean()
    features, metric = means.nlargest(top).index, result["metric"].iloc[0]
    shown = result.loc[result["feature"].isin(features), ["feature", "importance"]]
    return Picture(
        "Permutation importance",
        "Each dot is how much worse the model does after one shuffle of that column, and the bar is their mean.",
        shown.assign(axis_label=shown["feature"].map(axis_labels_of(features))),
        _repeats,
        (f"{'Rise' if metric in {*LOSSES, 'bias'} else 'Fall'} in {metric_name(metric)} when shuffled",),
        some_of(len(features), len(means), "features"),
    )


def _shares() -> alt.LayerChart:
    x = alt.X("importance:Q", axis=alt.Axis(title="Share of all gain", format="~%", tickCount=6, labelSeparation=6))
    tips = style.tips(Feature="feature:N", Share="text:N", Splits="n_splits:N")
    base = alt.Chart().encode(x, style.names_down(), tooltip=tips)
    return style.layers(
        base.mark_bar(color=style.PLAIN, height=15),
        base.mark_text(align="left", dx=4, color=style.MUTED).encode(text="text:N"),
        height=alt.Step(style.STEP),
    )


def _repeats(quantity: str) -> alt.LayerChart:
    base, axis = alt.Chart().encode(style.names_down()), style.number_axis(quantity)
    tips = style.tips(Feature="feature:N", Importance="importance:Q")
    return style.layers(
        base.mark_bar(color="#c5d2df", height=15).encode(
            alt.X("mean(importance):Q", axis=axis, scale=style.tight(zero=True))
        ),
        style.zero_line("x"),
        base.mark_rule(color=style.INK, opacity=0.6).encode(x="min(importance):Q", x2="max(importance):Q"),
        base.mark_circle(color=style.INK, size=22, opacity=0.6).encode(x="importance:Q", tooltip=tips),
        height=alt.Step(style.STEP),
    )
