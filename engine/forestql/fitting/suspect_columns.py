"""Columns that a forest should not learn from: identifiers, and those that give the target away."""

import re

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

MIN_VALUES = 10  # Fewer values than this may all differ by chance.
MAX_PLAIN_LABELS = 50  # Up to this many labels are ordinary in a small table, unless each is in only one row.
PERSONAL = r"[^@\s]+@[^@\s]+\.\w+|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"  # An email address or a UUID.
ID_WORDS = {"id", "pid", "uid", "key", "no", "nr", "number", "code", "index", "row", "rownames", "phone", "account"}
TIME_WORDS = {"t", "time", "step", "second", "minute", "hour", "day", "week", "month", "quarter", "year", "age"}

MAX_LEAK_ROWS = 10_000
LEAK_ERROR = 0.02  # A column gives the target away if it leaves only this share of the error of a constant guess.


def is_identifier(name: str, column: pd.Series) -> bool:
    """Whether a column of text or numbers names its rows, and does not measure them."""
    values = column.dropna()
    n_distinct = values.nunique()
    if n_distinct < MIN_VALUES:
        return False
    is_unique = n_distinct == len(values)
    is_mostly_unique = is_unique or n_distinct > max(MAX_PLAIN_LABELS, len(values) / 2)
    if values.dtype == object:
        return is_mostly_unique or bool(values.drop_duplicates().str.fullmatch(PERSONAL).mean() > 0.9)
    if not is_mostly_unique or (values % 1 != 0).any():
        return False
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    if ID_WORDS.intersection(words[-1:]):
        return True
    # Days and years are counted one by one too.
    is_consecutive = is_unique and len(values) == len(column) and values.max() - values.min() == len(values) - 1
    return bool(is_consecutive) and not TIME_WORDS.intersection(word.removesuffix("s") for word in words)


def gives_target_away(column: pd.Series, target: pd.Series, *, classifies: bool) -> bool:
    """Whether a tree on this column alone predicts held-out rows almost perfectly."""
    rows = np.random.default_rng(0).permutation(len(target))[:MAX_LEAK_ROWS]
    x = (pd.factorize(column)[0] if column.dtype == object else column.to_numpy())[rows, np.newaxis]
    y = (pd.factorize(target)[0] if classifies else target.to_numpy())[rows]
    if classifies:
        predicted = cross_val_predict(DecisionTreeClassifier(max_leaf_nodes=1000), x, y, cv=KFold())
        return bool(np.sum(predicted != y) < LEAK_ERROR * (len(y) - np.bincount(y).max()))
    predicted = cross_val_predict(DecisionTreeRegressor(max_leaf_nodes=1000), x, y, cv=KFold())
    return bool(np.mean((predicted - y) ** 2) < LEAK_ERROR * np.var(y))
