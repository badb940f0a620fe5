"""What the trees answer alone, with no rows. Each answer is a query of the model's own tables."""

from dataclasses import replace
from typing import Any

from forestql.execution.context import Context
from forestql.execution.feature_names import require_feature
from forestql.execution.results import Lookup, Provenance


def features(context: Context) -> Lookup:
    return lookup(context, "from fql.features where model = $1 order by position")


def splits(context: Context, *, feature: str | None) -> Lookup:
    sql = "from fql.splits where model = $1 and ($2 is null or feature = $2) order by tree, node, output"
    result = lookup(context, sql, feature)
    if feature is not None:
        require_feature(context, feature)
    return result


def split_stats(context: Context) -> Lookup:
    return lookup(context, "from fql.split_stats where model = $1 order by importance desc, feature")


def threshold_histograms(context: Context) -> Lookup:
    return lookup(context, "from fql.threshold_histograms where model = $1 order by output, feature, chirality, bin")


def threshold_histogram(
    context: Context, *, feature: str, bins: int, rule: str, low: float | None, high: float | None
) -> Lookup:
    sql = (
        "from fql.threshold_histogram($1, $2, bins := $3, rule := $4, low := $5::double, high := $6::double) "
        "order by output, chirality, bin"
    )
    return lookup(context, sql, feature, bins, rule, low, high)


def label_histogram(context: Context, *, feature: str) -> Lookup:
    return lookup(context, "from fql.label_histogram($1, $2) order by output, net desc, label", feature)


def interactions(context: Context) -> Lookup:
    result = lookup(context, "from fql_private.feature_pairs($1::varchar) order by gain desc, feature, other_feature")
    return replace(result, attrs={**result.attrs, "kind": context.kind})


def lookup(context: Context, sql: str, *values: Any) -> Lookup:
    """`$1` is the model's name."""
    return Lookup(Provenance.without_rows(context), sql, (context.name, *values), attrs={"model": context.name})
