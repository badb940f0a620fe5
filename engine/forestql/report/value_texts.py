"""The values of features in words, for the steps of many waterfalls at once."""

from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forestql.charts.contribution_charts import VALUE_LENGTH
from forestql.charts.notations import are_calendar_codes
from forestql.charts.words import MAX_DIGITS, MISSING, label_name, shortened
from forestql.report.vocabulary import Vocabulary, with_minus_signs
from forestql.rows.values import date_texts

WITHHELD = "(not shown)"
WRITE = "select coalesce(title, fql_private.in_unit(number, unit, pattern, digits)) from fql_values"


def value_texts(
    words: Vocabulary, values: Mapping[str, pa.Array], rows: pa.Table, withheld: Collection[str]
) -> dict[str, pa.DictionaryArray]:
    """The texts of some values of some features. All of the `rows` decide how a feature's numbers are written."""
    coded = {name: own.dictionary_encode(null_encoding="encode") for name, own in values.items()}
    texts, numbers = {}, {}
    for column in (each for each in words.context.model.columns if each.name in values):
        name, distinct = column.name, coded[column.name].dictionary
        if name in withheld:
            texts[name] = pa.repeat(WITHHELD, len(distinct))
        elif column.labels is not None:
            labels = (label_name(words.label(name, label)) for label in distinct.to_pylist())
            texts[name] = pa.array(shortened(labels, VALUE_LENGTH))
        elif (dates := date_texts(column, distinct.to_numpy(zero_copy_only=False))) is not None:
            texts[name] = dates.cast(pa.string())
        else:
            numbers[name] = _to_be_written(words, name, distinct.cast(pa.float64()), rows[name].to_numpy())
    if numbers:
        with words.context.session.exposing(fql_values=pa.concat_tables(numbers.values())):
            written = with_minus_signs(words.context.session.arrow(WRITE)[0])
        for name, own in numbers.items():
            texts[name], written = written[: len(own)], written[len(own) :]
    return {name: texts[name].fill_null(MISSING).dictionary_encode().take(own.indices) for name, own in coded.items()}


def _to_be_written(words: Vocabulary, feature: str, numbers: pa.Array, known: np.ndarray) -> pa.Table:
    """Numbers that differ little for their size, such as latitudes, get more digits."""
    known = known[np.isfinite(known)].astype(float)
    spread = np.ptp(known) if len(known) else 0
    digits = 3 + max(0, round(np.log10(np.abs(known).max() / spread))) if spread else 6
    unit, pattern = words.note(feature, "unit"), words.note(feature, "pattern")
    if not (unit or pattern) and are_calendar_codes(known):
        pattern = "{:.0f}"
    titles = pa.nulls(len(numbers), pa.string())
    if own := words.labels.get(feature):
        titles = pa.array(own.values()).take(pc.index_in(numbers.cast(pa.string()), pa.array(own.keys())))
    constants = {"digits": min(digits, MAX_DIGITS), "unit": unit, "pattern": pattern}
    types = {"digits": pa.int32(), "unit": pa.string(), "pattern": pa.string()}
    repeated = {name: pa.repeat(pa.scalar(value, types[name]), len(numbers)) for name, value in constants.items()}
    return pa.table({"number": numbers, "title": titles, **repeated})
