"""The advice for a Pipeline that cannot be folded: explain its estimator, on the transformed columns."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline

from forestql.model.ensemble import Ensemble, input_names
from forestql.names import folded

Known = tuple[Any, list[str]] | None  # A step whose outputs have been seen, and their names.
ADVICE = """\
You can still explain the estimator on the transformed columns. With `pipeline` as the fitted Pipeline itself:

    steps = [step for _, step in pipeline.steps[:-1] if hasattr(step, "transform")]
    transformed = rows
    for step in steps:
        transformed = step.transform(transformed)
    forest = db.add(pipeline[-1]{names})
    forest.explain(transformed)

This gives that Pipeline's predictions, without the calibration or target transform of any wrapper around it. \
Contributions, thresholds and rules are in the transformed columns and their units, not in yours. Dependence, \
permutation importance and flips change one transformed column and hold the others still, so they do not say what \
the Pipeline does when one of your columns changes. Leave a sparse matrix sparse: XGBoost reads what it leaves out \
as missing, not as zero."""


def advice(steps: Sequence[Any], final: Ensemble, known: Known) -> str:
    """Code that gives right numbers, under the best names that the steps have for their outputs."""
    if final.named:
        return ADVICE.format(names="")
    names = _names_out(Pipeline([(str(index), step) for index, step in enumerate(steps)]), None, known)
    if names is None or len(names) != final.n_inputs:
        names = input_names(None, final.n_inputs)
    with suppress(Exception):  # Many steps cannot name their outputs.
        if list(steps[-1].get_feature_names_out()) == names == _distinct(names):
            return ADVICE.format(names=", feature_names=steps[-1].get_feature_names_out()")
    return ADVICE.format(names=f", feature_names={_distinct(names)}")


def _names_out(step: Any, names: list[str] | None, known: Known) -> list[str] | None:
    """The names of a step's outputs, if they can be told. A step that cannot say is taken to keep those it gets."""
    if known and step is known[0]:
        return known[1]
    names = list(getattr(step, "feature_names_in_", names or ())) or None
    if isinstance(step, Pipeline):
        for _, member in step.steps:
            names = _names_out(member, names, known)
        return names
    with suppress(Exception):
        return [str(name) for name in step.get_feature_names_out(names)]
    if isinstance(step, FeatureUnion):
        members = [(name, member) for name, member in step.transformer_list if member != "drop"]
        return [f"{name}__{each}" for name, member in members for each in _names_out(member, names, known) or ()]
    if isinstance(step, ColumnTransformer):
        inputs = input_names(names, step.n_features_in_)
        return [
            each for name, member, _ in step.transformers_ for each in _member_names(step, name, member, inputs, known)
        ]
    return names


def _member_names(step: ColumnTransformer, name: str, member: Any, inputs: list[str], known: Known) -> list[str]:
    width = step.output_indices_[name].stop - step.output_indices_[name].start
    own = _names_out(member, [inputs[index] for index in step._transformer_to_input_indices[name]], known) or []
    return [f"{name}__{each}" for each in (own if len(own) == width else range(width))]


def _distinct(names: list[str]) -> list[str]:
    """Names that a table can tell apart."""
    counts = Counter(map(folded, names))
    return [name if counts[folded(name)] == 1 else f"{name}_{index}" for index, name in enumerate(names)]
