"""Every feature, as a Python call, a SQL query and a command.

They expect a store with two models, `m` and `other`, and a table `{t}` with a key `id`, the target `y`, the numbers
`a` and `b` and the category `c`. `{t}_why` and `{t}_other` are its explanations by each model. The table `background`
is another such, of 100 rows.
"""

from collections.abc import Callable
from typing import NamedTuple

from harness import unplanned


class Feature(NamedTuple):
    python: Callable  # Takes the model and the table's name.
    sql: str | None
    command: str | None  # Without the store. With none, the SQL goes through `forestql sql`.
    reads: str = "rows"  # trees, rows or run.


FEATURES = {
    "split_stats": Feature(lambda m, t: m.split_stats(), "fql.split_stats where model = 'm'", "splits", "trees"),
    "splits": Feature(
        lambda m, t: m.splits("a"), "fql.splits where model = 'm' and feature = 'a'", "splits a", "trees"
    ),
    "threshold_histogram": Feature(
        lambda m, t: m.threshold_histogram("a"), "fql.threshold_histogram('m', 'a')", "thresholds a", "trees"
    ),
    "label_histogram": Feature(
        lambda m, t: m.label_histogram("c"), "fql.label_histogram('m', 'c')", "thresholds c", "trees"
    ),
    "interactions": Feature(
        lambda m, t: m.interactions(), "fql.interactions where model = 'm'", "features --show interactions", "trees"
    ),
    "compare": Feature(lambda m, t: m.compare("other"), "fql.compare('m', 'other')", None, "trees"),
    "predict": Feature(
        lambda m, t: m.predict(t, "id"), "fql.predict('m', '{t}', 'id')", "predict {t} --key id --into out --replace"
    ),
    "leaves": Feature(lambda m, t: m.leaves(t, "id"), "fql.leaves('m', '{t}', 'id')", None),
    "explain": Feature(
        lambda m, t: m.explain(t, "id"), "fql.explain('m', '{t}', 'id')", "explain {t} --key id --into out --replace"
    ),
    "average_contributions": Feature(
        lambda m, t: m.average_contributions(t), "fql.average_contributions('m', '{t}')", "explain {t} --average"
    ),
    "shap": Feature(
        lambda m, t: m.explain(t, "id", method="shap"),
        "fql.explain('m', '{t}', 'id', method := 'shap')",
        "explain {t} --key id --method shap --into out --replace",
    ),
    "shap, background": Feature(
        lambda m, t: m.explain(t, "id", method="shap", background="background"),
        None,
        "explain {t} --key id --method shap --background background --into out --replace",
    ),
    "shap_interactions": Feature(
        lambda m, t: m.shap_interactions(t, "id"), None, "explain {t} --key id --interactions --into out --replace"
    ),
    "partial_dependence": Feature(
        lambda m, t: m.partial_dependence(t, "a"),
        "fql.partial_dependence('m', '{t}', 'a')",
        "dependence {t} --feature a",
    ),
    "dependence_surface": Feature(
        lambda m, t: m.dependence_surface(t, "a", "b"), None, "dependence {t} --feature a --against b"
    ),
    "permutation_importance": Feature(
        lambda m, t: m.permutation_importance(t, "y", 1), None, "importance {t} --target y --repeats 1"
    ),
    "redundant_features": Feature(lambda m, t: m.redundant_features(t), None, "features {t}"),
    "interaction_strength": Feature(lambda m, t: m.interaction_strength(t), None, "features {t} --show strength"),
    "similar_rows": Feature(
        lambda m, t: m.similar_rows(t, "id", among="background"),
        "fql.similar_rows('m', '{t}', 'id', among := 'background')",
        "clusters {t} --key id --among background --into out --replace",
    ),
    "row_clusters": Feature(lambda m, t: m.row_clusters(t, "id", 4), None, "clusters {t} --count 4"),
    "rules": Feature(lambda m, t: m.rules(t, "y", output=1), "fql.rules('m', '{t}', 'y', output := 1)", None),
    "flips": Feature(lambda m, t: m.flips(t, "id"), "fql.flips('m', '{t}', 'id')", None),
    "flips, two changes": Feature(lambda m, t: m.flips(t, "id", features=["a", "b", "c"], max_changes=2), None, None),
    "monotonicity": Feature(
        lambda m, t: m.monotonicity(["a", "b"]), "fql.monotonicity('m', ['a', 'b'])", None, "trees"
    ),
    "monotonicity, with rows": Feature(
        lambda m, t: m.monotonicity(["a", "b"], t), "fql.monotonicity('m', ['a', 'b'], '{t}')", None
    ),
    "performance": Feature(
        lambda m, t: m.performance(t, "y", by="c"), "fql.performance('m', '{t}', 'y', segment := 'c')", None
    ),
    "weak_segments": Feature(
        lambda m, t: m.weak_segments(t, "y", output=1), "fql.weak_segments('m', '{t}', 'y', output := 1)", None
    ),
    "stability": Feature(lambda m, t: m.stability("background", t), "fql.stability('m', 'background', '{t}')", None),
    "compare_decisions": Feature(
        lambda m, t: m.compare_decisions("other", t, "id"), "fql.compare_decisions('m', 'other', '{t}', 'id')", None
    ),
    "reasons": Feature(lambda m, t: m.reasons(f"{t}_why"), "fql.reasons('{t}_why')", None, "run"),
    "waterfall": Feature(lambda m, t: m.waterfall(f"{t}_why"), "fql.waterfall('{t}_why')", None, "run"),
    "drivers": Feature(
        lambda m, t: m.drivers(f"{t}_why", t, "id", segment="c"),
        "fql.drivers('{t}_why', '{t}', 'id', 'c')",
        None,
        "run",
    ),
    "drift": Feature(
        lambda m, t: m.drift("background_why", f"{t}_why"), "fql.drift('background_why', '{t}_why')", None, "run"
    ),
    "compare_runs": Feature(
        lambda m, t: m.compare_runs(f"{t}_why", f"{t}_other"), "fql.compare_runs('{t}_why', '{t}_other')", None, "run"
    ),
    "report": Feature(lambda m, t: m.report("report.html", t, "y"), None, "report {t} --target y"),
}


def add_table(db, table, rows):
    """The rows as a table, with their explanations by both models."""
    db.connection.from_df(rows.reset_index(drop=True).reset_index(names="id")).create(table)
    db["m"].explain(table, "id", into=f"{table}_why", replace=True)
    db["other"].explain(table, "id", into=f"{table}_other", replace=True)


def in_python(db, feature, table):
    return unplanned(lambda: feature.python(db["m"], table))


def in_sql(db, feature, table):
    return db.connection.sql("from " + feature.sql.format(t=table)).to_arrow_table()
