"""The findings that open the report. SQL computes and words them."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forestql.charts.control_characters import printable
from forestql.charts.words import percent
from forestql.report import summary
from forestql.report.draft import Draft
from forestql.report.inputs import Rows
from forestql.report.statements import query

N_LEADING = 5  # The findings in the opening list.
N_WORDED = 12  # For each output, this many features get a sentence above their charts.
TITLE = "The features that matter most"
FROM_ROWS = (
    "They are ranked by how far they move the prediction of a typical row, here and throughout. Each sentence "
    "compares the same rows with only that feature changed."
)
FROM_TREES = "They are ranked by how much their splits improved the fit in training. Give rows to see their effects."
NOT_CAUSES = "This is what the model has learned. It does not show that a feature causes anything."


def add_from_curves(draft: Draft, rows: Rows, curves: pd.DataFrame) -> None:
    """`curves` is the partial dependence of the sample on every varied feature."""
    features = _worded_features(draft)
    own = curves[curves["feature"].isin(features)]
    labels = pa.array(own["value_text"].where(own["value"].isna()), pa.string(), from_pandas=True)
    points = pa.Table.from_pandas(own[["output", "feature", "value", "prediction"]]).append_column("label", labels)
    tallies = pa.concat_tables(_tally(feature, rows.sample.rows[feature]) for feature in features)
    with draft.context.session.exposing(fql_given_curves=points, fql_given_tallies=tallies):
        found = draft.context.session.run(
            "select output, feature, sentence "
            "from fql_private.worded_steps(?::varchar, 'fql_given_curves', 'fql_given_tallies', ?::varchar[])",
            *(draft.model, draft.words.targets),
        )

    def sql(output: str, features: list[str]) -> str:
        about: dict[str, Any] = {"model": draft.model, "output": output, "targets": draft.words.targets}
        parts = "\nunion all\n".join(query("finding", feature=feature, **about) for feature in features)
        return f"with {rows.drawn()}\n{parts.replace(', targets := null', '')};"

    note = " ".join([NOT_CAUSES, rows.note(), *summary.about_fixed(draft)])
    _add(draft, found, FROM_ROWS, note, "of all effects", sql)


def add_from_trees(draft: Draft) -> None:
    found = draft.context.session.run(
        "select output, feature, sentence from fql_private.main_splits(?::varchar, ?::varchar[], ?::varchar[])",
        *(draft.model, _worded_features(draft), draft.words.targets),
    )

    def sql(output: str, features: list[str]) -> str:
        return query("main_splits", model=draft.model, output=output, features=features)

    _add(draft, found, FROM_TREES, NOT_CAUSES, "of the gain", sql)


def add_unused(draft: Draft) -> None:
    coverage, sql = draft.coverage, query("split_stats", model=draft.model)
    for output_index, output in enumerate(coverage.outputs):
        if not coverage.used:
            text = "None of these features changes the model's predictions."
            draft.figures.add_text("findings", (output_index,), draft.words.titled(TITLE, output), text, sql)
        for index, feature in enumerate(coverage.features):
            if feature not in coverage.used:
                title = f"The model never uses {draft.words.titles[feature]}."
                text = "No tree splits on it, so its value changes no prediction."
                draft.figures.add_text("finding", (output_index, index), title, text, sql)


def _worded_features(draft: Draft) -> list[str]:
    return sorted({name for output in draft.coverage.outputs for name in draft.coverage.leading(output, N_WORDED)})


def _typeset(sentence: str) -> str:
    """With minus signs as on the charts."""
    return re.sub(r"(?<= )-(?=\W?\d)", "\N{MINUS SIGN}", printable(sentence))


def _tally(feature: str, column: pa.ChunkedArray) -> pa.Table:
    values, counts = pc.value_counts(column).flatten()
    is_label, n_values = pa.types.is_string(values.type), len(values)
    return pa.table(
        {
            "feature": pa.repeat(feature, n_values),
            "value": pa.nulls(n_values, pa.float64()) if is_label else values.cast(pa.float64()),
            "label": values if is_label else pa.nulls(n_values, pa.string()),
            "n_rows": counts,
        }
    )


def _add(
    draft: Draft,
    found: list[tuple[str, str, str]],
    reading: str,
    note: str,
    whole: str,
    sql: Callable[[str, list[str]], str],
) -> None:
    coverage, sentences = draft.coverage, {(output, feature): _typeset(text) for output, feature, text in found}
    for picked, output, feature in coverage.panels():
        if (output, feature) in sentences:
            draft.figures.add_text("finding", picked, sentences[output, feature], "", sql(output, [feature]))
    for index, output in enumerate(coverage.outputs):
        shares = coverage.sizes[output] / (coverage.sizes[output].sum() or 1)
        leading = coverage.leading(output, N_LEADING)
        points = [
            {
                "text": sentences.get((output, feature), f"{draft.words.titles[feature]} has no main cutoff."),
                "feature": coverage.features.index(feature),
                "share": round(shares[feature] / (shares.max() or 1), 3),
                "share_text": f"{percent(shares[feature])} {whole}",
            }
            for feature in leading
        ]
        is_chosen = leading != coverage.ranking(output)[: len(leading)] and coverage.asked is not None
        text = reading + " Only the features chosen for this report are listed." * is_chosen
        title = draft.words.titled(TITLE, output)
        draft.figures.add_text("findings", (index,), title, text, sql(output, leading), note, points)
