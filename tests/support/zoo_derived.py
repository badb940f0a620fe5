"""Generated loans, and a Pipeline that derives a ratio, a date part and a label from their columns."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

DERIVED = {"load": "debt / income", "month": "month(day)", "route": "home || '-' || work"}


def loans(n=300, seed=0):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "age": random.integers(18, 80, n),
            "debt": np.where(random.random(n) < 0.1, np.nan, random.gamma(2, 9_000, n).round(2)),
            "income": random.integers(15_000, 120_000, n),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(365, size=n), "D"),
            "home": random.choice(["north", "south"], n),
            "work": random.choice(["north", "south"], n),
        }
    )
    risk = (rows.debt / rows.income).fillna(0.3) + 0.1 * (rows.day.dt.month > 9) + 0.1 * (rows.home != rows.work)
    return rows, (risk - rows.age / 500 > 0.3).astype(int)


def with_load(rows):
    return pd.DataFrame({"debt": rows.debt, "load": rows.debt / rows.income})


def to_month(rows):
    return pd.DataFrame({"month": rows.day.dt.month})


def to_route(rows):
    return pd.DataFrame({"route": rows.home + "-" + rows.work})


def pipeline(takes_infinity=True):
    """The imputer refuses the load of a loan with no income, unless a step before it clips that."""
    clip = FunctionTransformer(np.clip, kw_args={"a_min": None, "a_max": 1e6}) if takes_infinity else "passthrough"
    amounts = make_pipeline(FunctionTransformer(with_load), clip, SimpleImputer(), StandardScaler())
    steps = make_column_transformer(
        (amounts, ["debt", "income"]),
        (FunctionTransformer(to_month), ["day"]),
        (make_pipeline(FunctionTransformer(to_route), OneHotEncoder(handle_unknown="ignore")), ["home", "work"]),
        remainder="passthrough",
    )
    return make_pipeline(steps, RandomForestClassifier(5, max_depth=4, random_state=0))
