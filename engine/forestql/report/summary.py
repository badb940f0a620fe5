"""The report's words: what it says first, and how its numbers were made."""

import pandas as pd

from forestql.charts.words import METHODS, METRICS, number, predicts_probability, scale_name, short
from forestql.report.coverage import Coverage

SOURCES = {
    "path": "each split on a row's way down a tree is credited to the feature that it tests",
    "shap": "each feature is credited with its average effect over every order in which features could be revealed",
}


def output_names(coverage: Coverage) -> list[str]:
    return [
        short(output["target"]) + ("" if output["label"] is None else f" = {short(output['label'])}")
        for output in coverage.outputs
    ]


def measured_rows(n_rows: int, n_sampled: int) -> str:
    """The rows that averages and metrics are taken over."""
    return f"{n_sampled:,} sampled rows" if n_sampled < n_rows else "these rows"


def lead(coverage: Coverage, sizes: pd.Series | None = None, rows: str = "") -> str:
    """Features rank by `sizes`, their mean contributions to `rows` without the sign, or else by gain."""
    info = coverage.info
    measure = "the probability" if predicts_probability(info) else f"the {scale_name(info)}"
    if info["n_outputs"] > 1:
        aim = f"{info['n_outputs']:,} targets" if info["task"] == "regression" else f"{measure} of each class"
    else:
        aim = ("" if info["task"] == "regression" else f"{measure} that ") + output_names(coverage)[0]
    weights = coverage.stats.set_index("feature")["importance"] if sizes is None else sizes
    leading = weights[weights > 0].nlargest(3)
    if leading.empty:
        return f"This model predicts {aim}. No feature changes its predictions."
    *others, last = map(short, leading.index)
    names = f"{', '.join(others)} and {last}" if others else last
    whole = "the gain of its splits" if sizes is None else f"all contributions to {rows}"
    return f"This model predicts {aim}. It leans most on {names}, with {leading.sum() / weights.sum():.0%} of {whole}."


def facts(coverage: Coverage, n_rows: int | None, metrics: dict[str, float], rows: str = "") -> dict[str, str]:
    counts = {"trees": coverage.info["n_trees"], "features": coverage.info["n_features"], "rows": n_rows}
    return {name: f"{count:,}" for name, count in counts.items() if count is not None} | {
        f"{METRICS[name]} on {rows}": f"{value:.1%}" if name == "accuracy" else number(value)
        for name, value in metrics.items()
    }


def about_model(coverage: Coverage) -> list[str]:
    info = coverage.info
    sentences = [
        f"The model is {info['model']}: {info['estimator']} from {info['library']} {info['library_version']}. "
        "The charts describe the model. They do not show that a feature causes anything.",
        "A split's gain is how much it improved the fit in training. Gain flatters features with many distinct values.",
        "The SQL under each chart gives its numbers in any DuckDB client that has the model's store open.",
    ]
    if len(coverage.features) < info["n_features"]:
        sentences.append(f"The feature picker lists {len(coverage.features):,} of {info['n_features']:,} features.")
    if len(coverage.outputs) < info["n_outputs"]:
        sentences.append(f"The report covers {len(coverage.outputs):,} of {info['n_outputs']:,} outputs.")
    return sentences


def about_labels(coverage: Coverage) -> list[str]:
    if not set(coverage.categories) & set(coverage.features):
        return []
    return ["This file holds no rows, but it names labels from the training data. Share it as you would those."]


def about_rows(coverage: Coverage, method: str, n_rows: int, n_sampled: int, has_target: bool) -> list[str]:
    method_name = f"the {METHODS[method]}" if method == "path" else METHODS[method]
    scale = scale_name(coverage.info)
    sentences = [
        f"Contributions are {scale if scale.startswith('rescaled') else 'in ' + scale}, by {method_name}: "
        f"{SOURCES[method]}. With the baseline, they add up to the row's score."
    ]
    if n_sampled < n_rows:
        sentences.append(
            f"Averages, metrics and correlations use {n_sampled:,} of the {n_rows:,} rows, drawn at random. "
            "The rows in the row picker were chosen from all of them."
        )
    if has_target:
        sentences.append("If the model was trained on these rows, its metrics and permutation importance are too high.")
    return [*sentences, "This file holds the keys and values of some rows. Share it as you would the data."]
