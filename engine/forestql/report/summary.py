"""The report's words: what it says first, and how its numbers were made."""

from forestql.charts.words import METHODS, short, shortened
from forestql.errors import listed
from forestql.report.coverage import Coverage
from forestql.report.draft import Draft
from forestql.report.inputs import Rows
from forestql.report.vocabulary import MAX_TITLE_LENGTH

SOURCES = {
    "path": "each split on a row's way down a tree is credited to the feature that it tests",
    "shap": "each feature is credited with its average effect over every order in which features could be revealed",
}


def output_names(draft: Draft) -> list[str]:
    return shortened((draft.words.outputs[output]["named"] for output in draft.coverage.outputs), MAX_TITLE_LENGTH)


def lead(draft: Draft, rows: Rows | None) -> str:
    """What the model predicts, and for one output, how much on average."""
    info, words, first = draft.coverage.info, draft.words, draft.coverage.outputs[0]
    *others, last = dict.fromkeys(short(each["target_title"], MAX_TITLE_LENGTH) for each in words.outputs.values())
    targets = f"{len(others) + 1} targets" if len(others) > 4 else f"{', '.join(others)} and {last}" if others else last
    if info["task"] == "regression" and words.scale.endswith("target"):
        aim = "a target that has no name" if targets == "target" else targets
    elif info["n_outputs"] > 1:
        aim = f"{'the chance of' if words.is_probability else 'a score for'} each class"
        aim += "" if targets == "target" else f" of {targets}"
    else:
        aim = words.outcome(first)
    if rows is None or info["n_outputs"] > 1:
        return f"This model predicts {aim}."
    (mean,) = words.levels([rows.sample.predictions.mean()]).to_pylist()
    return f"This model predicts {aim}. Over {rows.measured}, its average prediction is {mean}."


def counts(coverage: Coverage, rows: Rows | None) -> dict[str, str]:
    found = {"rows": rows and rows.n_rows, "features": coverage.info["n_features"], "trees": coverage.info["n_trees"]}
    return {name: f"{count:,}" for name, count in found.items() if count}


def about_model(coverage: Coverage) -> list[str]:
    info = coverage.info
    sentences = [
        f"The model is {info['model']}: {info['estimator']} from {info['library']} {info['library_version']}. "
        "The charts describe the model. They do not show that a feature causes anything.",
        "A feature is a column that the model reads. A split's gain is how much it improved the fit in training.",
        "The SQL under each chart gives its numbers. Run it with the command “forestql sql”, or in any DuckDB client "
        "that has the model's store open.",
    ]
    if len(coverage.features) < info["n_features"]:
        sentences.append(f"The feature picker lists {len(coverage.features):,} of {info['n_features']:,} features.")
    if len(coverage.outputs) < info["n_outputs"]:
        sentences.append(f"The report covers {len(coverage.outputs):,} of {info['n_outputs']:,} outputs.")
    return sentences


def about_labels(coverage: Coverage) -> list[str]:
    if not coverage.categories & set(coverage.features):
        return []
    return ["This file holds no rows, but it names labels from the training data. Share it as you would those."]


def about_fixed(draft: Draft) -> list[str]:
    if not draft.coverage.fixed:
        return []
    titles = [title for name, title in draft.words.titles.items() if name in draft.coverage.fixed]
    return [
        f"Other values are not tried for {listed(titles)}, which derived features are computed from, since the model "
        "refuses some of the rows that this would give."
    ]


def about_rows(draft: Draft, rows: Rows, method: str) -> list[str]:
    method_name = f"the {METHODS[method]}" if method == "path" else METHODS[method]
    sentences = [
        f"A contribution is how far one feature moves one row's prediction. They are found by {method_name}: "
        f"{SOURCES[method]}. With the baseline, which is the prediction before any feature is known, they add up to "
        "the row's prediction."
    ]
    if draft.words.scale.startswith("rescaled"):
        sentences[0] += " The trees add up on another scale, so the contributions are stretched to this one."
    if draft.words.is_probability:
        sentences.append("A change in a chance is in percentage points: from 20% to 25% is 5 points.")
    if len(rows.sample) < rows.n_rows:
        sentences.append(
            f"Findings, averages and metrics use {len(rows.sample):,} of the {rows.n_rows:,} rows, drawn at random. "
            "The highest and lowest predictions were chosen from all of them."
        )
    return [
        *sentences,
        *about_fixed(draft),
        "This file holds the keys and values of rows. Share it as you would the data.",
    ]
