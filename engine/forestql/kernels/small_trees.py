"""Rows through small trees, hundreds of rows at a time.

A walk waits for one node before it can read the next. Here every split of a tree is applied to all rows instead, one
bit per row, so that a vector instruction serves up to 512 rows. With up to 256 leaves, that is less work than walking.

1. Each value becomes a byte: its rank among its feature's cuts.
2. Masks say which rows' bytes are above some values, by halves of a byte. Three such masks decide any split.
3. With a tree's leaves numbered from the left, each split gives the mask of the rows at or beyond one leaf.
4. Those masks give the bits of each row's leaf number.
"""

from typing import NamedTuple

import numpy as np

from forestql.kernels.compiler import index, inlined, kernel, on_stack
from forestql.kernels.encoding import CODES, NEVER, Coding, encode_value
from forestql.kernels.walk import Routes, Trees

MASK_BYTES = 64  # A row has the bit `row // 64` of the byte `row % 64`.
BATCH_ROWS = 8 * MASK_BYTES
MAX_LEAVES = 256
CUTS_PER_BYTE = 255
INTERLEAVE = 8  # Searches that advance together.
# The rows whose byte in `column`, with only these `bits` kept, is above `cut`.
TEST = np.dtype([("column", np.uint32), ("bits", np.int8), ("cut", np.int8)], align=True)
# Of the rows at the leaves from `first` to just before `end`, some go to those from `right` on. Their byte is above the
# cut, so its upper half is higher, or else that is as high and its lower half is higher. Those are three tests.
SPLIT = np.dtype(
    [(name, np.uint32) for name in ("upper_higher", "upper_as_high", "lower_higher")]
    + [(name, np.uint16) for name in ("first", "right", "end")],
    align=True,
)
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
    tests: np.ndarray  # TEST records.
    splits: np.ndarray  # SPLIT records, each after its parent.
    first_split: np.ndarray  # For each tree, and then the number of splits.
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
    nodes = np.flatnonzero(~is_leaf)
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

    first, n_leaves = _leaf_ranges(left, nodes, trees.depths.max())
    splits = np.empty(len(nodes), SPLIT)
    splits["first"], splits["right"], splits["end"] = first[nodes], first[left[nodes] + 1], (first + n_leaves)[nodes]
    tests, (splits["upper_higher"], splits["upper_as_high"], splits["lower_higher"]) = _tests(
        column, rank % CUTS_PER_BYTE + LOWEST
    )
    leaves = np.flatnonzero(is_leaf)
    first_leaf = np.searchsorted(leaves, trees.starts)
    leaves = leaves[np.argsort((first_leaf[:-1].repeat(sizes) + first)[leaves])]
    lengths = np.array([len(search) for search in searches])
    return SmallTrees(
        cuts=np.concatenate(searches),
        first_cut=np.cumsum(lengths) - lengths,
        levels=np.log2(lengths).astype(np.int64),
        columns=columns,
        first_column=np.searchsorted(columns["feature"], np.arange(n_features + 1)),
        words=routes.words,
        tests=tests,
        splits=splits,
        first_split=np.searchsorted(nodes, trees.starts),
        leaf_values=np.ascontiguousarray(trees.value[leaves].T),
        first_leaf=first_leaf,
        first_output=trees.first_output,
    )


def _leaf_ranges(left: np.ndarray, splits: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the number of its leftmost leaf within its tree, and how many leaves it has."""
    first, n_leaves, lefts = np.zeros(len(left), np.int64), np.ones(len(left), np.int64), left[splits]
    for _ in range(depth):
        n_leaves[splits] = n_leaves[lefts] + n_leaves[lefts + 1]
    for _ in range(depth):
        first[lefts], first[lefts + 1] = first[splits], first[splits] + n_leaves[lefts]
    return first, n_leaves


def _tests(column: np.ndarray, cut: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct tests, and the three of each split in the order of SPLIT."""
    just_below = (cut & ~15) - 1
    always = just_below < LOWEST  # With no bits kept, every byte is 0.
    needed = np.zeros((3, len(cut)), TEST)
    needed["column"] = column
    needed["bits"][0], needed["bits"][1], needed["bits"][2] = -1, np.where(always, 0, -1), 15
    needed["cut"] = cut | 15, np.where(always, -1, just_below), cut & 15
    tests, of_splits = np.unique(needed.view(np.uint64), return_inverse=True)  # Records are slow to sort.
    return tests.view(TEST), of_splits.reshape(needed.shape)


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
def _fill_masks(tests: np.ndarray, columns: np.ndarray, masks: np.ndarray) -> None:
    mask = on_stack(np.uint8, MASK_BYTES)
    for position in range(index(len(tests))):
        column, bits, cut = tests[position].column, tests[position].bits, tests[position].cut
        for byte in range(MASK_BYTES):
            passed = np.uint8(0)
            for bit in range(8):
                passed |= np.uint8(1 << bit if np.int8(columns[column, bit * MASK_BYTES + byte] & bits) > cut else 0)
            mask[byte] = passed
        for byte in range(MASK_BYTES):
            masks[position, byte] = mask[byte]


@inlined
def _descend(splits: np.ndarray, masks: np.ndarray, beyond: np.ndarray) -> None:
    """Fill `beyond` with the mask of the rows at or beyond each leaf of one tree."""
    mask = on_stack(np.uint8, MASK_BYTES)
    for byte in range(MASK_BYTES):
        beyond[0, byte], beyond[len(splits) + 1, byte] = 255, 0
    for position in range(index(len(splits))):
        split = splits[position]
        higher, as_high, lower, first, right, end = (
            split.upper_higher, split.upper_as_high, split.lower_higher, split.first, split.right, split.end
        )  # fmt: skip
        for byte in range(MASK_BYTES):
            is_above = masks[higher, byte] | (masks[as_high, byte] & masks[lower, byte])
            mask[byte] = beyond[end, byte] | (beyond[first, byte] & is_above)
        for byte in range(MASK_BYTES):
            beyond[right, byte] = mask[byte]


@inlined
def _fill_leaves(beyond: np.ndarray, n_leaves: int, reached: np.ndarray) -> None:
    """Each row's leaf number. Its bit worth `power` is set if an odd number of multiples of that are at or below it."""
    is_odd, leaves = on_stack(np.uint8, MASK_BYTES), on_stack(np.uint8, BATCH_ROWS)
    for row in range(BATCH_ROWS):
        leaves[row] = 0
    for byte in range(MASK_BYTES):
        is_odd[byte] = 0
    power = MAX_LEAVES
    while power := power // 2:
        if power >= n_leaves:
            continue
        for leaf in range(index(power), index(n_leaves), index(2 * power)):  # The even multiples are counted already.
            for byte in range(MASK_BYTES):
                is_odd[byte] ^= beyond[leaf, byte]
        for bit in range(8):
            for byte in range(MASK_BYTES):
                leaves[bit * MASK_BYTES + byte] |= np.uint8(power if is_odd[byte] & (1 << bit) else 0)
    for row in range(BATCH_ROWS):
        reached[row] = leaves[row]


@kernel
def _aligned(n_rows: int, n_bytes: int) -> np.ndarray:
    """Bytes that start on a cache line, so that no mask straddles two."""
    room = np.empty(n_rows * n_bytes + MASK_BYTES, np.uint8)
    start = -np.int64(room.ctypes.data) % MASK_BYTES
    return room[start : start + n_rows * n_bytes].reshape(n_rows, n_bytes)


@kernel
def add_scores(small: SmallTrees, coding: Coding, values: np.ndarray, out: np.ndarray) -> None:
    """Add the leaves' values to `out`, which is outputs by rows. `values` is features by rows."""
    leaf_values, first_output = small.leaf_values, small.first_output
    columns, reached = _aligned(len(small.columns), BATCH_ROWS).view(np.int8), np.empty(BATCH_ROWS, np.uint8)
    masks, beyond = _aligned(len(small.tests), MASK_BYTES), _aligned(MAX_LEAVES + 1, MASK_BYTES)
    for start in range(0, values.shape[1], BATCH_ROWS):
        _fill_columns(small, coding, values, start, columns)
        _fill_masks(small.tests, columns, masks)
        n_rows = index(min(BATCH_ROWS, values.shape[1] - start))
        for tree in range(len(first_output)):
            splits = small.splits[small.first_split[tree] : small.first_split[tree + 1]]
            _descend(splits, masks, beyond)
            _fill_leaves(beyond, len(splits) + 1, reached)
            first_leaf = index(small.first_leaf[tree])
            for output in range(index(len(leaf_values))):
                total = index(first_output[tree]) + output
                for row in range(n_rows):
                    out[total, index(start) + row] += leaf_values[output, first_leaf + reached[row]]
