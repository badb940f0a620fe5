"""How closely each two columns go together, from -1 or 0 to 1, whether they are numbers or categories."""

from collections import defaultdict
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from forestql.rows.values import Values

MIN_ROWS = 10  # In fewer, two unrelated columns too often agree perfectly.
MEASURES = ["spearman", "correlation_ratio", "cramers_v"]  # By how many of the two are categories.


class Associations(NamedTuple):
    """Features by features."""

    strength: np.ndarray  # NaN where a column is constant, or the two share too few rows.
    n_rows: np.ndarray
    n_categories: np.ndarray


def associations(features: list[Values]) -> Associations:
    """A missing value leaves its row out of a number's pairs. In a category it is one more label."""
    codes = [_codes(feature) for feature in features]
    is_category = np.array([feature.texts is not None for feature in features], int)
    categories = np.flatnonzero(is_category).tolist()
    strength, n_rows = np.full((len(codes), len(codes)), np.nan), np.full((len(codes), len(codes)), len(codes[0]))

    def record(these: list[int], those: list[int], found: np.ndarray | float, count: int) -> None:
        strength[np.ix_(these, those)], strength[np.ix_(those, these)] = found, np.transpose(found)
        n_rows[np.ix_(these, those)] = n_rows[np.ix_(those, these)] = count

    # Numbers with missing values in the same rows are ranked together. Mostly that is all of them.
    alike = defaultdict(list)
    for position in np.flatnonzero(is_category == 0).tolist():
        alike[np.packbits(codes[position] >= 0).tobytes()].append(position)
    with np.errstate(invalid="ignore", divide="ignore"):
        for these, those in combinations_with_replacement(alike.values(), 2):
            rows = np.flatnonzero((codes[these[0]] >= 0) & (codes[those[0]] >= 0))
            ranks = np.array([_unit_ranks(codes[position][rows]) for position in these])
            others = ranks if those is these else np.array([_unit_ranks(codes[position][rows]) for position in those])
            record(these, those, ranks @ others.T, len(rows))
            if those is these:
                for (number, own), category in product(zip(these, ranks, strict=True), categories):
                    record([number], [category], _correlation_ratio(own, codes[category][rows]), len(rows))
        for one, other in combinations_with_replacement(categories, 2):
            record([one], [other], _cramers_v(codes[one], codes[other]), len(codes[one]))
    strength[n_rows < min(MIN_ROWS, max(3, len(codes[0])))] = np.nan
    return Associations(strength.round(14).clip(-1, 1), n_rows, np.add.outer(is_category, is_category))


def _codes(feature: Values) -> np.ndarray:
    """Labels numbered densely, or numbers by their order with -1 for a missing value."""
    if feature.texts is not None:
        return pc.dictionary_encode(feature.texts.dictionary_decode(), null_encoding="encode").indices.to_numpy()
    return np.where(np.isnan(feature.numbers), -1, np.unique(feature.numbers, return_inverse=True)[1])


def _unit_ranks(codes: np.ndarray) -> np.ndarray:
    """Ranks, with ties averaged, centred and of length 1. NaN if they are all one tie."""
    counts = np.bincount(codes)
    ranks = counts.cumsum() - (counts + len(codes)) / 2
    return (ranks / np.sqrt((counts * np.square(ranks)).sum()))[codes]


def _correlation_ratio(ranks: np.ndarray, labels: np.ndarray) -> float:
    """The root of the share of the ranks' variance that labels explain, corrected for chance."""
    counts = np.bincount(labels)
    n_labels = np.count_nonzero(counts)
    if not 1 < n_labels < len(ranks):
        return np.nan
    explained = (np.square(np.bincount(labels, ranks)) / counts.clip(min=1)).sum()
    return np.sqrt(np.maximum(0, 1 - (1 - explained) * (len(ranks) - 1) / (len(ranks) - n_labels)))


def _cramers_v(one: np.ndarray, other: np.ndarray) -> float:
    """Corrected for chance. It is 1 when the column with more labels determines the other."""
    counts, other_counts, n_rows = np.bincount(one), np.bincount(other), len(one)
    fewer, more = sorted([len(counts), len(other_counts)])
    if fewer < 2 or more == n_rows:
        return np.nan
    pairs, together = np.unique(one.astype(np.int64) * len(other_counts) + other, return_counts=True)
    first, second = np.divmod(pairs, len(other_counts))
    phi_squared = (together / counts[first] * together / other_counts[second]).sum() - 1
    by_chance = (fewer - 1) * (more - 1) / (n_rows - 1)
    return np.sqrt(max(0, phi_squared - by_chance) / (fewer - 1 - by_chance))
