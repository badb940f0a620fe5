"""What all benchmarks share: the data, the forests, the clock and the table that they print."""

import pickle
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pandas as pd
import sklearn
from sklearn.ensemble import RandomForestClassifier

DATA = Path(__file__).parents[2] / "shared" / "data"
CACHE = Path(tempfile.gettempdir()) / f"forestql-benchmarks-{sklearn.__version__}"
FORESTS = {"shallow": {"max_depth": 8}, "deep": {"min_samples_leaf": 5}, "unpruned": {}}


@cache
def news() -> tuple[pd.DataFrame, pd.Series]:
    """Online News Popularity: 39,000 articles, 58 features, and whether each was shared 1,400 times."""
    rows = pd.read_csv(DATA / "online_news_first39000.csv.gz").drop(columns="timedelta")
    return rows.drop(columns="shares"), rows.shares >= 1400


def news_rows(count: int) -> pd.DataFrame:
    return news()[0].sample(count, replace=count > len(news()[0]), random_state=0).reset_index(drop=True)


def fit_news(name: str) -> RandomForestClassifier:
    return RandomForestClassifier(100, n_jobs=-1, random_state=0, **FORESTS[name]).fit(*news())


@cache
def news_forest(name: str) -> RandomForestClassifier:
    """Fitted once on each machine."""
    path = CACHE / f"{name}.pickle"
    if not path.exists():
        CACHE.mkdir(mode=0o700, exist_ok=True)
        path.write_bytes(pickle.dumps(fit_news(name)))
    return pickle.loads(path.read_bytes())


def seconds(work: Callable[[], object], tries: int = 3) -> float:
    """The best of some tries. Work that takes over five seconds is timed once."""
    times: list[float] = []
    while len(times) < tries and min(times, default=0) < 5:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def unplanned(work: Callable[[], object]) -> object:
    """Run it as a first call. A model remembers its plans for flips, which would flatter every try but the first."""
    from forestql.explanations import flip_plans

    flip_plans._kept.clear()
    return work()


def compare(work: str, peer: str, theirs: float, ours: float, floor: float | None = None) -> None:
    """Print one line of a Markdown table."""
    target = "" if floor is None else f"{floor:.3g}x" + (", missed" if theirs / ours < floor else "")
    ratio = f"{theirs / ours:.1f}x" if theirs > ours else f"{theirs / ours:.2f}x"
    print(f"| {work} | {peer} | {theirs:.3g} s | {ours:.3g} s | {ratio} | {target} |", flush=True)


def run(*benchmarks: Callable[[], None]) -> None:
    """All of them, or those named on the command line."""
    print("| work | peer | peer's time | forestql | ratio | target |\n|---|---|---|---|---|---|")
    for benchmark in benchmarks:
        if benchmark.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            benchmark()
