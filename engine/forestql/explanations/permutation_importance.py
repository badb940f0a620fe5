"""Permutation importance: how much worse the model does when a column is shuffled."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from forestql.checks import limits
from forestql.checks.argument_values import require_count, require_seed
from forestql.errors import ForestQLError, listed
from forestql.execution.context import Context
from forestql.execution.feature_names import positions_of
from forestql.execution.job import Job, bind, ceil_divide
from forestql.execution.results import Summary
from forestql.execution.row_samples import all_rows
from forestql.explanations.metrics import chosen_metrics
from forestql.explanations.predictions import sums_of
from forestql.explanations.targets import read_targets
from forestql.explanations.what_ifs import changed_sums
from forestql.kernels.shuffles import add_shuffled_changes
from forestql.names import Names, names_of
from forestql.rows.binding import Chunk
from forestql.rows.targets import require_length, target_columns

HELD_SCORES = 16_000_000  # Groups take turns if their scores together would be more.
BLOCK_SCORES = 1_000_000  # A block's scores are transposed, which is slow once they outgrow the cache.
DECIMALS = 12  # Sums in another order differ past this, which would break the ties of accuracy and auc at random.


def permutation_importance(
    context: Context,
    rows: Any,
    *,
    target: Any,
    repeats: int = 5,
    metric: Names = None,
    features: Names = None,
    groups: Mapping[str, Names] | None = None,
    seed: int = 0,
) -> Summary:
    model = context.model
    require_count("repeats", repeats, maximum=limits.MAX_REPEATS)
    require_seed(seed)
    metrics, members = chosen_metrics(context, names_of(metric)), _groups(context, features, groups)
    names, given = target_columns(model, target, rows)
    job = bind(context, rows, extras=names, keyed=False)
    chunk = all_rows(job)
    if given is not None:
        require_length(given, len(chunk))
    targets = read_targets(model, pa.table(chunk.extras) if given is None else given)

    def measured(sums: np.ndarray) -> np.ndarray:
        """Versions by metrics, from versions by rows by sums of trees."""
        scores = model.scores_from(sums)
        predictions = model.link(scores if model.info["task"] == "regression" else scores.round(DECIMALS))
        return np.column_stack([each.measure(predictions, targets) for each in metrics.values()])

    n_turns = min(len(members), ceil_divide(len(members) * len(chunk) * model.n_sums, HELD_SCORES))
    job.progress.total = len(chunk) * (1 + repeats * n_turns)
    sums = sums_of(job, chunk)
    baseline = measured(sums[np.newaxis])[0]
    shuffled = np.empty((len(members), repeats, len(metrics)))
    positions = list(members.values())
    for repeat, order in enumerate(shuffles(len(chunk), repeats, seed)):
        for turn in np.array_split(np.arange(len(members)), n_turns):
            in_turn = [positions[group] for group in turn]
            shuffled[turn, repeat] = measured(_shuffled_sums(job, chunk, sums, order, in_turn))

    higher_is_better = [each.higher_is_better for each in metrics.values()]
    importance = np.where(higher_is_better, baseline - shuffled, shuffled - baseline)
    ranking = np.argsort(-importance[:, :, 0].mean(axis=1), kind="stable")
    group, repeat_of, metric_of = np.indices(importance.shape, np.int32).reshape(3, -1)
    table = {
        "feature": pa.array(list(members)).take(ranking[group]),
        "repeat": repeat_of,
        "metric": pa.array(list(metrics)).take(metric_of),
        "importance": importance[ranking].ravel(),
        "baseline": baseline[metric_of],
    }
    return Summary(job.provenance(), pa.table(table))


def shuffles(n_rows: int, repeats: int, seed: int) -> Iterator[np.ndarray]:
    """The row that each row borrows from: as in scikit-learn, so that one seed gives both the same answer."""
    random = np.random.RandomState(np.random.RandomState(seed).randint(2**31, dtype=np.int64))
    step, order = np.arange(n_rows), np.arange(n_rows)
    for _ in range(repeats):
        random.shuffle(step)
        order = order[step]
        yield order


def _shuffled_sums(job: Job, chunk: Chunk, sums: np.ndarray, order: np.ndarray, groups: list[list[int]]) -> np.ndarray:
    """Groups by rows by sums."""
    group_of = np.full(len(job.model.columns) + 1, len(groups), np.uint32)
    for group, positions in enumerate(groups):
        group_of[positions] = group
    shuffled = np.empty((len(groups), *sums.shape))

    def fill(rows: slice) -> None:
        paired = np.column_stack([np.arange(rows.start, rows.stop), order[rows]]).ravel()
        values = np.stack([feature.numbers[paired] for feature in chunk.features])
        changes = np.zeros((*sums[rows].shape, len(groups)))
        add_shuffled_changes(*job.model.walkable(values), group_of, changes)
        shuffled[:, rows] = sums[rows] + changes.transpose(2, 0, 1)
        for group, positions in enumerate(groups):
            if any(job.model.columns[position].is_input for position in positions):
                borrowed = {position: chunk.features[position].take(order[rows]) for position in positions}
                shuffled[group, rows] = changed_sums(job.model, chunk, np.arange(rows.start, rows.stop), borrowed)

    job.in_blocks(len(chunk), fill, max_rows=min(1024, ceil_divide(BLOCK_SCORES, len(groups) * job.model.n_sums)))
    return shuffled


def _groups(context: Context, features: Names, groups: Mapping[str, Names] | None) -> dict[str, list[int]]:
    """What is shuffled together, by name: the groups, and each of the other features alone."""
    if groups is not None and not isinstance(groups, Mapping):
        raise ForestQLError("groups must map names to features, as in groups={'size': ['width', 'height']}.")
    names = context.model.feature_names
    found = {
        str(name): positions_of(context, [] if members is None else members) for name, members in (groups or {}).items()
    }
    grouped = np.bincount([position for members in found.values() for position in members], minlength=len(names))
    if len(shared := np.flatnonzero(grouped > 1)):
        raise ForestQLError(f"A feature can be in one group only, but {listed(names[at] for at in shared)} is in more.")
    alone = {names[position]: [position] for position in positions_of(context, features) if not grouped[position]}
    if clashes := [name for name in found if name in alone]:
        raise ForestQLError(f"The group {listed(clashes)} has the name of a feature outside it. Rename the group.")
    return found | alone
