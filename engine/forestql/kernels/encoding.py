"""Values encoded for kernels to compare, each as one unsigned 64-bit integer.

Encoded numbers sort as the numbers do. No number maps below 2**52 - 1, so small integers serve as codes for whatever
is not an ordinary number: a missing value, a special value (a number's placeholder or an unseen label), or a label.
"""

from typing import NamedTuple

import numpy as np

from forestql.kernels.compiler import index, inlined, kernel

MISSING, SPECIAL, FIRST_LABEL = 0, 1, 2
CODES = np.uint64(1 << 32)  # Every code is below this, and every number above.
NEVER = np.uint64(2**64 - 1)  # A bound that no encoded value exceeds.
SIGN = np.uint64(1 << 63)


class Coding(NamedTuple):
    """How each feature's values are encoded."""

    n_labels: np.ndarray  # -1 for a number. A category's value is its label's code, or n_labels if unseen.
    placeholder_low: np.ndarray  # NaN where there is none.
    placeholder_high: np.ndarray


@inlined
def encode_number(number: float) -> np.uint64:
    bits = np.float64(number + 0.0).view(np.uint64)  # Adding 0.0 turns -0.0 into 0.0.
    return bits ^ (index(np.int64(bits) >> 63) | SIGN)


@inlined
def encode_value(value: float, n_labels: int, placeholder_low: float, placeholder_high: float) -> np.uint64:
    if np.isnan(value):
        return index(MISSING)
    if n_labels >= 0:
        return index(FIRST_LABEL + value) if value < n_labels else index(SPECIAL)
    return index(SPECIAL) if (placeholder_low <= value) & (value <= placeholder_high) else encode_number(value)


@kernel
def encode_numbers(numbers: np.ndarray) -> np.ndarray:
    encoded = np.empty(len(numbers), np.uint64)
    for row, number in enumerate(numbers):
        encoded[row] = encode_number(number)
    return encoded


@kernel
def encode_values(values: np.ndarray, coding: Coding) -> tuple[np.ndarray, bool]:
    """Encode features by rows as rows by features, and say whether any value became a code.

    Each row has one spare column at its end, for leaves to read.
    """
    n_features, n_rows = values.shape
    encoded = np.empty((n_rows, n_features + 1), np.uint64)
    coded = False
    for start in range(0, n_rows, 64):  # Few enough rows for the transposition to stay in cache.
        stop = min(start + 64, n_rows)
        for row in range(start, stop):
            encoded[row, n_features] = CODES
        for feature in range(index(n_features)):
            n_labels = coding.n_labels[feature]
            low, high = coding.placeholder_low[feature], coding.placeholder_high[feature]
            for row in range(index(start), index(stop)):
                bits = encode_value(values[feature, row], n_labels, low, high)
                encoded[row, feature] = bits
                coded |= bool(bits < CODES)
    return encoded, coded
