"""From scores, with outputs on the last axis, to predictions. fql_private.link is the same in SQL."""

from collections.abc import Callable

import numpy as np
from scipy import special

LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda score: score,
    "logistic": special.expit,
    "softmax": lambda score: special.softmax(score, axis=-1),
    "exp": np.exp,
    "softplus": lambda score: np.logaddexp(0, score),
    "square": lambda score: score * np.abs(score),
}
