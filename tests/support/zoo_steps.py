"""Small Pipelines whose steps forestql must probe, in the shape of zoo.RECIPES."""

import category_encoders
import lightgbm
import numpy as np
import pandas as pd
import sklearn
import xgboost
from feature_engine import discretisation, encoding, imputation, outliers
from sklearn import ensemble
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, KBinsDiscretizer, OneHotEncoder, StandardScaler

HAS_SAMPLERS = int(sklearn.__version__.split(".")[1]) < 10  # imbalanced-learn cannot be imported with 1.10.


class Tidy(TransformerMixin, BaseEstimator):
    """A user's own step, which records nothing of its input."""

    def fit(self, rows, target=None):
        self.shares_ = rows.carrier.value_counts(normalize=True).to_dict()
        return self

    def transform(self, rows):
        return rows.assign(
            carrier=rows.carrier.map(self.shares_).astype(float).fillna(0),
            distance=np.sqrt(rows.distance),
            refund=rows.refund.replace(0, np.nan),
        )


class HalfScaler(StandardScaler):
    def transform(self, rows):
        return super().transform(rows) / -2


def counted_down(rows):
    return 10 - rows.astype("int64")


def filled_and_narrowed(rows):
    return rows.fillna(-3).astype("float32")


def all_columns(rows):
    return rows


def numbers(rows):
    return rows.drop(columns=["carrier", "gate"])


def on(*pairs, **options):
    return make_column_transformer(*pairs, remainder="passthrough", **options)


def function(func, **arguments):
    return FunctionTransformer(func, kw_args=arguments)


def forest(kind=ensemble.RandomForestClassifier):
    return kind(n_estimators=4, max_depth=5, random_state=0)


def xgb():
    return xgboost.XGBClassifier(n_estimators=5, max_depth=4, n_jobs=1)


def lgbm():
    return lightgbm.LGBMRegressor(n_estimators=5, num_leaves=10, min_child_samples=5, n_jobs=1, verbose=-1)


def with_sampler(*steps):
    """imbalanced-learn's Pipeline, with a sampler between these steps and a forest."""
    from imblearn import pipeline, under_sampling

    return pipeline.make_pipeline(*steps, under_sampling.RandomUnderSampler(random_state=0), forest())


RECIPES = {
    "pipeline of functions": (
        lambda: make_pipeline(
            on(
                (make_pipeline(function(np.log1p), StandardScaler()), ["distance"]),
                (function(counted_down), ["stops"]),
                (function(filled_and_narrowed), ["load"]),
                (function(np.clip, a_min=-20, a_max=35), ["refund"]),
            ),
            forest(),
        ),
        numbers,
        "two",
    ),
    "pipeline of bins": (
        lambda: make_pipeline(
            on(
                (KBinsDiscretizer(5, encode="onehot-dense", strategy="uniform"), ["stops"]),
                (KBinsDiscretizer(8, encode="ordinal", strategy="uniform"), ["distance"]),
                (make_pipeline(SimpleImputer(), KBinsDiscretizer(4, strategy="uniform")), ["load"]),
                (Binarizer(threshold=2.5), ["refund"]),
            ),
            forest(ensemble.GradientBoostingRegressor),
        ),
        numbers,
        "number",
    ),
    "pipeline of logs for sparse xgboost": (
        lambda: make_pipeline(
            on(
                (function(np.log1p), ["distance", "stops"]),
                (OneHotEncoder(handle_unknown="ignore"), ["carrier", "gate"]),
                sparse_threshold=1,
            ),
            xgb(),
        ),
        all_columns,
        "two",
    ),
    "pipeline of category_encoders": (
        lambda: make_pipeline(
            category_encoders.WOEEncoder(cols=["carrier"]), category_encoders.BinaryEncoder(cols=["gate"]), xgb()
        ),
        all_columns,
        "two",
    ),
    "pipeline of feature-engine": (
        lambda: make_pipeline(
            imputation.CategoricalImputer(variables=["carrier"]),
            imputation.MeanMedianImputer(variables=["load"]),
            outliers.Winsorizer(variables=["refund"], tail="both"),
            encoding.RareLabelEncoder(tol=0.05, n_categories=2, variables=["carrier"]),
            discretisation.EqualFrequencyDiscretiser(q=4, variables=["distance"], return_object=True),
            encoding.MeanEncoder(variables=["carrier", "distance"]),
            lgbm(),
        ),
        all_columns,
        "number",
    ),
    "pipeline of own classes": (lambda: make_pipeline(Tidy(), HalfScaler(), forest()), all_columns, "words"),
}
if HAS_SAMPLERS:
    RECIPES["pipeline with a sampler"] = (
        lambda: with_sampler(on((function(pd.DataFrame.clip, upper=1500), ["distance"]))),
        numbers,
        "two",
    )
