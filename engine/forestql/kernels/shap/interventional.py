"""Exact SHAP values, where a feature that is left out takes its value from a row of the background.

A row misses a feature of a leaf's path if its value turns off the path. Mixing a row with one of the background
reaches the leaf only if no feature is missed by both, and then the Shapley values depend on nothing but which
features each one misses. So on the way down a tree, the rows and the background are each sorted into patterns, the
sets of features missed so far, and at a leaf the work is done for each pair of patterns, not each pair of rows.

A feature's position is its index among the distinct features on the path.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers

from forestql.kernels.compiler import index, inlined, kernel
from forestql.kernels.shap.simd import WIDTH, broadcast, vectors_at
from forestql.kernels.shap.split_order import SplitOrder
from forestql.kernels.walk import Routes, next_node

ONE, SCRAMBLE = index(1), index(0x9E3779B97F4A7C15)
trailing_zeros: Any = numbers.trailing_zeros


class Patterns(NamedTuple):
    """Rows, sorted along the current path. A row's key at a split is twice its pattern plus the side it takes."""

    encoded: np.ndarray  # Features by rows.
    coded: bool
    keys: np.ndarray  # Levels by rows.
    tally: np.ndarray  # Levels by keys: how many rows have it.
    pattern: np.ndarray  # Levels by sides by keys: the pattern that the key has at that child.
    misses: np.ndarray  # Levels by patterns by words: a bit for each position, at the child that was entered last.
    n_patterns: np.ndarray  # Levels.
    sizes: np.ndarray  # Patterns: how many rows have it, at the child that was entered last.
    table: np.ndarray  # A hash table of patterns.


class Workspace(NamedTuple):
    """Scratch arrays for the work at a leaf. Positions are held in SIMD vectors, so they are padded to WIDTH."""

    weights: np.ndarray  # By a row's misses and a background row's: the Shapley weight of one of the latter.
    missed: np.ndarray  # Background patterns by positions: how many rows have the pattern, if it misses the position.
    n_missed: np.ndarray  # Background patterns.
    missed_by: np.ndarray  # Words by positions: a bit for each background pattern that misses the position.
    positions: np.ndarray  # Those that one pattern misses.
    shares: np.ndarray  # Sides by row patterns by positions: SHAP values for a leaf of 1, summed over the background.
    column: np.ndarray  # Keys.
    features: np.ndarray  # Positions.
    path: np.ndarray  # The split at each level.
    stop: np.ndarray  # One flag, which another thread sets to end the work early.


@inlined
def sort_rows(patterns: Patterns, split: Any, steps: np.ndarray, routes: Routes) -> None:
    """Give each row its key at a split."""
    level, node, bound, flip = split.level, split.node, split.bound, index(split.right_side == 0)
    encoded, keys, tally = patterns.encoded[split.feature], patterns.keys[level], patterns.tally[level]
    keys_above, pattern, left = (
        patterns.keys[level - 1],
        patterns.pattern[level - 1, split.side],
        index(steps[node].left),
    )
    for key in range(2 * patterns.n_patterns[level - 1]):
        tally[key] = 0
    for row in range(index(len(encoded))):
        goes_right = (
            next_node(steps, routes, node, encoded[row]) - left if patterns.coded else index(encoded[row] > bound)
        )
        key = index(2) * pattern[keys_above[row]] + (goes_right ^ flip)
        keys[row] = key
        tally[key] += 1


@inlined
def enter(patterns: Patterns, split: Any, side: int) -> None:
    """Find the patterns at one child of a split. Only a repeated feature makes two keys alike."""
    level, position, is_repeat = split.level, split.position, split.earlier_level > 0
    above, misses, table, sizes = patterns.misses[level - 1], patterns.misses[level], patterns.table, patterns.sizes
    tally, pattern, n_words = patterns.tally[level], patterns.pattern[level, side], index(misses.shape[1])
    n_keys, count, n_buckets = index(2 * patterns.n_patterns[level - 1]), index(0), ONE
    while is_repeat and n_buckets < index(2) * n_keys:
        n_buckets *= index(2)
    for bucket in range(n_buckets):
        table[bucket] = 0
    for key in range(n_keys):
        found = index(0)
        if tally[key]:
            found, sizes[count] = count, 0
            for word in range(n_words):
                misses[count, word] = above[key >> ONE, word]
            misses[count, index(position // 64)] |= ((key & ONE) ^ index(side)) << index(position % 64)
            if is_repeat:
                found = look_up(table, n_buckets, misses, count)
            sizes[found] += tally[key]
            count += index(found == count)
        pattern[key] = found
    patterns.n_patterns[level] = count


@inlined
def look_up(table: np.ndarray, n_buckets: int, misses: np.ndarray, new: int) -> int:
    """The first pattern that equals a new one, which may be itself. The table holds patterns plus 1."""
    bucket = index(0)
    for word in range(index(misses.shape[1])):
        bucket = (bucket + misses[new, word]) * SCRAMBLE
    bucket >>= index(40)
    while table[bucket & (n_buckets - ONE)]:
        other, difference = table[bucket & (n_buckets - ONE)] - ONE, index(0)
        for word in range(index(misses.shape[1])):
            difference |= misses[other, word] ^ misses[new, word]
        if not difference:
            return other
        bucket += ONE
    table[bucket & (n_buckets - ONE)] = new + ONE
    return new


@inlined
def list_positions(misses: np.ndarray, positions: np.ndarray) -> int:
    """Write the numbers of the bits that are set in `misses` to `positions`, and return their count."""
    count = index(0)
    for word in range(index(len(misses))):
        bits = misses[word]
        while bits:
            positions[count] = index(64) * word + trailing_zeros(bits)
            count, bits = count + ONE, bits & (bits - ONE)
    return count


@inlined
def share_leaf(rows: Patterns, background: Patterns, workspace: Workspace, split: Any, side: int) -> None:
    """Fill one side of workspace.shares, once the rows and the background have entered that leaf."""
    level, n_positions = split.level, np.int64(split.n_positions)
    missed, missed_by, positions, n_missed = (
        workspace.missed,
        workspace.missed_by,
        workspace.positions,
        workspace.n_missed,
    )
    n_others, n_vectors, arrivals = index(background.n_patterns[level]), index(-(-n_positions // WIDTH)), 0.0
    n_words = (n_others + index(63)) >> index(6)
    for word in range(n_words):
        for position in range(n_positions):
            missed_by[word, position] = 0
    for other in range(n_others):
        for part in range(n_vectors):
            vectors_at(missed, (other,))[part] = broadcast(0.0)
        n_missed[other] = list_positions(background.misses[level, other], positions)
        arrivals += 0 if n_missed[other] else background.sizes[other]
        for entry in range(n_missed[other]):
            missed[other, positions[entry]] = background.sizes[other]
            missed_by[other >> index(6), positions[entry]] |= ONE << (other & index(63))
    for pattern in range(index(rows.n_patterns[level])):
        count, shares = list_positions(rows.misses[level, pattern], positions), workspace.shares[side, pattern]
        weights = workspace.weights[count]
        for part in range(n_vectors):
            gains = broadcast(0.0)
            for word in range(n_words):
                first = index(64) * word
                fitting = ~index(0) >> (index(64) - min(index(64), n_others - first))
                for entry in range(count):
                    fitting &= ~missed_by[word, positions[entry]]
                while fitting:
                    other = first + trailing_zeros(fitting)
                    gains += vectors_at(missed, (other,))[part] * weights[n_missed[other]]
                    fitting &= fitting - ONE
            vectors_at(shares, ())[part] = gains
        # If the row does not reach the leaf, the features that it misses share the loss of everything else.
        loss = arrivals
        for position in range(index(n_positions)):
            loss += shares[position]
        loss /= count
        for entry in range(count):
            shares[positions[entry]] = -loss


@inlined
def credit_leaves(rows: Patterns, workspace: Workspace, split: Any, values: np.ndarray, out: np.ndarray) -> None:
    """Add the shares of a split's one or two leaves to `out`, which is outputs by features by rows."""
    keys, pattern, column, shares = (
        rows.keys[split.level],
        rows.pattern[split.level],
        workspace.column,
        workspace.shares,
    )
    first_side = index(split.n_inner)  # With one leaf, the second side stands in for the first, at no value.
    for output in range(values.shape[1]):
        first, second = 0.0 if first_side else values[0, output], values[1, output]
        for position in range(index(split.n_positions)):
            for key in range(index(2 * rows.n_patterns[split.level - 1])):
                column[key] = first * shares[first_side, pattern[first_side, key], position]
                column[key] += second * shares[1, pattern[1, key], position]
            sums = out[output, workspace.features[position]]
            for row in range(index(len(keys))):
                sums[row] += column[keys[row]]


@kernel
def add_interventional_shap(
    order: SplitOrder,
    trees: np.ndarray,
    routes: Routes,
    rows: Patterns,
    background: Patterns,
    workspace: Workspace,
    out: np.ndarray,
) -> None:
    """Add some trees' SHAP values, summed over the background, to `out`: outputs by features by rows."""
    for tree in trees:
        for number in range(order.starts[tree], order.starts[tree + 1]):
            if workspace.stop[0]:
                return
            split = order.splits[number]
            level = split.level
            workspace.path[level], workspace.features[split.position] = number, split.feature
            for patterns in (rows, background):
                if level > 1:
                    enter(patterns, order.splits[workspace.path[level - 1]], split.side)
                sort_rows(patterns, split, order.steps, routes)
            for side in range(split.n_inner, 2):
                enter(rows, split, side)
                enter(background, split, side)
                share_leaf(rows, background, workspace, split, side)
            if split.n_inner < 2:
                credit_leaves(rows, workspace, split, order.values[number], out[order.first_output[tree] :])
