"""A model's features and labels, as the templates read them."""

from collections import defaultdict
from typing import Any

from forestql.duck.session import Session
from forestql.kernels.encoding import FIRST_LABEL
from forestql.model.columns import number_ranges

Row = dict[str, Any]
TIMES = {"timestamp", "timestamptz"}


def read_features(session: Session, model: Row) -> list[Row]:
    """The rows of fql.features, with the names of each feature's columns in the query, its messages and its labels."""
    labels = defaultdict(list)
    for label in session.arrow("from fql_private.warehouse_labels(?)", model["model"]).to_pylist():
        labels[label["feature"]].append(label)
    features = session.arrow("from fql_private.warehouse_features(?)", model["model"]).to_pylist()
    for feature in features:
        feature |= {part: f"fql_{part}_{feature['position']}" for part in ("column", "text", "number", "code", "x")}
        feature |= _reading(feature) | _labels(labels[feature["feature"]], feature)
    return features


def _reading(feature: Row) -> Row:
    is_category, is_time = feature["kind"] == "category", feature["value_type"] in TIMES or bool(feature["time_unit"])
    has_placeholder = feature["placeholder_low"] is not None
    return {
        "is_category": is_category,
        "is_time": is_time,
        "is_read_from_text": is_category or is_time,
        "has_code": is_category or has_placeholder or bool(feature["scaler"]),
        "placeholder": (feature["placeholder_low"], feature["placeholder_high"]) if has_placeholder else None,
        "refused": number_ranges(feature["refused_numbers"]),
    }


def _labels(labels: list[Row], feature: Row) -> Row:
    published = dict(enumerate((label for label in labels if label["is_published"]), start=FIRST_LABEL))
    is_matched_as_text = feature["value_type"] not in {*TIMES, "duration"}
    trimmed = {label["text"].rstrip(" "): code for code, label in published.items() if label["text"].endswith(" ")}
    return {
        "labels": labels,
        "codes_by_text": {label["text"]: code for code, label in published.items() if is_matched_as_text},
        "codes_by_trimmed_text": trimmed,
        "codes_by_number": {label["number"]: code for code, label in published.items() if label["number"] is not None},
        # These can be matched by a value that is spelt otherwise, and are then shown as the model spells them.
        "respelt": {
            code: label["label"]
            for code, label in published.items()
            if label["number"] is not None or feature["value_type"] == "interval" or label["text"].endswith(" ")
        },
        "has_hidden_labels": feature["has_hidden_labels"] or len(published) < len(labels),
    }
