"""Shapley values by their definition: every coalition, with no forestql kernel."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from forestql.execution.job import bind


def coalitions(n_features):
    return [frozenset(each) for size in range(n_features + 1) for each in combinations(range(n_features), size)]


def shapley_values(worth, n_features):
    """From each coalition's worth, rows by outputs: rows by outputs by features, with the baseline last."""
    values = [
        sum(
            (worth[known | {feature}] - worth[known]) / (n_features * comb(n_features - 1, len(known)))
            for known in worth
            if feature not in known
        )
        for feature in range(n_features)
    ]
    return np.stack([*values, worth[frozenset()]], axis=-1)


def interaction_values(worth, n_features):
    """Rows by outputs by features by features, with half of a pair on each side of the diagonal, as in shap."""
    matrix = np.zeros((*worth[frozenset()].shape, n_features, n_features))
    for one, other in combinations(range(n_features), 2):
        matrix[..., one, other] = matrix[..., other, one] = sum(
            (worth[known | {one, other}] - worth[known | {one}] - worth[known | {other}] + worth[known])
            / (2 * (n_features - 1) * comb(n_features - 2, len(known)))
            for known in worth
            if not known & {one, other}
        )
    alone = np.arange(n_features)
    matrix[..., alone, alone] = shapley_values(worth, n_features)[..., :-1] - matrix.sum(axis=-1)
    return matrix


def worth_by_cover(forest, rows):
    """Each coalition's expected score, where a split on any other feature is averaged by cover."""
    model = forest._models.compiled(forest.name)
    trees, n_features = model.trees, len(model.columns)
    games = coalitions(n_features)
    is_known = np.array([[feature in known for known in games] for feature in range(n_features)])
    goes_right = _turns(forest, model, rows)

    def expected(node):
        left, feature = int(trees.steps["left"][node]), trees.steps["feature"][node]
        if left == node:
            return trees.value[node]
        total = trees.cover[left] + trees.cover[left + 1]
        share = trees.cover[left + 1] / total if total else 0.5
        chance = np.where(is_known[feature, :, np.newaxis], goes_right(node), share)[..., np.newaxis]
        return (1 - chance) * expected(left) + chance * expected(left + 1)

    scores = np.tile(model.outputs["intercept"].to_numpy(), (len(games), len(rows), 1))
    for root, first in zip(trees.starts, trees.first_output, strict=False):
        scores[..., first : first + trees.value.shape[1]] += expected(root)
    return dict(zip(games, scores, strict=True))


def _turns(forest, model, rows):
    """Which way each row's value leads at a node, whether or not the row gets there."""
    with forest._context("test") as context:
        _, _, encoded = model.walkable(bind(context, rows, keyed=False).rows.whole().values())

    def goes_right(node):
        step, words = model.trees.steps[node], model.routes.words[model.routes.offsets[node] :]
        return np.array(
            [
                int(words[value // 64]) >> value % 64 & 1 if value < 2**32 else value > int(step["bound"])
                for value in encoded[:, step["feature"]].tolist()
            ]
        )

    return goes_right


def worth_by_mixing(score, rows, background, names):
    """Each coalition's mean score, over rows made of its features and a background row's others."""
    games = coalitions(len(names))
    both = pd.concat([rows, background], ignore_index=True)
    own = np.arange(len(rows)).repeat(len(background))
    other = len(rows) + np.tile(np.arange(len(background)), len(rows))

    def column(name):
        takes = [own if name in names and names.index(name) in known else other for known in games]
        return both[name].take(np.concatenate(takes)).reset_index(drop=True)

    scores = score(pd.DataFrame({name: column(name) for name in both}))
    return dict(zip(games, scores.reshape(len(games), len(rows), len(background), -1).mean(axis=2), strict=True))
