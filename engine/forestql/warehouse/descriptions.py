"""The three results that a warehouse is given, and what their columns mean."""

from forestql_sql import meanings

# By the end of its name: the macro that each one mirrors, and its purpose.
RESULTS = {
    "scores": ("predict", "The model's score and prediction, with one row per input row and output."),
    "explanations": ("explain", "Why each row got its score, with one row per input row, output and feature."),
    "reasons": ("reasons", "The three features or groups that raise each row's score the most."),
}


def column_descriptions(result: str) -> dict[str, str]:
    """Without the kept columns."""
    return meanings(RESULTS[result][0]) | {name: meanings("predict")[name] for name in ("model", "model_id")}
