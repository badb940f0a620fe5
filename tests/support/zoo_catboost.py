"""Small CatBoost models, in the shape of zoo.RECIPES. Those with categories must be added with rows=."""

import catboost
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from zoo_rows import LABELS, NUMBERS, numeric, raw

REGRESSOR = catboost.CatBoostRegressor


def cat(kind=catboost.CatBoostClassifier, **options):
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return kind(**{"iterations": 9, "depth": 4, "max_ctr_complexity": 1} | quiet | options)


def labelled(rows):
    """CatBoost takes no missing labels."""
    return rows.fillna({"carrier": "none"})


def with_steps(numbers, labels, model):
    steps = make_column_transformer((numbers, NUMBERS), (labels, LABELS[:1]), verbose_feature_names_out=False)
    return make_pipeline(steps.set_params(remainder="passthrough").set_output(transform="pandas"), model)


RECIPES = {
    "catboost": (lambda: cat(border_count=6), numeric, "two"),
    "catboost statistics": (lambda: cat(cat_features=LABELS), labelled, "words"),
    "catboost one hot": (
        lambda: cat(
            REGRESSOR, cat_features=LABELS, one_hot_max_size=9, nan_mode="Max", border_count=6, loss_function="Poisson"
        ),
        labelled,
        "positive",
    ),
    "catboost depthwise": (lambda: cat(cat_features=LABELS, grow_policy="Depthwise"), labelled, "two"),
    "catboost lossguide": (lambda: cat(grow_policy="Lossguide", max_leaves=7), numeric, "three"),
    "catboost two targets": (
        lambda: cat(REGRESSOR, cat_features=LABELS, loss_function="MultiRMSE", one_hot_max_size=9),
        labelled,
        "pair",
    ),
    "catboost pipeline": (
        lambda: with_steps(
            StandardScaler(), SimpleImputer(strategy="constant", fill_value="none"), cat(cat_features=LABELS)
        ),
        raw,
        "two",
    ),
    "catboost after an encoder": (
        lambda: with_steps("passthrough", OneHotEncoder(handle_unknown="ignore", sparse_output=False), cat()),
        raw,
        "two",
    ),
}
