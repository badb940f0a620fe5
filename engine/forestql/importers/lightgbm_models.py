"""LightGBM's Booster and its scikit-learn wrappers, read from the model's text form."""

import re
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from forestql.errors import ForestQLError
from forestql.importers.joining import join_trees
from forestql.importers.sklearn_trees import in_bitset
from forestql.model.doubles import shortest_between
from forestql.model.form import LEAF, Ensemble, Feature, Output, class_outputs
from forestql.model.shape import require

# An objective -> our link and scale.
OBJECTIVES = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile", "mape"], ("identity", "target")),
    **dict.fromkeys(["lambdarank", "rank_xendcg"], ("identity", "raw")),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], ("exp", "log")),
    **dict.fromkeys(["binary", "multiclassova", "cross_entropy"], ("logistic", "log_odds")),
    "multiclass": ("softmax", "log_odds"),
    "cross_entropy_lambda": ("softplus", "raw"),
}
ZERO = float(np.float32(1e-35))  # LightGBM reads anything this near to zero as zero.
ENDLESS = 1e300  # What it writes for an infinite threshold.
ON_CATEGORY, DEFAULT_LEFT = 1, 2  # Bits of decision_type. The next two say what counts as missing:
NOTHING_MISSING, ZERO_MISSING = 0, 1


def load(model: Any) -> Ensemble:
    wrapper = None if isinstance(model, lightgbm.Booster) else model
    booster = model if wrapper is None else wrapper.booster_
    text = booster.model_to_string()  # Up to the best round of early stopping, as in predict.
    header, *blocks = map(_fields, re.split(r"(?m)^Tree=\d+$", text.partition("\nend of trees")[0]))
    objective, *settings = header.get("objective", "custom").split()
    if objective not in OBJECTIVES:
        raise ForestQLError(
            f"forestql does not know the LightGBM objective {objective!r}, so it cannot tell how scores become "
            "predictions."
        )
    if any(block.get("is_linear") == "1" for block in blocks):
        raise ForestQLError("forestql does not import LightGBM's linear trees (linear_tree=True).")
    link, scale = ("square", "sqrt") if "sqrt" in settings else OBJECTIVES[objective]
    steepness = next((float(each[8:]) for each in settings if each.startswith("sigmoid:")), 1.0)
    outputs = _outputs(objective, int(header["num_class"]), wrapper)
    features, codes = _features(booster, header, blocks, text)
    nodes = join_trees([_read_tree(block, codes) for block in blocks])
    nodes.value *= steepness

    def native(frame: pd.DataFrame) -> Any:
        frame = frame.set_axis([feature.name for feature in features], axis=1)
        labelled = bool(booster.pandas_categorical)
        return frame.astype(
            {each.name: "category" if labelled and each.labels is not None else float for each in features}
        )

    def predict(rows: Any) -> np.ndarray:
        return booster.predict(rows) if wrapper is None or outputs[0].label is not None else wrapper.predict(rows)

    return Ensemble(
        library="lightgbm",
        library_version=lightgbm.__version__,
        estimator=type(model).__name__,
        scale=scale,
        link=link,
        features=features,
        n_inputs=len(features),
        named=features[0].name != "x0",
        outputs=outputs,
        nodes=nodes,
        native=native,
        predict=predict,
        # Only dense rows have their tiny numbers turned into zero.
        sparse_boundary=np.where(nodes.boundary == np.nextafter(-ZERO, -1), -ZERO, nodes.boundary),
        is_boosted=True,
        tree_weight=len(outputs) / len(blocks) if "average_output" in header else 1.0,
        tree_outputs=np.arange(len(blocks)) % len(outputs),
    )


def _fields(block: str) -> dict[str, str]:
    return {name: value for name, _, value in (line.partition("=") for line in block.split("\n"))}


def _array(block: dict[str, str], name: str, kind: type = np.int64) -> np.ndarray:
    return np.array(block.get(name, "").split(), kind)


def _outputs(objective: str, n_classes: int, wrapper: Any) -> list[Output]:
    classes = getattr(wrapper, "classes_", None)
    if objective.startswith("multiclass"):
        return [Output("target", label) for label in (range(n_classes) if classes is None else classes.tolist())]
    if objective == "binary" or classes is not None:
        return class_outputs([0, 1] if classes is None else classes)[-1:]
    return [Output("target")]


def _features(
    booster: lightgbm.Booster, header: dict[str, str], blocks: list[dict[str, str]], text: str
) -> tuple[list[Feature], dict[int, np.ndarray]]:
    """The features, and for each category the code of each of its labels."""
    names = [re.sub(r"^Column_(?=\d+$)", "x", name) for name in header["feature_names"].split(" ")]
    # A number's entry is [min:max], a category's is its codes, and an unused column's is none.
    seen = {
        position: np.array([int(code) for code in entry.split(":") if int(code) >= 0])
        for position, entry in enumerate(header["feature_infos"].split(" "))
        if entry[0] != "[" and entry != "none"
    }
    declared = re.search(r"(?m)^\[categorical_feature: ([\d,]+)\]", text)
    positions = sorted({*seen, *map(int, declared[1].split(",") if declared else ())})
    if booster.pandas_categorical:
        labels = dict(zip(positions, booster.pandas_categorical, strict=False))
        fits = all(own.max(initial=0) < len(labels.get(position, ())) for position, own in seen.items())
        if len(positions) != len(booster.pandas_categorical) or not fits:
            raise ForestQLError(
                "This LightGBM model does not record which columns its lists of labels belong to. That happens "
                "with ordered categories, or a categorical_feature that is not just the category columns. Give "
                "every category column, and no other, the dtype category, and list them in categorical_feature."
            )
        codes = {position: np.arange(len(own)) for position, own in labels.items()}
    else:
        codes = {position: np.sort(own) for position, own in seen.items()}
        labels = {position: own.tolist() for position, own in codes.items()}
    zero_is_gap = {
        position
        for block in blocks
        for position in _array(block, "split_feature")[_array(block, "decision_type") >> 2 == ZERO_MISSING].tolist()
    }
    features = [
        Feature(name, position, tuple(labels[position]))
        if position in labels
        else Feature(name, position, placeholder=(-ZERO, ZERO) if position in zero_is_gap else None)
        for position, name in enumerate(names)
    ]
    return features, codes


def _read_tree(block: dict[str, str], codes: dict[int, np.ndarray]) -> dict[str, Any]:
    """The splits come first, and then the leaves: LightGBM's leaf k is node k + the number of splits."""
    decision, feature = _array(block, "decision_type"), _array(block, "split_feature")
    cut, leaf_value = _array(block, "threshold", float), _array(block, "leaf_value", float)
    n_splits, missing_kind = len(cut), decision >> 2
    require(len(leaf_value) == n_splits + 1, "a tree's arrays differ in length")
    on_category, default_right = decision & ON_CATEGORY > 0, decision & DEFAULT_LEFT == 0
    boundary = np.select([cut >= ENDLESS, np.abs(cut) > ZERO, cut < 0], [np.inf, cut, np.nextafter(-ZERO, -1)], ZERO)
    zero_right = boundary < 0
    words, starts = _array(block, "cat_threshold"), _array(block, "cat_boundaries")
    right_labels = {}
    for row in np.flatnonzero(on_category):
        own, bitset = codes[feature[row]], words[starts[int(cut[row])] : starts[int(cut[row]) + 1]]
        right_labels[row] = ~in_bitset(bitset, own.max() + 1)[own]

    def for_splits(values: np.ndarray, at_leaves: float = 0) -> np.ndarray:
        return np.concatenate([values, np.full(n_splits + 1, at_leaves)])

    def children(name: str) -> np.ndarray:
        child = _array(block, name)
        return for_splits(np.where(child < 0, n_splits + ~child, child), LEAF)

    counts = np.concatenate([_array(block, "internal_count"), _array(block, "leaf_count")])
    counts = counts if len(counts) else np.zeros(1)
    slack = np.maximum(4 * np.spacing(np.abs(cut)), ZERO)  # Its cuts lie a hair above the midpoint.
    return {
        "left": children("left_child"),
        "right": children("right_child"),
        "feature": for_splits(feature),
        "threshold": for_splits(shortest_between(cut - slack, cut + slack)),
        "boundary": for_splits(boundary),
        "missing_right": for_splits(on_category | np.where(missing_kind == NOTHING_MISSING, zero_right, default_right)),
        "special_right": for_splits(on_category | np.where(missing_kind == ZERO_MISSING, default_right, zero_right)),
        "cover": counts,
        "n_rows": counts,
        "gain": for_splits(_array(block, "split_gain", float)),
        "value": np.concatenate([np.zeros(n_splits), leaf_value]),
        "right_labels": right_labels,
    }
