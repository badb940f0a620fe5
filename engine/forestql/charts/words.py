"""Names and numbers as they are written on a chart."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import takewhile
from typing import Any

import pandas as pd

from forestql.charts.control_characters import printable

MISSING = "missing"
MAX_DIGITS = 9
INDEX_DIGITS = 5
CALENDAR_CODE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?\.0")  # 202304 or 20230415, as a float.
SCALES = {
    "probability": "probability",
    "log_odds": "log-odds",
    "target": "the target's units",
    "log": "log of the target",
    "log1p": "log of 1 + the target",
    "transformed_target": "the transformed target",
    "uncalibrated_probability": "uncalibrated probability",
    "uncalibrated_log_odds": "uncalibrated log-odds",
    "path_length": "path length",
    "sqrt": "square root of the target",
    "raw": "raw score",
    "rescaled_probability": "rescaled to probability",
    "rescaled_target": "rescaled to the target's units",
}
PROBABILITY_SCALES = {"probability", "rescaled_probability"}
CLASSIFIER_SCALES = {"raw", "uncalibrated_probability", "uncalibrated_log_odds"}
PREDICTION_SCALES = {*PROBABILITY_SCALES, "target", "rescaled_target"}
METRICS = {"r2": "R²", "mse": "MSE", "rmse": "RMSE", "mae": "MAE", "auc": "AUC", "f1": "F1", "brier": "Brier score"}
# The metrics for which lower is better.
LOSSES = {"mse", "rmse", "mae", "log_loss", "brier", "calibration_error", "false_positive_rate"}
METHODS = {"path": "path method", "shap": "SHAP", "interventional_shap": "SHAP against a background"}


def short(name: object, max_length: int = 36) -> str:
    """Shorten a long name with an ellipsis in the middle, since related columns usually differ at one end."""
    text = printable(str(name))
    if len(text) <= max_length:
        return text
    head, tail = max_length // 2, (max_length - 1) // 2
    return f"{text[:head]}…{text[-tail:]}"


def shortened(names: Iterable[object], max_length: int = 36) -> list[str]:
    """Shorten names so that those which differ still do. Where the ends are alike, the part that differs is kept."""
    texts = [printable(str(name)) for name in names]
    results = {text: short(text, max_length) for text in texts}
    for alike in _alike(results):
        start = len(list(takewhile(lambda characters: len(set(characters)) == 1, zip(*alike, strict=False))))
        word_start = max(alike[0].rfind(mark, 0, start) for mark in " _-.,/") + 1
        start = word_start if start - word_start < max_length // 4 else start
        head = min(start, max_length // 3)
        room = max_length - head - 1
        rests = [text[start:] if len(text) - start <= room else f"{text[start : start + room - 1]}…" for text in alike]
        if len(set(rests)) < len(rests):
            rests = shortened([text[start:] for text in alike], room) if start else [*alike]
        results |= {text: text[:head] + "…" * (head < start) + rest for text, rest in zip(alike, rests, strict=True)}
    results |= {text: text for alike in _alike(results) for text in alike}
    return [results[text] for text in texts]


def _alike(results: dict[str, str]) -> list[list[str]]:
    """The groups of names that have been given the same text."""
    groups = defaultdict(list)
    for name, text in results.items():
        groups[text].append(name)
    return [names for names in groups.values() if len(names) > 1]


def percent(share: float) -> str:
    """A share or a probability, as fql_private.percent writes it: 0.13%, 23% or 99.5%."""
    decimals = min(1 - math.floor(math.log10(max(100 * min(share, 1 - share), 1e-9))), 4)
    rounded = math.floor(abs(100 * share) * 10**decimals + 0.5) / 10**decimals
    return f"{rounded:.4f}".rstrip("0").rstrip(".") + "%"


def points(change: float) -> str:
    """A change in a probability, as fql_private.amount writes it, with its sign."""
    text = number(100 * change if abs(change) > 1e-6 else 0, 2, signed=True)
    return f"{text} point{'' if round(abs(1000 * change)) == 10 else 's'}"


def feature_value(value: float, digits: int = 6) -> str:
    """A feature's number. A month or a day such as 202304 takes no separators."""
    return f"{value:.0f}" if CALENDAR_CODE.fullmatch(str(value)) else number(value, digits)


def number(value: float, digits: int = 3, *, signed: bool = False, like: float = 0) -> str:
    """Format a number with `digits` significant figures, or with more if its whole part is longer.

    With `like`, it gets as many decimals as that number would, so that numbers shown together line up.
    """
    if pd.isna(value):
        return MISSING
    sign = ""
    if value < 0:
        sign = "\N{MINUS SIGN}"
    elif signed and value > 0:
        sign = "+"
    size = abs(value)
    if (like or size) < 1e-5 or size >= 1e15:
        return f"{sign}{size:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(like or size)))
    separator = "," if size >= 1e4 else ""  # A year takes no comma.
    text = f"{size:{separator}.{decimals}f}"
    if decimals and not like:
        text = text.rstrip("0").rstrip(".")
    return sign + text if text.strip("0.") else text


def distinct_numbers(values: Iterable[float], min_digits: int = 4) -> list[str]:
    """Format numbers with `min_digits` significant figures, or with as many as it takes to tell them apart."""
    values = list(values)
    write = feature_value if all(pd.isna(each) or CALENDAR_CODE.fullmatch(str(each)) for each in values) else number
    wanted = len({write(value, MAX_DIGITS) for value in values})
    candidates = ([write(value, digits) for value in values] for digits in range(min_digits, MAX_DIGITS + 1))
    return next(names for names in candidates if len(set(names)) >= wanted)


def value_names(result: pd.DataFrame) -> list[str]:
    """Each row's value as text: its label or date, its number, or the word missing."""
    pairs = zip(result["value"], result["value_text"], strict=True)
    return [feature_value(value) if pd.isna(text) else label_name(text) for value, text in pairs]


def label_name(label: Any) -> str:
    """A label as text. One that is spelt like the word for a missing value is quoted, to tell the two apart."""
    return MISSING if pd.isna(label) else f'"{MISSING}"' if str(label) == MISSING else str(label)


def group_names(values: pd.Series) -> list[str]:
    """Segments or periods as text. Dates have no time of day, and whole numbers no decimals."""
    if values.dtype.kind == "M" and (values.dropna() == values.dropna().dt.normalize()).all():
        values = values.dt.date
    suffix = ".0" if values.dtype.kind == "f" else ""
    return [label_name(value).removesuffix(suffix) for value in values]


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def axis_labels(names: Iterable[object], max_length: int = 36) -> list[str]:
    """Shorten names for an axis or legend, and prefix each with its index, which the design hides again.

    Vega sorts and groups by the text, so the prefix keeps the order and separates names that are the same.
    """
    return [f"{index:0{INDEX_DIGITS}}{name}" for index, name in enumerate(shortened(names, max_length))]


def axis_labels_of(names: Collection[Any], max_length: int = 36) -> dict[Any, str]:
    """The same, by name."""
    return dict(zip(names, axis_labels(names, max_length), strict=True))


def metric_name(metric: str) -> str:
    return METRICS.get(metric, metric.replace("_", " "))


def scale_name(about: Mapping[Any, Any]) -> str:
    """The scale in words. `about` is a result's attrs or a row of fql.models."""
    return SCALES.get(about.get("scale", ""), "score")


def predicts_probability(about: Mapping[Any, Any]) -> bool:
    """Whether predictions are probabilities. They are not for a classifier that returns its raw scores."""
    if about.get("link") == "composite" and about.get("scale") in CLASSIFIER_SCALES:
        return True
    return about.get("scale") in PROBABILITY_SCALES or about.get("link") in ("logistic", "softmax")


def with_scale(quantity: str, result: pd.DataFrame, unit: str | None = None) -> str:
    """An axis title that says what the result was measured in, and by which method."""
    notes = [unit or scale_name(result.attrs), METHODS.get(result.attrs.get("method", ""))]
    return f"{quantity} ({', '.join(filter(None, notes))})"


def some_of(shown: int, total: int, what: str) -> str:
    """A note such as "10 of 58 features.", or an empty string if all are shown."""
    return f"{shown:,} of {total:,} {what}." if shown < total else ""
