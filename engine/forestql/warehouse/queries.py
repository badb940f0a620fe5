"""The queries for one model in one dialect."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from forestql.checks.argument_values import require_choice, require_distinct
from forestql.duck.session import Session
from forestql.errors import ForestQLError, listed
from forestql.model.compiled import CompiledModel
from forestql.model.ensemble import BASELINE
from forestql.model.links import JOINT
from forestql.names import folded, require_unique
from forestql.store.link_context import link_context
from forestql.warehouse.dialects import Dialect
from forestql.warehouse.features import Row, read_features
from forestql.warehouse.inline_trees import InlineTrees
from forestql.warehouse.probes import probe_rows
from forestql.warehouse.wording import read_wording
from forestql_sql import meanings

KINDS = ("explain", "predict")
WALK_TABLES = ("walk_splits", "walk_values")
MIN_BYTES_PER_VALUE = 50  # The least that a node's value adds to an inline query. Larger models are not even tried.
MAX_INLINE_DEPTH = 60  # Engines limit how deeply expressions nest.
FIXED_STEPS, STEPS_PER_LINK_STEP = 35, 12  # At most, as Spark counts them. Each level of the trees is one more.


@dataclass(frozen=True)
class Rows:
    """The user's table. `table` is SQL, and the rest are names."""

    table: str
    key: str
    keep: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)  # For a feature, its column if that has another name.


class Queries:
    """`published` has the SQL name of each of the WALK_TABLES. They are read only if the model is not `inline`."""

    def __init__(
        self,
        session: Session,
        model: CompiledModel,
        dialect: Dialect,
        published: Mapping[str, str],
        inline: bool | None = None,
    ) -> None:
        self._session, self._model, self._published, self.dialect = session, model, published, dialect
        self._features = read_features(session, model.info)
        self._raw_features = self._features[: len(model.raw_names)]
        # Names that any engine takes, for the queries that read no table of the user's.
        self._plain_columns = {feature["feature"]: feature["column"] for feature in self._raw_features}
        self._root_ids = [row[0] for row in self._ask("select root_id from fql.trees where model = ? order by tree")]
        self._max_depth = int(model.trees.depths.max())
        dialect.enforce("columns", self._n_columns())
        self.is_inline = self._suits_inline() if inline is None else inline
        n_joins = 0 if self.is_inline else self._max_depth
        dialect.enforce("nested steps", FIXED_STEPS + n_joins + STEPS_PER_LINK_STEP * len(model.steps.steps))
        if self.is_inline:
            if self._max_depth > MAX_INLINE_DEPTH:
                raise ForestQLError(f"Trees of over {MAX_INLINE_DEPTH} levels cannot be inline. Leave out inline=.")
            dialect.enforce("bytes", MIN_BYTES_PER_VALUE * model.unweighted.size)

    def predict(self, rows: Rows) -> str:
        return self._checked(self._render("predict", rows, self.is_inline))

    def explain(self, rows: Rows, scale: str = "score") -> str:
        require_choice("scale", scale, ["score", "prediction"])
        return self._checked(self._render("explain", rows, self.is_inline, scale))

    def reasons(self, explanations: str, scale: str = "score", keep: Sequence[str] = ()) -> str:
        require_distinct(keep, meanings("reasons"), "keep")
        wording = read_wording(self._session, self._model.info, self.scale_name(scale))
        kept = list(map(self.dialect.identifier, keep))
        return self._checked(self.dialect.render("reasons", explanations=explanations, keep=kept, **wording))

    def check(self) -> str:
        names, values = probe_rows(self._model, self._raw_features, self.dialect)
        table = self.dialect.render("constant_rows", names=list(map(self.dialect.identifier, names)), rows=values)
        expected = [name for name in names if name.startswith("expected_")]
        rows = Rows(f"(\n{table}\n)", "probe", expected, self._plain_columns)
        predictions = self._render("predict", rows, self.is_inline)
        return self._checked(self.dialect.render("check", predictions=predictions, outputs=self._model.output_names))

    def results(self, rows: Rows, scale: str, explanations: str) -> dict[str, str]:
        """The query for each of descriptions.RESULTS. `explanations` names the table or view that holds that result."""
        return {
            "scores": self.predict(rows),
            "explanations": self.explain(rows, scale),
            "reasons": self.reasons(explanations, scale, rows.keep),
        }

    def scale_name(self, scale: str) -> str:
        """What the column `scale` of an explanation holds."""
        return self._model.prediction_scale if scale == "prediction" else self._model.info["scale"]

    def _suits_inline(self) -> bool:
        """Whether the longest query is short enough. All of a model's queries walk alike, so the check covers them."""
        budget = self.dialect.max_inline_bytes
        if MIN_BYTES_PER_VALUE * self._model.unweighted.size > budget or self._max_depth > MAX_INLINE_DEPTH:
            return False
        rows = Rows("t", "k", columns=self._plain_columns)
        return all(len(self._render(kind, rows, True, "prediction").encode()) <= budget for kind in KINDS)

    def _n_columns(self) -> int:
        """The most that any step of a query has."""
        per_feature = (1 + feature["is_read_from_text"] + feature["has_code"] for feature in self._features)
        return max(sum(per_feature), 5 * self._model.n_sums)

    def _checked(self, query: str) -> str:
        self.dialect.enforce("bytes", len(query.encode()))
        return query

    def _render(self, kind: str, rows: Rows, is_inline: bool, scale: str = "score") -> str:
        model = self._model
        is_stretched = scale == "prediction" or model.is_pooled
        return self.dialect.render(
            kind,
            **self._common,
            **self._table_context(kind, rows),
            trees=self._trees if is_inline else None,
            shows_values=kind == "explain",
            link_steps=self._link_steps if kind == "predict" or is_stretched else [],
            baselines=(model.steps(model.sum_baselines) if is_stretched else model.baselines).tolist(),
            scale=self.scale_name(scale),
        )

    def _table_context(self, kind: str, rows: Rows) -> dict[str, Any]:
        name = self.dialect.identifier
        require_distinct(rows.keep, meanings(kind), "keep")
        require_unique(rows.keep)
        if ours := [column for column in rows.keep if folded(column).startswith("fql_")]:
            raise ForestQLError(f"keep names {listed(ours)}, and forestql uses names that start with fql_. Rename it.")
        if unknown := [feature for feature in rows.columns if feature not in self._model.raw_names]:
            raise ForestQLError(
                f"columns names {listed(unknown)}, but the model's features are: {listed(self._model.raw_names)}."
            )
        missing, repeated = self._session.run(
            "select fql_private.key_error($1, null), fql_private.key_error($1, chr(1))", rows.key
        )[0]
        kept = [f"fql_kept_{number}" for number in range(1, len(rows.keep) + 1)]
        return {
            "table": rows.table,
            "key": f"fql_table.{name(rows.key)}",
            "keep": list(map(name, rows.keep)),
            "columns": [f"fql_table.{name(rows.columns.get(each, each))}" for each in self._model.raw_names],
            "carried": [] if self.dialect.is_row_by_row else ["row_key", *kept],
            "key_errors": {"missing": missing, "repeated": repeated.rsplit("\1", 1)},
        }

    @cached_property
    def _common(self) -> dict[str, Any]:
        model, scalers = self._model, defaultdict[int, list[Row]](list)
        for feature in filter(lambda feature: feature["scaler"], self._features):
            scalers[feature["scaler"]].append(feature)
        n_nodes = model.info["n_nodes"]
        return {
            "model": model.info,
            "features": self._features,
            "raw_features": self._raw_features,
            "feature_names": [*model.feature_names, BASELINE],
            "has_texts": any(feature["is_category"] or feature["is_time"] for feature in self._features),
            "scalers": scalers,
            "outputs": model.output_names,
            "is_pooled": model.is_pooled,
            "intercepts": model.intercepts.tolist(),
            "sum_baselines": model.sum_baselines.tolist(),
            "divisor": round(1 / model.info["tree_weight"]),
            "root_ids": self._root_ids,
            "max_depth": self._max_depth,
            "published": self._published,
            "row_counts": {"walk_splits": (n_nodes - len(self._root_ids)) // 2, "walk_values": model.unweighted.size},
            "stale_error": f"forestql: The tables walk_splits and walk_values do not hold the version of the model "
            f"{model.info['model']!r} that this query is for. Publish the store and write the query again.",
        }

    @cached_property
    def _trees(self) -> InlineTrees:
        return InlineTrees(self._session, self._model.info["model_id"], self._root_ids, len(self._features))

    @cached_property
    def _link_steps(self) -> list[Row]:
        steps = link_context(self._model)
        for step, stage in zip(steps, self._model.steps.stages, strict=True):
            step["knots"] = [term.knots for term in stage.terms]
            step["joint_groups"] = [group for group in sorted(set(step["group"])) if step["function"][group] in JOINT]
        return steps

    def _ask(self, query: str) -> list[Any]:
        return self._session.run(query, self._model.info["model"])
