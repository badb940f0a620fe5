"""Rows through small trees, hundreds of rows at a time.

A walk waits for one node before it can read the next. Here every split of a tree is tested for all rows instead, one
byte per row, so that a vector instruction serves up to 64 rows. With up to 256 leaves, that is less work than walking.
"""

from typing import NamedTuple

import numpy as np

from forestql.kernels.compiler import index, inlined, kernel, on_stack
from forestql.kernels.encoding import CODES, NEVER, Coding, encode_value
from forestql.kernels.walk import Routes, Trees

BATCH_ROWS = 256
MAX_LEAVES = 256
CUTS_PER_BYTE = 255
INTERLEAVE = 8  # Searches that advance together.
# A split sends the rows whose byte is above `cut` from one leaf to another: the leftmost leaves of its two children.
SPLIT = np.dtype([("column", np.uint32), ("cut", np.int8), ("left", np.int8), ("right", np.int8)], align=True)
# One byte for each row: its rank among 255 of a feature's cuts, or the lowest or highest byte if it is a code.
COLUMN = np.dtype([("feature", np.int64), ("route", np.int64), ("first_cut", np.int64)])
LOWEST, HIGHEST = -128, 127


class SmallTrees(NamedTuple):
    cuts: np.ndarray  # Each feature's bounds, as a complete binary search tree whose root is at 1.
    first_cut: np.ndarray  # For each feature, where that starts.
    levels: np.ndarray  # For each feature, its height.
    columns: np.ndarray  # COLUMN records, by feature.
    first_column: np.ndarray  # For each feature, and then the number of columns.
    words: np.ndarray  # As in Routes.
    splits: np.ndarray  # SPLIT records, each after its parent.
    first_split: np.ndarray  # For each tree, and then the number of splits.
    start: np.ndarray  # For each tree, its leftmost leaf, as a byte.
    leaf_values: np.ndarray  # Outputs by leaves.
    first_leaf: np.ndarray  # For each tree.
    first_output: np.ndarray  # As in Trees.


def lay_out(trees: Trees, routes: Routes, coding: Coding) -> SmallTrees | None:
    """The trees in this form, or None if walking them is quicker."""
    sizes, n_features = np.diff(trees.starts), len(coding.n_labels)
    if sizes.max() >= 2 * MAX_LEAVES:
        return None
    left = trees.steps["left"]
    is_leaf = left == np.arange(len(left))
    nodes, leaves = np.flatnonzero(~is_leaf), np.flatnonzero(is_leaf)
    feature, bound = trees.steps["feature"][nodes], trees.steps["bound"][nodes]

    rank, searches = np.zeros(len(nodes), np.int64), []
    for own in np.split(np.argsort(feature), np.cumsum(np.bincount(feature, minlength=n_features))[:-1]):
        bounds, rank[own] = np.unique(bound[own], return_inverse=True)
        searches.append(_search_tree(bounds[bounds != NEVER]))
    needed = np.empty(len(nodes), COLUMN)
    needed["feature"], needed["route"], needed["first_cut"] = (
        feature,
        routes.offsets[nodes],
        rank - rank % CUTS_PER_BYTE,
    )
    columns, column = np.unique(needed, return_inverse=True)
    # Each distinct set of labels costs every row a look-up, which is about half a step of a walk.
    if (coding.n_labels[columns["feature"]] >= 0).sum() > trees.depths.sum():
        return None

    leftmost = np.arange(len(left))
    for _ in range(trees.depths.max()):
        leftmost = left[leftmost]
    first_leaf = np.searchsorted(leaves, trees.starts)
    leaf_byte = (np.searchsorted(leaves, leftmost) - first_leaf[:-1].repeat(sizes)).astype(np.int8)
    splits = np.empty(len(nodes), SPLIT)
    splits["column"], splits["cut"] = column, rank % CUTS_PER_BYTE + LOWEST
    splits["left"], splits["right"] = leaf_byte[nodes], leaf_byte[left[nodes] + 1]
    lengths = np.array([len(search) for search in searches])
    return SmallTrees(
        cuts=np.concatenate(searches),
        first_cut=np.cumsum(lengths) - lengths,
        levels=np.log2(lengths).astype(np.int64),
        columns=columns,
        first_column=np.searchsorted(columns["feature"], np.arange(n_features + 1)),
        words=routes.words,
        splits=splits,
        first_split=np.searchsorted(nodes, trees.starts),
        start=leaf_byte[trees.starts[:-1]],
        leaf_values=np.ascontiguousarray(trees.value[leaves].T),
        first_leaf=first_leaf,
        first_output=trees.first_output,
    )


def _search_tree(bounds: np.ndarray) -> np.ndarray:
    """Sorted bounds level by level, so that the children of i are 2i and 2i + 1."""
    levels = len(bounds).bit_length()
    padded = np.append(bounds, np.full(2**levels - len(bounds), NEVER))
    return np.concatenate([padded[-1:], *(padded[2**low - 1 :: 2 ** (low + 1)] for low in reversed(range(levels)))])


@inlined
def _fill_ranks(cuts: np.ndarray, levels: int, encoded: np.ndarray, ranks: np.ndarray) -> None:
    """How many of one feature's cuts each value is above."""
    at = on_stack(np.uint64, INTERLEAVE)
    for start in range(index(0), index(BATCH_ROWS), index(INTERLEAVE)):
        for search in range(INTERLEAVE):
            at[search] = 1
        for _ in range(levels):
            for search in range(INTERLEAVE):
                at[search] += at[search] + index(encoded[start + index(search)] > cuts[at[search]])
        for search in range(INTERLEAVE):
            ranks[start + index(search)] = at[search] - (index(1) << index(levels))


@kernel
def _fill_columns(small: SmallTrees, coding: Coding, values: np.ndarray, start: int, out: np.ndarray) -> None:
    """Fill `out`, which is columns by rows, for the batch that begins at the row `start` of `values`."""
    encoded, ranks = np.full(BATCH_ROWS, CODES), np.empty(BATCH_ROWS, np.int32)
    for feature in range(len(values)):
        own_columns = range(small.first_column[feature], small.first_column[feature + 1])
        if own_columns.start == own_columns.stop:
            continue
        own, n_labels, has_codes = values[feature, start : start + BATCH_ROWS], coding.n_labels[feature], False
        low, high = coding.placeholder_low[feature], coding.placeholder_high[feature]
        encoded[len(own) :] = CODES
        for row in range(index(len(own))):
            encoded[row] = encode_value(own[row], n_labels, low, high)
            has_codes |= encoded[row] < CODES
        _fill_ranks(small.cuts[small.first_cut[feature] :], small.levels[feature], encoded, ranks)
        for column in own_columns:
            route, shift = index(small.columns[column].route), np.int32(small.columns[column].first_cut - LOWEST)
            if n_labels >= 0:
                for row in range(index(len(own))):
                    word = small.words[route + (encoded[row] >> index(6))]
                    out[column, row] = _byte_of(word, encoded[row])
                continue
            for row in range(BATCH_ROWS):
                out[column, row] = min(max(np.int32(ranks[row] - shift), np.int32(LOWEST)), np.int32(HIGHEST))
            if has_codes:
                word = small.words[route]
                for row in range(BATCH_ROWS):
                    out[column, row] = _byte_of(word, encoded[row]) if encoded[row] < CODES else out[column, row]


@inlined
def _byte_of(word: int, code: int) -> np.int8:
    return np.int8(HIGHEST if (word >> (code & index(63))) & index(1) else LOWEST)


@inlined
def _descend(small: SmallTrees, columns: np.ndarray, tree: int, reached: np.ndarray) -> None:
    """Fill `reached` with each row's leaf in one tree. Until a row gets there, it holds the leftmost leaf below it."""
    at = on_stack(np.int8, BATCH_ROWS)
    for row in range(BATCH_ROWS):
        at[row] = small.start[tree]
    for position in range(index(small.first_split[tree]), index(small.first_split[tree + 1])):
        split = small.splits[position]
        column, cut, left, right = split.column, split.cut, split.left, split.right
        for row in range(BATCH_ROWS):
            at[row] = right if (at[row] == left) & (columns[column, row] > cut) else at[row]
    for row in range(BATCH_ROWS):
        reached[row] = at[row]


@kernel
def add_scores(small: SmallTrees, coding: Coding, values: np.ndarray, out: np.ndarray) -> None:
    """Add the leaves' values to `out`, which is outputs by rows. `values` is features by rows."""
    leaf_values, first_output = small.leaf_values, small.first_output
    columns, reached = np.empty((len(small.columns), BATCH_ROWS), np.int8), np.empty(BATCH_ROWS, np.uint8)
    for start in range(0, values.shape[1], BATCH_ROWS):
        _fill_columns(small, coding, values, start, columns)
        n_rows = index(min(BATCH_ROWS, values.shape[1] - start))
        for tree in range(len(first_output)):
            _descend(small, columns, tree, reached)
            first_leaf = index(small.first_leaf[tree])
            for output in range(index(len(leaf_values))):
                total = index(first_output[tree]) + output
                for row in range(n_rows):
                    out[total, index(start) + row] += leaf_values[output, first_leaf + reached[row]]
