"""LightGBM's Booster and its scikit-learn wrappers, read from the model's text form."""

import re
from numbers import Real
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from forestql.errors import ForestQLError
from forestql.importers.hints import Hints
from forestql.importers.joining import join_trees
from forestql.importers.library_inputs import as_fitted, can_be_unseen
from forestql.importers.quiet import printing_to_stderr
from forestql.importers.sklearn_trees import in_bitset
from forestql.model.doubles import shortest_between
from forestql.model.ensemble import LEAF, Ensemble, Feature, Output, class_outputs
from forestql.model.shape import require

# An objective -> our link and scale.
OBJECTIVES = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile", "mape"], ("identity", "target")),
    **dict.fromkeys(["lambdarank", "rank_xendcg", "custom"], ("identity", "raw")),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], ("exp", "log")),
    **dict.fromkeys(["binary", "multiclassova", "cross_entropy"], ("logistic", "log_odds")),
    "multiclass": ("softmax", "raw"),
    "cross_entropy_lambda": ("softplus", "raw"),
}
# The other objectives ignore pred_early_stop.
STOPPING_EARLY = {"binary", "multiclass", "multiclassova", "lambdarank", "rank_xendcg"}
ZERO = float(np.float32(1e-35))  # LightGBM reads anything this near to zero as zero.
ENDLESS = 1e300  # What it writes for an infinite threshold.
ON_CATEGORY, DEFAULT_LEFT = 1, 2  # Bits of decision_type. The next two say what counts as missing:
NOTHING_MISSING, ZERO_MISSING = 0, 1
UNCLEAR_LABELS = (
    "This LightGBM model does not record which columns its lists of labels belong to. That happens with ordered "
    "categories, or a categorical_feature that is not just the category columns. Give every category column, and no "
    "other, the dtype category, drop its unused categories, and list those columns in categorical_feature."
)


def load(model: Any, given: Any, _: Hints) -> Ensemble:
    wrapper = None if isinstance(model, lightgbm.Booster) else model
    booster = model if wrapper is None else wrapper.booster_
    text = booster.model_to_string()  # Up to the best round of early stopping, as in predict.
    header, *blocks = _sections(text)
    objective, *settings = header.get("objective", "custom").split()
    if objective not in OBJECTIVES:
        raise ForestQLError(
            f"forestql does not know the LightGBM objective {objective!r}, so it cannot tell how scores become "
            "predictions."
        )
    if any(block.get("is_linear") == "1" for block in blocks):
        raise ForestQLError("forestql does not import LightGBM's linear trees (linear_tree=True).")
    if wrapper is not None and wrapper.get_params().get("pred_early_stop") and objective in STOPPING_EARLY:
        raise ForestQLError(
            "With pred_early_stop=True, LightGBM skips different trees for each row. To explain the sum of all "
            "trees, call set_params(pred_early_stop=False) on the model and add it again."
        )
    link, scale = ("square", "sqrt") if "sqrt" in settings else OBJECTIVES[objective]
    steepness = next((float(each.removeprefix("sigmoid:")) for each in settings if each.startswith("sigmoid:")), 1.0)
    outputs = _outputs(objective, int(header["num_class"]), wrapper)
    features, codes = _features(booster, header, blocks, text)
    nodes = join_trees([_read_tree(block, codes) for block in blocks])
    nodes.value *= steepness

    @printing_to_stderr()
    def predict(rows: Any) -> np.ndarray:
        if hasattr(wrapper, "predict_proba") and objective == "custom":  # It returns the raw scores.
            return given.predict_proba(rows)
        if hasattr(wrapper, "predict_proba"):
            return given.predict_proba(rows)[:, -len(outputs) :]
        return given.predict(rows)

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
        native=lambda frame: as_fitted(frame, features, [feature.name for feature in features]),
        predict=predict,
        rounds_integer_arrays=True,
        # Only dense rows have their tiny numbers turned into zero.
        sparse_boundary=np.where(nodes.boundary == np.nextafter(-ZERO, -1), -ZERO, nodes.boundary),
        is_boosted=True,
        margin_factor=steepness,
        tree_weight=len(outputs) / len(blocks) if "average_output" in header else 1.0,
        tree_outputs=np.arange(len(blocks)) % len(outputs),
    )


def is_whole(text: str) -> bool:
    """Whether a model's text reaches its end, with every tree and every array at its stated size."""
    header, *blocks = _sections(text)
    # Early LightGBM 2 wrote neither an end of trees nor parameters.
    ending = "end of parameters|pandas_categorical:" if "\nend of trees" in text else "feature importances:"
    n_trees = len(header["tree_sizes"].split()) if "tree_sizes" in header else len(blocks)
    return bool(re.search(f"(?m)^({ending})", text)) and len(blocks) == n_trees and all(map(_is_whole_tree, blocks))


def _is_whole_tree(block: dict[str, str]) -> bool:
    n_leaves, n_sets = int(block.get("num_leaves", 0)), int(block.get("num_cat", 0))
    sizes = dict.fromkeys(["split_feature", "threshold", "decision_type", "left_child", "right_child"], n_leaves - 1)
    sizes["leaf_value"] = n_leaves
    if n_sets:
        sizes |= {"cat_boundaries": n_sets + 1, "cat_threshold": _array(block, "cat_boundaries").max(initial=0)}
    return all(len(block.get(name, "").split()) == size for name, size in sizes.items())


def _sections(text: str) -> list[dict[str, str]]:
    """The fields of the header, and then those of each tree."""
    trees = re.split(r"(?m)^(?:end of trees|feature importances:)", text, maxsplit=1)[0]
    return [_fields(block) for block in re.split(r"(?m)^Tree=\d+$", trees)]


def _fields(block: str) -> dict[str, str]:
    return {name: value for name, _, value in (line.partition("=") for line in block.split("\n"))}


def _array(block: dict[str, str], name: str, kind: type = np.int64) -> np.ndarray:
    return np.array(block.get(name, "").split(), kind)


def _outputs(objective: str, n_classes: int, wrapper: Any) -> list[Output]:
    classes = getattr(wrapper, "classes_", None)
    if objective == "custom":  # Its raw scores are not probabilities, so they are explained like targets.
        names = range(n_classes) if classes is None else classes.tolist()
        return [Output(str(name)) for name in names] if n_classes > 1 else [Output("target")]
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
    infos = header["feature_infos"].split(" ")
    seen = _codes(infos, blocks, names)
    zero_is_missing = {
        position
        for block in blocks
        for position in _array(block, "split_feature")[_array(block, "decision_type") >> 2 == ZERO_MISSING].tolist()
    }
    features = [
        Feature(name, position, placeholder=(-ZERO, ZERO) if position in zero_is_missing else None)
        for position, name in enumerate(names)
    ]
    if not booster.pandas_categorical:
        for position, codes in seen.items():
            features[position] = Feature(names[position], position, tuple(codes.tolist()), value_type="code")
        return features, seen

    # There is a list of labels for each column of dtype category, whatever categorical_feature said.
    declared = re.search(r"(?m)^\[categorical_feature: ([\d,]+)\]", text)
    positions = sorted({*seen, *map(int, declared[1].split(",") if declared else ())})
    if len(positions) != len(booster.pandas_categorical):
        raise ForestQLError(UNCLEAR_LABELS)
    for position, labels in zip(positions, map(tuple, booster.pandas_categorical), strict=True):
        n_used = seen[position].max(initial=0) + 1 if position in seen else 0
        has_rival = _could_label_a_number(labels, infos)
        if n_used > len(labels) or (has_rival and 0 < n_used < len(labels)):
            raise ForestQLError(UNCLEAR_LABELS)
        # If the list fits both columns, it is most likely this one's. If not, its codes are refused as unseen labels.
        allows_unseen = can_be_unseen(labels) and not has_rival
        dtype = pd.CategoricalDtype(list(labels))
        features[position] = Feature(names[position], position, labels, allows_unseen=allows_unseen, dtype=dtype)
    return features, {position: np.arange(len(features[position].labels or ())) for position in positions}


def _codes(infos: list[str], blocks: list[dict[str, str]], names: list[str]) -> dict[int, np.ndarray]:
    """The codes that the model knows in each category column, in order."""
    # A number's entry is [min:max], a category's is its codes, and an unused column's is none.
    codes = {
        position: {code for code in map(int, entry.split(":")) if code >= 0}
        for position, entry in enumerate(infos)
        if entry[0] != "[" and entry != "none"
    }
    # Those entries describe the last data set only. Trees from earlier training may split on other codes.
    numbers = set()
    for block in blocks:
        features, bitsets = _array(block, "split_feature"), _bitsets(block)
        require(((features >= 0) & (features < len(names))).all(), "a split names a feature that the model lacks")
        numbers |= set(np.delete(features, list(bitsets)).tolist())
        for row, bitset in bitsets.items():
            left = np.flatnonzero(in_bitset(bitset, 32 * len(bitset)))
            codes.setdefault(int(features[row]), set()).update(left.tolist())
    if both := sorted(numbers & codes.keys()):
        raise ForestQLError(
            f"This LightGBM model reads {names[both[0]]!r} both as a number and as a category. Give every round of "
            "training the same categorical_feature."
        )
    return {position: np.array(sorted(own), np.int64) for position, own in codes.items()}


def _could_label_a_number(labels: tuple[Any, ...], infos: list[str]) -> bool:
    """Whether a column that the trees read as a number has exactly the range of these labels' codes.

    Only numeric labels that differ from their codes matter. Text in a column of numbers is refused when it is read.
    """
    differ = all(isinstance(label, Real) for label in labels) and labels != tuple(range(len(labels)))
    return differ and f"[0:{len(labels) - 1}]" in infos


def _bitsets(block: dict[str, str]) -> dict[int, np.ndarray]:
    """For each split on a category, the codes that go left, as 32-bit words."""
    rows = np.flatnonzero(_array(block, "decision_type") & ON_CATEGORY)
    if not len(rows):
        return {}
    words, starts = _array(block, "cat_threshold"), _array(block, "cat_boundaries")
    sets = _array(block, "threshold", float)[rows].astype(int)
    require(((sets >= 0) & (sets < len(starts) - 1)).all(), "a split names a set of labels that does not exist")
    return {row: words[starts[each] : starts[each + 1]] for row, each in zip(rows.tolist(), sets, strict=True)}


def _read_tree(block: dict[str, str], codes: dict[int, np.ndarray]) -> dict[str, Any]:
    """A tree for join_trees. The splits come first, so LightGBM's leaf k is node k + the number of splits."""
    decision, feature = _array(block, "decision_type"), _array(block, "split_feature")
    cut, leaf_value = _array(block, "threshold", float), _array(block, "leaf_value", float)
    n_splits, missing_kind = len(cut), decision >> 2
    require(len(leaf_value) == n_splits + 1, "a tree's arrays differ in length")
    on_category, default_right = (decision & ON_CATEGORY) != 0, (decision & DEFAULT_LEFT) == 0
    boundary = np.select([cut >= ENDLESS, np.abs(cut) > ZERO, cut < 0], [np.inf, cut, np.nextafter(-ZERO, -1)], ZERO)
    zero_right = boundary < 0
    right_labels = {}
    for row, bitset in _bitsets(block).items():
        own = codes[feature[row]]
        right_labels[row] = ~in_bitset(bitset, own.max(initial=0) + 1)[own]

    def for_splits(values: np.ndarray, at_leaves: float = 0) -> np.ndarray:
        return np.concatenate([values, np.full(n_splits + 1, at_leaves)])

    def children(name: str) -> np.ndarray:
        child = _array(block, name)
        return for_splits(np.where(child < 0, n_splits + ~child, child), LEAF)

    counts = np.concatenate([_array(block, "internal_count"), _array(block, "leaf_count")])
    counts = counts if len(counts) else np.zeros(1)
    slack = np.maximum(4 * np.spacing(np.abs(cut)), ZERO)  # Its cuts lie just above the midpoint.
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
