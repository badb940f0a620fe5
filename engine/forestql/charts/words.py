"""Names and numbers as they are written on a chart."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

MISSING = "missing"
MAX_DIGITS = 9
CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")  # SVG cannot hold most of them.
SCALES = {
    "probability": "probability",
    "log_odds": "log-odds",
    "target": "the target's units",
    "log": "log of the target",
    "sqrt": "square root of the target",
    "raw": "raw score",
    "rescaled_probability": "rescaled to probability",
    "rescaled_target": "rescaled to the target's units",
}
PROBABILITY_SCALES = {"probability", "rescaled_probability"}
PREDICTION_SCALES = {*PROBABILITY_SCALES, "target", "rescaled_target"}
METRICS = {"r2": "R²", "mse": "MSE", "mae": "MAE", "accuracy": "accuracy", "auc": "AUC", "log_loss": "log loss"}
METHODS = {"path": "path method", "shap": "SHAP", "interventional_shap": "SHAP against a background"}


def short(name: object, most: int = 36) -> str:
    """The middle of a long name goes, since related columns mostly differ at one end."""
    text = CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), str(name))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def number(value: float, digits: int = 3, *, signed: bool = False, like: float = 0) -> str:
    """With `digits` significant figures, or more if that is what it takes to reach the decimal point.

    Numbers that are read together all take the decimals that `like` would.
    """
    if pd.isna(value):
        return MISSING
    sign = "\N{MINUS SIGN}" if value < 0 else "+" if signed and value > 0 else ""
    size = abs(value)
    if (like or size) < 1e-5 or size >= 1e15:
        return f"{sign}{size:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(like or size)))
    text = f"{size:{',' if size >= 1e4 else ''}.{decimals}f}"  # A year takes no comma.
    return sign + (text.rstrip("0").rstrip(".") if decimals and not like else text)


def distinct_numbers(values: Iterable[float]) -> list[str]:
    """With four significant figures, or as many more as tell them apart."""
    values = list(values)
    wanted = len({number(value, MAX_DIGITS) for value in values})
    candidates = ([number(value, digits) for value in values] for digits in range(4, MAX_DIGITS + 1))
    return next(names for names in candidates if len(set(names)) >= wanted)


def value_names(lines: pd.DataFrame, column: str = "value") -> list[str]:
    """A row's label or date, or else its number, or else that it is missing."""
    pairs = zip(lines[column], lines[f"{column}_text"], strict=True)
    return [number(value, 6) if pd.isna(text) else str(text) for value, text in pairs]


def slots(names: Iterable[object], most: int = 36) -> list[str]:
    """Names as places on an axis. A number in front keeps their order, and keeps apart two that shorten alike."""
    return [f"{place:05}{short(name, most)}" for place, name in enumerate(names)]


def scale_name(about: Mapping[Any, Any]) -> str:
    """`about` is a result's attrs or a row of fql.models."""
    return SCALES.get(about.get("scale", ""), "score")


def predicts_probability(about: Mapping[Any, Any]) -> bool:
    """Not so for a classifier that returns its raw scores."""
    return about.get("scale") in PROBABILITY_SCALES or about.get("link") in ("logistic", "softmax")


def with_scale(quantity: str, result: pd.DataFrame) -> str:
    """An axis title that says what the result was measured in, and by which method."""
    notes = [scale_name(result.attrs), METHODS.get(result.attrs.get("method", ""))]
    return f"{quantity} ({', '.join(filter(None, notes))})"


def some_of(shown: int, total: int, what: str) -> str:
    """Nothing if all are shown."""
    return f"{shown:,} of {total:,} {what}." if shown < total else ""
