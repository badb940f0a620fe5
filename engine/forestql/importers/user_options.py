"""What the user can say about a model when adding it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from forestql.errors import ForestQLError, listed
from forestql.importers.composing import with_other_class
from forestql.model.ensemble import Ensemble


def apply(
    ensemble: Ensemble,
    feature_names: Sequence[str] | None,
    target_names: str | Sequence[str] | None,
    positive: Any,
) -> Ensemble:
    if feature_names is not None:
        ensemble = with_feature_names(ensemble, feature_names)
    if target_names is not None:
        ensemble = with_target_names(ensemble, target_names)
    return ensemble if positive is None else with_positive(ensemble, positive)


def with_feature_names(ensemble: Ensemble, names: Sequence[str]) -> Ensemble:
    """Name the model's inputs, in the order that it was fitted on."""
    names = [str(name) for name in names]
    if len(names) != ensemble.n_inputs:
        raise ForestQLError(f"feature_names has {len(names)} names, but the model takes {ensemble.n_inputs} columns.")
    if ensemble.sample is not None:
        raise ForestQLError("feature_names= does not go with derived=, whose SQL uses the model's own names.")
    moved = [
        feature.name
        for feature in ensemble.features
        if ensemble.named and feature.name in names and names[feature.input_position] != feature.name
    ]
    if moved:
        raise ForestQLError(
            f"feature_names puts {listed(moved)} elsewhere than the model has them. Leave it out, or give the "
            "names in the order that the model was fitted on."
        )
    features = [replace(feature, name=names[feature.input_position]) for feature in ensemble.features]
    return replace(ensemble, features=features, named=True)


def with_target_names(ensemble: Ensemble, names: str | Sequence[str]) -> Ensemble:
    names = [names] if isinstance(names, str) else [str(name) for name in names]
    targets = list(dict.fromkeys(output.target for output in ensemble.outputs))
    if len(names) != len(targets):
        raise ForestQLError(f"target_names has {len(names)} names, but the model has {len(targets)} targets.")
    outputs = [replace(output, target=names[targets.index(output.target)]) for output in ensemble.outputs]
    return replace(ensemble, outputs=outputs)


def with_positive(ensemble: Ensemble, positive: Any) -> Ensemble:
    """Explain a binary classifier's other class, if that is the one named."""
    if ensemble.task != "binary" or len(ensemble.outputs) > 1:
        raise ForestQLError("positive= chooses between two classes, and this is not a binary classifier.")
    (output,) = ensemble.outputs
    if positive == output.label or str(positive) == str(output.label):
        return ensemble
    if positive != output.other_label and str(positive) != str(output.other_label):
        raise ForestQLError(
            f"positive={positive!r} is not a class. The classes are {listed([output.other_label, output.label])}."
        )
    return with_other_class(ensemble)
