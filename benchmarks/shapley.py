"""Exact SHAP beside shap, shapiq, woodelf and XGBoost. A part is a kind of work and a model, such as values_deep.

The peers need Python 3.12: pip install shap shapiq woodelf-explainer xgboost. Building an explainer, adding a model
and compiling are not timed. Slow work is timed on a part, as PLANS says, and scaled up.
"""

import copy
import pickle
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import pandas as pd
import shap
import shapiq
import woodelf
import xgboost

import forestql
from harness import CACHE, compare, news, news_forest, news_rows, run, seconds

FEW, MANY, BACKGROUND = 100, 100_000, 1_000
Work = Callable[[pd.DataFrame], object]


class Plan(NamedTuple):
    """What is timed in place of 100 trees and MANY rows."""

    floor: float
    woodelf_trees: int  # 0 leaves it out, where one tree takes it 20 seconds for FEW rows or fewer.
    woodelf_rows: int = MANY
    our_rows: int = MANY
    our_trees: int = 100  # For MANY rows only.
    peer_trees: int = 100


PLANS = {
    "values_xgboost6": Plan(3, 100),
    "values_xgboost10": Plan(3, 8),
    "values_shallow": Plan(3, 12),
    "values_deep": Plan(10, 1, 2_000, our_rows=2_000),
    "values_unpruned": Plan(10, 1, 1_000, our_rows=1_000),
    "background_xgboost6": Plan(2, 100),
    "background_xgboost10": Plan(2, 6),
    "background_shallow": Plan(2, 12),
    "background_deep": Plan(2, 0, our_rows=8_192, our_trees=4, peer_trees=4),
    "pairs_xgboost6": Plan(2, 20),
    "pairs_xgboost10": Plan(2, 3, 20_000, our_rows=20_000),
    "pairs_shallow": Plan(2, 5),
    "pairs_deep": Plan(2, 0, our_rows=500, peer_trees=2),
}


@cache
def fitted(name: str) -> Any:
    if not name.startswith("xgboost"):
        return news_forest(name)
    path = CACHE / f"{name}-{xgboost.__version__}.pickle"
    if not path.exists():
        CACHE.mkdir(mode=0o700, exist_ok=True)
        model = xgboost.XGBClassifier(n_estimators=100, max_depth=int(name.removeprefix("xgboost")))
        path.write_bytes(pickle.dumps(model.fit(*news())))
    return pickle.loads(path.read_bytes())


def first_trees(model: Any, count: int) -> Any:
    if count == model.n_estimators:
        return model
    part = copy.copy(model)
    part.estimators_, part.n_estimators = model.estimators_[:count], count
    return part


def n_nodes(model: Any, n_trees: int = 100) -> int:
    if isinstance(model, xgboost.XGBModel):
        return sum(tree.count("\n") for tree in model.get_booster().get_dump()[:n_trees])
    return sum(tree.tree_.node_count for tree in model.estimators_[:n_trees])


def background() -> pd.DataFrame:
    return news()[0].sample(BACKGROUND, random_state=1)


def by_shap(model: Any, kind: str) -> Work:
    masker = shap.maskers.Independent(background(), max_samples=BACKGROUND) if kind == "background" else None
    explainer = shap.TreeExplainer(model, masker)
    return (
        explainer.shap_interaction_values if kind == "pairs" else partial(explainer.shap_values, check_additivity=False)
    )


def by_shapiq(model: Any, kind: str) -> Work:
    options = {
        "values": {},
        "background": {"mode": "interventional", "reference_dataset": background().to_numpy()},
        "pairs": {"index": "SII", "max_order": 2},
    }
    explainer = shapiq.TreeExplainer(model, backend="shapiq", **options[kind])
    return lambda rows: explainer.explain_X(rows.to_numpy())


def by_woodelf(model: Any, kind: str) -> Callable[..., object]:
    explainer = woodelf.WoodelfExplainer(model, background() if kind == "background" else None)
    method = explainer.shap_interaction_values if kind == "pairs" else explainer.shap_values
    return partial(method, as_df=True, exclude_zero_contribution_features=True, verbose=False)


def by_xgboost(model: Any, kind: str) -> Work:
    option = "pred_interactions" if kind == "pairs" else "pred_contribs"
    return lambda rows: model.get_booster().predict(xgboost.DMatrix(rows), **{option: True})


def by_forestql(model: Any, kind: str) -> Work:
    forest = forestql.connect().add(model, name="news")
    if kind == "pairs":
        return forest.shap_interactions
    return partial(forest.explain, method="shap", background=background() if kind == "background" else None)


def timed(work: Work, n_rows: int) -> float:
    """One try of long work, and the best of several of short work."""
    call = partial(work, news_rows(n_rows))
    first = seconds(call, 1)
    return first if first > 0.5 else min(first, seconds(call, 10 if first < 0.05 else 2))


def row_by_row(work: Work) -> tuple[float, float]:
    """The times for FEW and MANY rows of a peer whose time is in proportion to them."""
    work(news_rows(1))
    n_rows = min(2_000, max(1, round(0.5 / timed(work, 2))) * 2)
    each = timed(work, n_rows) / n_rows
    return timed(work, FEW) if n_rows > FEW else each * FEW, each * MANY


def woodelf_times(model: Any, kind: str, plan: Plan) -> tuple[float, float]:
    """It has costs that grow with neither rows nor trees, so it is scaled along lines through two points."""
    work = by_woodelf(model, kind)
    work(news_rows(1), tree_limit=1)  # It reads the model in its first call.

    def for_all_trees(n_rows: int) -> float:
        some = timed(partial(work, tree_limit=plan.woodelf_trees), n_rows)
        if plan.woodelf_trees in (1, 100):
            return some * n_nodes(model) / n_nodes(model, plan.woodelf_trees)
        one, first = timed(partial(work, tree_limit=1), n_rows), n_nodes(model, 1)
        return one + (some - one) * (n_nodes(model) - first) / (n_nodes(model, plan.woodelf_trees) - first)

    few, more = for_all_trees(FEW), for_all_trees(plan.woodelf_rows)
    return few, few + (more - few) * (MANY - FEW) / (plan.woodelf_rows - FEW)


def our_times(model: Any, kind: str, plan: Plan) -> tuple[float, float]:
    whole = by_forestql(model, kind)
    part = whole if plan.our_trees == 100 else by_forestql(first_trees(model, plan.our_trees), kind)
    part(news_rows(1))
    scale = MANY / plan.our_rows * n_nodes(model) / n_nodes(model, plan.our_trees)
    return timed(whole, FEW), timed(part, plan.our_rows) * scale


def measure(part: str) -> None:
    (kind, name), plan = part.split("_"), PLANS[part]
    model, peers = fitted(name), {"shap": by_shap, "shapiq": by_shapiq}
    if name.startswith("xgboost") and kind != "background":
        peers["XGBoost"] = by_xgboost
    scale = n_nodes(model) / n_nodes(model, plan.peer_trees)
    times = {
        peer: [each * scale for each in row_by_row(make(first_trees(model, plan.peer_trees), kind))]
        for peer, make in peers.items()
    }
    if plan.woodelf_trees:
        times["woodelf"] = list(woodelf_times(model, kind, plan))
    for index, (n_rows, ours) in enumerate(zip((FEW, MANY), our_times(model, kind, plan), strict=True)):
        (best, fastest), *others = sorted((each[index], peer) for peer, each in times.items())
        rest = ", ".join(f"{peer} {time:.3g} s" for time, peer in others)
        compare(f"{kind}, {name}, {n_rows:,} rows", f"{fastest} ({rest})", best, ours, plan.floor)


def named(part: str) -> Callable[[], None]:
    def benchmark() -> None:
        measure(part)

    benchmark.__name__ = part
    return benchmark


if __name__ == "__main__":
    run(*map(named, PLANS))
