"""The review: how the model does against what happened, which features have moved, and which act only one way."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from forestql.charts import monotonicity_charts, review_charts
from forestql.charts.control_characters import printable
from forestql.charts.words import PREDICTION_SCALES, counted, number, percent, short, some_of
from forestql.explanations.monotonicity import monotonicity
from forestql.explanations.performance import performance
from forestql.explanations.stability import stability
from forestql.explanations.targets import target_of
from forestql.explanations.weak_segments import weak_segments
from forestql.report.draft import Draft
from forestql.report.inputs import Rows
from forestql.report.running import frame_of, grouped
from forestql.report.statements import query
from forestql.report.value_texts import WITHHELD

ALL_CLASSES = "(all)"
N_WEAK_SEGMENTS = 5
MONOTONICITY_FEATURES, MONOTONICITY_ROWS = 10, 500  # Each row is tried between every two cuts of each feature.
# The measures that a reader can pick for the groups, with what to call them.
CLASS_METRICS = {
    "auc": "Ranking (AUC)",
    "accuracy": "Right decisions (accuracy)",
    "precision": "Right among the selected (precision)",
    "recall": "Found (recall)",
    "selection_rate": "Share selected",
    "selection_ratio": "Share selected, against the highest",
    "bias": "Too high or too low (bias)",
}
NUMBER_METRICS = {"mae": "Average error (MAE)", "bias": "Too high or too low (bias)", "r2": "Variation explained (R²)"}
HEADLINES: dict[str, tuple[str, Callable[[float], str]]] = {
    "auc": ("AUC", number),
    "accuracy": ("accuracy", percent),
    "r2": ("R²", number),
}
TECHNICAL = {"average_precision": "average precision", "log_loss": "log loss", "brier": "Brier score"}
IF_TRAINED = "If the model was trained on these rows, it will do worse on new ones."


def can_review(draft: Draft) -> bool:
    """A raw score or an anomaly score is no prediction of the true values."""
    return draft.words.scale in PREDICTION_SCALES and draft.coverage.info["scale"] != "path_length"


def add_performance(draft: Draft, rows: Rows) -> dict[str, str]:
    """Returns the figures for the top of the page."""
    results = grouped(_performance(draft, rows), "output")
    curves = grouped(_performance(draft, rows, ["calibration_curve"]), "output")
    about: dict[str, Any] = {"model": draft.model, "targets": rows.columns.targets}
    for index, output in enumerate(draft.coverage.outputs):
        points = [{"text": text} for text in _sentences(draft, results[output].set_index("metric"))]
        title = draft.words.titled("Predictions against what happened", output)
        sql = query("performance", rows.drawn(), output=output, **about)
        draft.figures.add_text("performance", (index,), title, "", sql, f"{rows.review_note()} {IF_TRAINED}", points)
        picture = review_charts.calibration(draft.words.worded(curves[output]))
        sql = query("calibration", rows.drawn(), output=output, **about)
        draft.add("calibration", (index,), picture, sql, rows.note(), output=output)
    if len(results) > 1 and ALL_CLASSES not in results:
        return {}
    overall = results.get(ALL_CLASSES, results[draft.coverage.outputs[0]]).set_index("metric")["value"].dropna()
    facts = {name: write(overall[metric]) for metric, (name, write) in HEADLINES.items() if metric in overall}
    if "mae" in overall:
        facts["average error"] = draft.words.amounts([overall["mae"]])[0].as_py()
    scope = ", all classes" * (ALL_CLASSES in results)
    return {f"{name} on {rows.measured}{scope}": text for name, text in facts.items()}


def add_segments(draft: Draft, rows: Rows) -> list[str]:
    """Returns the names of the measures."""
    if rows.columns.by is None:
        return []
    metrics = NUMBER_METRICS if draft.coverage.info["task"] == "regression" else CLASS_METRICS
    by, outputs = rows.columns.by, draft.coverage.outputs
    result = _performance(draft, rows, list(metrics), rows.sample.columns.by)
    if by in draft.words.labels:
        result["segment"] = result["segment"].replace(draft.words.labels[by])
    results = grouped(result, ["output", "metric"])
    # One class of several has no accuracy of its own.
    metrics = {name: text for name, text in metrics.items() if all((each, name) in results for each in outputs)}
    about: dict[str, Any] = {"model": draft.model, "targets": rows.columns.targets, "by": by}
    for index, output in enumerate(outputs):
        for metric_index, (metric, name) in enumerate(metrics.items()):
            picture = review_charts.performance(draft.words.worded(results[output, metric]))
            picture = replace(
                picture, title=f"{name} by {draft.words.titles.get(rows.by_name, short(rows.by_name, 60))}"
            )
            sql = query("segments", rows.drawn(), output=output, metric=metric, **about)
            draft.add("segments", (index, metric_index), picture, sql, rows.note(), output=output)
    return list(metrics.values())


def add_weak_segments(draft: Draft, rows: Rows) -> None:
    words, sample = draft.words, rows.sample
    reading = (
        "In these groups the errors are clearly larger than elsewhere. Each was found in one half of the rows and "
        "confirmed in the other. Where the two averages agree, the model is not biased: single rows are harder to call."
    )
    for index, output in enumerate(draft.coverage.outputs):
        options: dict[str, Any] = {"depth": 3, "top": N_WEAK_SEGMENTS, "min_support": 0.01, "output": output}
        result = frame_of(draft.context, weak_segments, sample.rows, target=list(sample.columns.targets), **options)
        names_withheld = result["rule"].map(lambda rule: any(name in rule for name in draft.coverage.withheld))
        note = f"{names_withheld.sum()} more name features that this report leaves out. " * bool(names_withheld.any())
        points = list(_weak_points(draft, result[~names_withheld.astype(bool)]))
        text = reading if len(result) else "No group of rows was confirmed to have larger errors than the rest."
        target = target_of(draft.context.model, list(rows.columns.targets), output)
        sql = query("weak_segments", rows.drawn(), model=draft.model, target=target, output=output, top=N_WEAK_SEGMENTS)
        title = words.titled("Where the model is weakest", output)
        draft.figures.add_text("weak_segments", (index,), title, text, sql, note + rows.note(), points)


def add_stability(draft: Draft, reference: Rows, rows: Rows) -> None:
    result = frame_of(draft.context, stability, reference.sample.rows, rows.sample.rows, bins=10)
    result = result.assign(label=result["label"].mask(result["feature"].isin(draft.coverage.withheld), WITHHELD))
    tables = [reference.drawn(name="earlier_rows"), rows.drawn()]
    note = f"Before: {reference.note()} After: {rows.note()}"
    indexes = result.groupby("feature", sort=False)["psi"].first().sort_values(ascending=False)
    moved = [draft.words.titles[name] for name in indexes.index[indexes >= review_charts.PSI_LEVELS[0]]]
    text = "No feature has moved by much."
    if moved:
        more = f" and {len(moved) - 5} more" * (len(moved) > 5)
        text = f"{counted(len(moved), 'feature')} moved enough to matter: {', '.join(moved[:5])}{more}."
    picture, sql = review_charts.stability(draft.words.worded(result)), query("stability", *tables, model=draft.model)
    draft.figures.add("stability", (), picture, sql, note, [{"text": text}])
    bins = grouped(result, "feature")
    for index, feature in enumerate(draft.coverage.features):
        if feature in draft.coverage.used and feature in bins:
            sql = query("shift", *tables, model=draft.model, feature=feature)
            picture = review_charts.shift(draft.words.worded(bins[feature]))
            title = f"How {draft.words.titles[feature]} has moved"
            draft.figures.add("shift", (index,), replace(picture, title=title), sql, note)


def add_monotonicity(draft: Draft, rows: Rows) -> None:
    coverage = draft.coverage
    numeric = [name for name in coverage.features if name in coverage.varied - coverage.categories]
    if not (features := numeric[:MONOTONICITY_FEATURES]):
        return
    tried = rows.sample.rows[:MONOTONICITY_ROWS]
    results = grouped(frame_of(draft.context, monotonicity, tried, features=features), "output")
    note = f"{some_of(len(features), len(numeric), 'numeric features, those that matter most')} {rows.note(len(tried))}"
    for index, output in enumerate(coverage.outputs):
        picture = monotonicity_charts.monotonicity(draft.words.worded(results[output]))
        picture = replace(picture, title="Which way each feature moves the prediction")
        sql = query("monotonicity", rows.drawn(len(tried)), model=draft.model, output=output, features=features)
        draft.add("monotonicity", (index,), picture, sql, note.strip(), output=output)


def _performance(draft: Draft, rows: Rows, metrics: list[str] | None = None, by: str | None = None) -> pd.DataFrame:
    targets = list(rows.sample.columns.targets)
    return frame_of(
        draft.context, performance, rows.sample.rows, target=targets, by=by, metric=metrics, cutoff=None, others=[]
    )


def _sentences(draft: Draft, result: pd.DataFrame) -> Iterator[str]:
    """One output's metrics in words. Those that are undefined for these rows are passed over."""
    words, values = draft.words, result["value"].dropna()
    if "auc" in values:
        yield (
            f"Of 100 pairs of rows in which one was a case and the other was not, the model ranks "
            f"{100 * values['auc']:.0f} in the right order (AUC {number(values['auc'])}). Guessing would give 50."
        )
    if "mae" in values:
        yield f"A prediction is off by {words.amounts([values['mae']])[0]} on average (MAE)."
    if "r2" in values:
        share = (
            f"explains {percent(values['r2'])} of the variation" if values["r2"] > 0 else "does no better than the mean"
        )
        yield f"The model {share} (R² {number(values['r2'])})."
    if {"mean_prediction", "target_mean"} <= set(values.index):
        predicted, observed = words.levels(values[["mean_prediction", "target_mean"]]).to_pylist()
        yield f"It predicts {predicted} on average, and the true figure was {observed}."
    if "selection_rate" in values:
        cutoff = result["cutoff"]["selection_rate"]
        rule = "As the most probable class" if pd.isna(cutoff) else f"At a cutoff of {words.levels([cutoff])[0]}"
        text = f"{rule}, it selects {percent(values['selection_rate'])} of the rows."
        if values["selection_rate"] and {"precision", "recall"} <= set(values.index):
            text += (
                f" It is right for {percent(values['precision'])} of those (precision), and so finds "
                f"{percent(values['recall'])} of all cases (recall)."
            )
        yield text
    if technical := [f"{name} {number(values[metric])}" for metric, name in TECHNICAL.items() if metric in values]:
        yield f"For specialists: {', '.join(technical)}."


def _weak_points(draft: Draft, result: pd.DataFrame) -> Iterator[dict[str, object]]:
    for row in result.to_dict("records"):
        predicted, observed = draft.words.levels([row["mean_prediction"], row["target_mean"]]).to_pylist()
        rule = _retitled(printable(row["rule"]), draft.words.titles)
        yield {
            "text": f"{rule}: {counted(row['n_rows'], 'row')}, "
            f"with {predicted} predicted and {observed} observed on average.",
            "share": round(row["loss_ratio"] / result["loss_ratio"].max(), 3),
            "share_text": f"{number(row['loss_ratio'], 2)} times the squared error",
        }


def _retitled(rule: str, titles: Mapping[str, str]) -> str:
    """Each of a rule's conditions starts with a feature's name."""
    names = "|".join(map(re.escape, sorted(titles, key=len, reverse=True)))
    rule = re.sub(rf"(^|(?<= and )|(?<= or )|(?<=\())({names})(?= )", lambda found: titles[found[2]], rule)
    return rule.replace(" <= ", " ≤ ").replace(" >= ", " ≥ ").replace(" <> ", " ≠ ")
