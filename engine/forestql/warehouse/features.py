"""A model's features and labels, as the templates read them."""

import hashlib
import math
from collections import defaultdict
from typing import Any

from forestql.duck.session import Session
from forestql.kernels.encoding import FIRST_LABEL

Row = dict[str, Any]
TIMES = {"timestamp", "timestamptz"}
MAX_WHOLE = 9e15  # Doubles hold every whole number up to here.


def read_features(session: Session, model: Row) -> list[Row]:
    """The rows of fql.features, with the names of each feature's columns in the query, its messages and its labels."""
    labels = defaultdict(list)
    for label in session.arrow("from fql_private.warehouse_labels(?)", model["model"]).to_pylist():
        labels[label["feature"]].append(label)
    features = session.arrow("from fql_private.warehouse_features(?)", model["model"]).to_pylist()
    for feature in features:
        feature |= {part: f"fql_{part}_{feature['position']}" for part in ("column", "text", "number", "code", "x")}
        feature |= _reading(feature) | _labels(labels[feature["feature"]], feature, model["model_id"])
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
    }


def _labels(labels: list[Row], feature: Row, salt: str) -> Row:
    published = dict(enumerate((label for label in labels if label["is_published"]), start=FIRST_LABEL))
    is_matched_as_text = feature["value_type"] not in {*TIMES, "duration"}
    trimmed = {label["text"].rstrip(" "): code for code, label in published.items() if label["text"].endswith(" ")}
    hidden_keys = [key for label in labels if not label["is_published"] for key in _keys(label, feature)]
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
        "hashes": sorted({_hash(salt, key) for key in hidden_keys}),
        "trimmed_hashes": sorted({_hash(salt, key.rstrip(" ")) for key in hidden_keys if key.endswith(" ")}),
    }


def _keys(label: Row, feature: Row) -> list[str]:
    """What the macro is_unseen, in values.template.sql, hashes for this label."""
    number, as_text = label["number"], [label["text"]]
    if number is not None and float(number).is_integer() and abs(number) < MAX_WHOLE:
        as_number = [str(int(number))]
    elif number is not None and abs(number) < MAX_WHOLE / 1e6:
        as_number = [f"{math.floor(number * 1e6)}e-6"]
    else:
        return as_text
    return as_number + as_text if feature["text_labels"] else as_number


def _hash(salt: str, key: str) -> str:
    return hashlib.md5((salt + key).encode(), usedforsecurity=False).hexdigest()[:12]
