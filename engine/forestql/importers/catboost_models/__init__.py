"""CatBoost's models, read from their JSON form."""

import json
from dataclasses import replace
from typing import Any

import catboost
import numpy as np

from forestql.errors import ForestQLError, listed
from forestql.importers.catboost_models import json_form
from forestql.importers.catboost_models.categories import Categories, column_names
from forestql.importers.catboost_models.splits import features_and_splits
from forestql.importers.catboost_models.trees import read_nodes
from forestql.importers.hints import Hints
from forestql.importers.library_inputs import as_fitted
from forestql.model.ensemble import Ensemble, Output, class_outputs, target_names, with_intercepts

BINARY = {"Logloss", "CrossEntropy", "Focal"}
MULTICLASS = {"MultiClass", "MultiClassOneVsAll"}
MULTILABEL = {"MultiLogloss", "MultiCrossEntropy"}
PLAIN = ["RMSE", "MAE", "MAPE", "Quantile", "Expectile", "Huber", "Lq", "LogCosh"]
PLAIN += ["MultiRMSE", "MultiRMSEWithMissingValues", "MultiQuantile"]
# A loss -> our link and scale. Under any other, such as a ranker's, CatBoost predicts the raw score.
LOSSES = {
    **dict.fromkeys(PLAIN, ("identity", "target")),
    **dict.fromkeys(["Poisson", "Tweedie"], ("exp", "log")),
    **dict.fromkeys([*BINARY, *MULTILABEL, "MultiClassOneVsAll"], ("logistic", "log_odds")),
    "MultiClass": ("softmax", "raw"),
}
PREDICTION_TYPES = {"exp": "Exponent", "logistic": "Probability", "softmax": "Probability"}


def load(model: Any, given: Any, hints: Hints) -> Ensemble:
    _require_plain_columns(model)
    scale_factor, bias = model.get_scale_and_bias()
    categories = Categories(model, hints)
    stored = json_form.export(model, categories.pool)
    features, splits = features_and_splits(stored, categories)
    nodes = read_nodes(stored, splits)
    nodes.value *= scale_factor
    width = nodes.value.shape[1]
    loss = _loss(model, width)
    link, scale = LOSSES.get(loss, ("identity", "raw"))
    outputs, predicted_columns = _outputs(model, loss, width)
    names = column_names(model)

    def predict(rows: Any) -> np.ndarray:
        if hasattr(model, "predict_proba"):
            found = given.predict_proba(rows)
        elif link == "identity" or isinstance(model, catboost.CatBoostRegressor):
            found = given.predict(rows)
        else:  # The base class predicts the raw score unless it is told otherwise.
            found = given.predict(rows, prediction_type=PREDICTION_TYPES[link])
        return found.reshape(len(found), -1)[:, predicted_columns]

    return Ensemble(
        library="catboost",
        library_version=catboost.__version__,
        estimator=type(model).__name__,
        scale=scale,
        link=link,
        features=features,
        n_inputs=len(features),
        named=names is not None,
        outputs=with_intercepts(outputs, np.broadcast_to(bias, width)),
        nodes=nodes,
        native=lambda frame: as_fitted(frame, features, names or range(len(features))),
        predict=predict,
        is_boosted=True,
    )


def _require_plain_columns(model: Any) -> None:
    unsupported = {"text": model.get_text_feature_indices(), "embedding": model.get_embedding_feature_indices()}
    for kind, positions in unsupported.items():
        if positions:
            raise ForestQLError(
                f"This CatBoost model has the {kind} features {listed(model.feature_names_[i] for i in positions)}, "
                f"which forestql cannot follow. Fit it without {kind}_features, on columns that you make from them."
            )


def _loss(model: Any, width: int) -> str:
    """The name of the loss, or of the one whose link a classifier's custom loss is predicted with."""
    info = model.get_metadata()
    settings = json.loads(info.get("params", "{}"))
    # A sum of models has its loss, but no settings.
    loss = (settings.get("loss_function") or json.loads(info.get("loss_function", "{}"))).get("type", "")
    if loss == "RMSEWithUncertainty":
        raise ForestQLError(
            "With RMSEWithUncertainty, CatBoost predicts a mean and a variance on different scales, and a model in "
            "forestql has one scale. Fit it with RMSE, or with MultiQuantile for a range."
        )
    if loss not in LOSSES and hasattr(model, "predict_proba"):
        return "Logloss" if width == 1 else "MultiClass"
    return loss


def _outputs(model: Any, loss: str, width: int) -> tuple[list[Output], list[int]]:
    """The outputs, and the column of CatBoost's predictions that each is."""
    classes, columns = np.asarray(model.classes_).tolist(), list(range(width))
    if loss in BINARY:
        (output,) = class_outputs(classes or [0, 1])
        if cutoff := model.get_metadata().get("binclass_probability_threshold", None):
            output = replace(output, cutoff=float(cutoff), cutoff_is_inclusive=False)
        return [output], [1]
    if loss in MULTICLASS:
        if len(classes) > width:  # A class that was declared but had no rows has no score.
            columns = [int(each) for each in json.loads(model.get_metadata()["class_params"])["class_to_label"]]
        return [Output("target", classes[column] if classes else column) for column in columns], columns
    if loss in MULTILABEL:
        return [Output(target, 1, other_label=0) for target in target_names(width)], columns
    return [Output(target) for target in target_names(width)], columns
