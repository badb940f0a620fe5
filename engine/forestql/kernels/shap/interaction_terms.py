"""The steps around the kernel of SHAP interactions: finding the pairs, and packing their values into result rows.

`effects` is rows by outputs by terms. `first` and `second` are each term's features.
"""

import numpy as np

from forestql.kernels.compiler import index, kernel


@kernel
def mark_pairs(splits: np.ndarray, path: np.ndarray, meet: np.ndarray) -> None:
    """Set `meet`, above its diagonal, for the features that share a path. `path` is scratch space."""
    for number in range(len(splits)):
        feature, own = splits[number].feature, splits[number].position
        path[own] = feature
        if not splits[number].earlier_level:
            for position in range(own):
                meet[min(feature, path[position]), max(feature, path[position])] = 1


@kernel
def subtract_pairs(effects: np.ndarray, first: np.ndarray, second: np.ndarray, n_features: int) -> None:
    """Turn SHAP values into main effects. A SHAP value holds half of each of its feature's pairs."""
    for row in range(len(effects)):
        for output in range(effects.shape[1]):
            terms = effects[row, output]
            for pair in range(index(n_features), index(len(terms) - 1)):
                half = terms[pair] / 2
                terms[index(first[pair])] -= half
                terms[index(second[pair])] -= half


@kernel
def pack_terms(
    effects: np.ndarray,
    floors: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    counts: np.ndarray,
    names: np.ndarray,
    others: np.ndarray,
) -> int:
    """Move the baselines, and the terms above their output's floor, to the front of `effects`, and count them.

    `names` and `others` get their features, and `counts` their number for each row and output.
    """
    packed, size, baseline = effects.reshape(-1), index(0), index(len(first) - 1)
    for row in range(len(effects)):
        for output in range(effects.shape[1]):
            terms, floor, start = effects[row, output], floors[output], size
            for term in range(index(len(terms))):
                value = terms[term]
                packed[size], names[size], others[size] = value, first[term], second[term]
                size += index((abs(value) > floor) | (term == baseline))
            counts[row, output] = size - start
    return size
