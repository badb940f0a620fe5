"""Generated trips, and the columns of them that each kind of model takes."""

import numpy as np
import pandas as pd

NUMBERS = ["distance", "stops", "load", "refund"]
LABELS = ["carrier", "gate"]


def trips(n=400, seed=0):
    """Numbers that are wide, whole, partly missing and mostly zero; text labels, some missing; and numeric labels."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "distance": random.gamma(2, 400, n).round(1) + 1,
            "stops": random.integers(0, 6, n),
            "load": np.where(random.random(n) < 0.2, np.nan, random.normal(0, 1, n)),
            "refund": np.where(random.random(n) < 0.7, 0, random.normal(0, 30, n).round()),
            "carrier": pd.Series(
                random.choice(["AA", "EV", "O'Hare Air", "UA", "WN", "rare"], n, p=[0.196] * 5 + [0.02])
            ),
            "gate": random.choice([3, 10, 25, 40], n),
        }
    )
    rows.loc[random.random(n) < 0.08, "carrier"] = np.nan
    signal = (
        rows.distance / 600
        + 0.3 * rows.stops
        + rows.load.fillna(2)
        + (rows.refund != 0)
        + 2 * rows.carrier.isin(["EV", "WN"])
        + rows.carrier.isna()
        - 1.5 * (rows.gate == 25)
        + random.normal(0, 0.3, n)
    )
    targets = {
        "number": signal + 50,
        "positive": np.exp(signal / 3),
        "two": (signal > signal.median()).astype(int),
        "three": pd.qcut(signal, 3, labels=False),
        "words": pd.qcut(signal, 3, labels=["low", "mid", "high"]).astype(str),
        "pair": np.column_stack([signal, rows.stops * 2.0]),
        "classes": np.column_stack([signal > signal.median(), rows.stops % 3]).astype(int),
    }
    return rows, targets


def numeric(rows):
    return rows[NUMBERS]


def complete(rows):
    return rows[NUMBERS].fillna(0.5)


def with_categories(rows):
    return rows.astype(dict.fromkeys(LABELS, "category"))


def raw(rows):
    return rows
