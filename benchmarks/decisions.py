"""Monotonicity against the time that the model took to fit, and flips against a search with `predict`."""

from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor
from xgboost import XGBRegressor

import forestql
from harness import DATA, compare, run, seconds, unplanned

SIGNS = {"housing_median_age": 1, "total_rooms": 1, "population": -1, "median_income": 1}
ACTIONABLE = ["housing_median_age", "total_rooms", "population", "median_income"]
N_ROWS, PEER_PREDICTIONS = 1_000, 1_000_000  # The peer gets as many of the rows as take about that many predictions.


@cache
def districts() -> tuple[pd.DataFrame, pd.Series]:
    """California Housing: 20,433 districts with 8 numbers each, and their median house value."""
    rows = pd.read_csv(DATA / "california_housing.csv").drop(columns="ocean_proximity").dropna()
    return rows.drop(columns="median_house_value"), rows.median_house_value


def monotonicity() -> None:
    """All features: the constrained ones are proved, and the others refuted. Both sides use every core."""
    rows, target = districts()
    signs = [SIGNS.get(feature, 0) for feature in rows]
    models = {
        **{
            f"LightGBM, {method}": LGBMRegressor(
                monotone_constraints=signs, monotone_constraints_method=method, verbose=-1
            )
            for method in ("basic", "intermediate", "advanced")
        },
        "XGBoost": XGBRegressor(monotone_constraints=tuple(signs)),
        "HistGradientBoosting": HistGradientBoostingRegressor(monotonic_cst=signs, early_stopping=False),
        "random forest": RandomForestRegressor(monotonic_cst=signs, n_jobs=-1, random_state=0),
    }
    for name, model in models.items():
        fit = seconds(lambda: model.fit(rows, target))
        forest = forestql.connect().add(model)
        verdicts = forest.monotonicity().set_index("feature").verdict
        # LightGBM's looser methods sometimes break their own constraints, and then there are rows that show it.
        assert "unknown" not in set(verdicts), verdicts
        n_proved = verdicts[list(SIGNS)].isin(["increasing", "decreasing"]).sum()
        label = f"monotonicity, {name}, {n_proved} of {len(SIGNS)} constraints proved"
        compare(f"{label}, those features", "`fit`", fit, seconds(lambda: forest.monotonicity(list(SIGNS))), 1)
        compare(f"{label}, all features", "`fit`", fit, seconds(forest.monotonicity), 1)


def search(model: Any, rows: pd.DataFrame, values: dict[str, np.ndarray]) -> np.ndarray:
    """Whether two changes can flip each row. A call of `predict` has all rows at all values of two features."""
    was, can_flip = model.predict(rows), np.zeros(len(rows), bool)
    for one, other in combinations(values, 2):
        down, across = (each.ravel() for each in np.meshgrid(values[one], values[other]))
        trials = pd.DataFrame(rows.to_numpy().repeat(len(down), axis=0), columns=rows.columns)
        trials[one], trials[other] = np.tile(down, len(rows)), np.tile(across, len(rows))
        can_flip |= (model.predict(trials).reshape(len(rows), -1) != was[:, np.newaxis]).any(axis=1)
    return can_flip


def flips() -> None:
    """The peer only predicts, at one value in each interval or at the listed ones, and is not charged for the costs."""
    everyone, target = districts()
    rows, is_dear = everyone.sample(N_ROWS, random_state=0), target > target.median()
    listed = {
        feature: np.unique(everyone[feature].quantile(np.linspace(0.05, 0.95, 10)).round(1)) for feature in ACTIONABLE
    }
    models = {
        "LightGBM": LGBMClassifier(verbose=-1),
        "random forest": RandomForestClassifier(max_depth=6, n_jobs=-1, random_state=0),
        "calibrated LightGBM": CalibratedClassifierCV(LGBMClassifier(verbose=-1), cv=2),
    }
    for name, model in models.items():
        forest = forestql.connect().add(model.fit(everyone, is_dear))
        cuts = forest.splits().groupby("feature").boundary.unique()
        intervals = {feature: np.append(cuts[feature], cuts[feature].max() + 1) for feature in ACTIONABLE}
        for label, values, allowed in ("any value", intervals, None), ("10 listed values", listed, listed):
            n_trials = sum(len(one) * len(other) for one, other in combinations(values.values(), 2))
            few = rows[: max(1, PEER_PREDICTIONS // n_trials)]
            peer = seconds(lambda: search(model, few, values), 1) * N_ROWS / len(few)
            options = {"features": ACTIONABLE, "allowed": allowed, "max_changes": 2}
            found = forest.flips(rows, **options)
            assert few.index[search(model, few[:1], values).nonzero()[0]].isin(found.row_key).all()
            proved = found.is_cheapest[found.option == 1].mean()
            work = f"two changes to {N_ROWS:,} rows, {name}, 4 features, {label}, {proved:.0%} proved"
            scaled = f", scaled from {len(few):,} of the rows" if len(few) < N_ROWS else ""
            ours = seconds(lambda: unplanned(lambda: forest.flips(rows, **options)))
            compare(work, f"`predict` at {n_trials:,} pairs of values{scaled}", peer, ours, 20)


if __name__ == "__main__":
    run(monotonicity, flips)
