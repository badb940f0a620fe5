"""Features that count time. Their results hold the model's count, and its date as text."""

import numpy as np
import pandas as pd

DATE = r"\d{4}-\d\d-\d\d"
MILLISECONDS_PER_DAY = 86_400_000


def milliseconds_per_count(counts: pd.Series, texts: pd.Series) -> float | None:
    """What turns the counts into the milliseconds since 1970 that Vega plots. None if they are not times."""
    known = (counts.notna() & texts.notna()).to_numpy()
    if not known.any():
        return None
    farthest = counts[known].abs().argmax()
    count, text = counts[known].iloc[farthest], texts[known].iloc[[farthest]].astype(str)
    if not text.str.match(DATE).all():
        return None
    moment = milliseconds(text)[0]
    return 1000.0 ** round(np.log10(moment / count) / 3) if moment * count > 0 else 1.0


def milliseconds(times: pd.Series) -> np.ndarray:
    """Since 1970 in UTC, from dates, timestamps or their text."""
    moments = pd.to_datetime(times, utc=True, format="ISO8601", errors="coerce").dt.as_unit("ms")
    return np.where(moments.isna(), np.nan, moments.to_numpy("datetime64[ms]").astype(float))


def has_labels(result: pd.DataFrame) -> bool:
    """A label has text and no number, where a time has both."""
    return bool((result["value_text"].notna() & result["value"].isna()).any())
