"""`predict` against tools that compile trees for scoring. Usage: python benchmarks/scoring.py"""

import os
from functools import cache

import daal4py
import lightgbm
import lleaves
import numpy as np
import treelite
import xgboost

import forestql
from harness import CACHE, FORESTS, compare, news, news_forest, news_rows, run, seconds

N_ROWS = 100_000


@cache
def model(name: str):
    if name == "XGBoost of depth 6":
        return xgboost.XGBClassifier(n_estimators=100, max_depth=6).fit(*news())
    if name == "LightGBM of 300 trees":
        return lightgbm.LGBMClassifier(n_estimators=300, verbose=-1).fit(*news())
    return news_forest(name)


def measure(name: str, peer: str, predict, floor: float | None) -> None:
    """Both sides start from the same DataFrame."""
    rows = news_rows(N_ROWS)
    with forestql.connect(progress=False) as db:
        forest = db.add(model(name))
        np.testing.assert_allclose(forest.predict(rows).prediction, model(name).predict_proba(rows)[:, 1], atol=1e-5)
        peer += f", off by up to {abs(predict(rows) - model(name).predict_proba(rows)[:, 1]).max():.1g}"
        times = seconds(lambda: predict(rows), 10), seconds(lambda: forest.predict(rows), 10)
    compare(f"`predict`, {N_ROWS:,} rows, {name}", peer, *times, floor)


def onedal() -> None:
    for name in ("XGBoost of depth 6", "LightGBM of 300 trees", "shallow", "deep"):
        if name in FORESTS:  # It takes these only through treelite, as a regression on the probability.
            measure(name, "oneDAL", daal4py.mb.convert_model(treelite.sklearn.import_model(model(name))).predict, 1.2)
        else:
            converted = daal4py.mb.convert_model(model(name))
            measure(name, "oneDAL", lambda rows: converted.predict_proba(rows)[:, 1], 1.2)


def by_lleaves() -> None:
    """It needs llvmlite 0.44, and so numba 0.61."""
    name, path = "LightGBM of 300 trees", CACHE / "lightgbm.txt"
    model(name).booster_.save_model(path)
    compiled = lleaves.Model(model_file=str(path))
    compiled.compile()
    measure(name, "lleaves", lambda rows: compiled.predict(rows, n_jobs=os.cpu_count()), 1.2)


if __name__ == "__main__":
    run(onedal, by_lleaves)
