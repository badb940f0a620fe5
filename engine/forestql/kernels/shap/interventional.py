"""Exact SHAP values, where a feature that is left out takes its value from a row of the background.

A row misses a feature of a leaf's path if its value turns off the path. Mixing a row with one of the background
reaches the leaf only if no feature is missed by both, and then the Shapley values depend on nothing but which
features each one misses. So on the way down a tree, the rows and the background are each sorted into patterns, the
sets of features missed so far, and at a leaf the work is done for each two patterns and not for each two rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers

from forestql.kernels.compiler import index, inlined, kernel
from forestql.kernels.shap.simd import WIDTH, lanes, lanes_at
from forestql.kernels.shap.split_order import SplitOrder
from forestql.kernels.walk import Routes, next_node

ONE, SCRAMBLE = index(1), index(0x9E3779B97F4A7C15)
trailing_zeros: Any = numbers.trailing_zeros


class Patterns(NamedTuple):
    """Rows, sorted along the current path. A row's key at a split is twice its pattern plus the side it takes."""

    cells: np.ndarray  # Features by rows.
    coded: bool
    keys: np.ndarray  # Levels by rows.
    tally: np.ndarray  # Levels by keys: how many rows have it.
    pattern: np.ndarray  # Levels by sides by keys: the pattern that the key has at that child.
    misses: np.ndarray  # Levels by patterns by words: a bit for each slot, at the child that was entered last.
    n_patterns: np.ndarray  # Levels.
    sizes: np.ndarray  # Patterns: how many rows have it, at the child that was entered last.
    table: np.ndarray  # A hash table of patterns.


class Workspace(NamedTuple):
    """For the work at a leaf. Slots come in lanes, so they are a multiple of WIDTH."""

    weights: np.ndarray  # By a row's misses and a background row's: the Shapley weight of one of the latter.
    missed: np.ndarray  # Background patterns by slots: how many rows have the pattern, if it misses the slot.
    n_missed: np.ndarray  # Background patterns.
    missers: np.ndarray  # Words by slots: a bit for each background pattern that misses the slot.
    slots: np.ndarray  # Those that one pattern misses.
    shares: np.ndarray  # Sides by row patterns by slots: SHAP values for a leaf of value 1, summed over the background.
    column: np.ndarray  # Keys.
    features: np.ndarray  # Slots.
    path: np.ndarray  # The split at each level.
    stop: np.ndarray  # One flag, which another thread sets to end the work early.


@inlined
def sort_rows(crowd: Patterns, split: Any, steps: np.ndarray, routes: Routes) -> None:
    """Give each row its key at a split."""
    level, node, bound, flip = split.level, split.node, split.bound, index(split.right_side == 0)
    cells, keys, tally = crowd.cells[split.feature], crowd.keys[level], crowd.tally[level]
    keys_above, pattern, left = crowd.keys[level - 1], crowd.pattern[level - 1, split.side], index(steps[node].left)
    for key in range(2 * crowd.n_patterns[level - 1]):
        tally[key] = 0
    for row in range(index(len(cells))):
        goes_right = next_node(steps, routes, node, cells[row]) - left if crowd.coded else index(cells[row] > bound)
        key = index(2) * pattern[keys_above[row]] + (goes_right ^ flip)
        keys[row] = key
        tally[key] += 1


@inlined
def enter(crowd: Patterns, split: Any, side: int) -> None:
    """Find the patterns at one child of a split. Only a repeated feature makes two keys alike."""
    level, slot, is_repeat = split.level, split.slot, split.earlier_level > 0
    above, misses, table, sizes = crowd.misses[level - 1], crowd.misses[level], crowd.table, crowd.sizes
    tally, pattern, n_words = crowd.tally[level], crowd.pattern[level, side], index(misses.shape[1])
    n_keys, count, places = index(2 * crowd.n_patterns[level - 1]), index(0), ONE
    while is_repeat and places < index(2) * n_keys:
        places *= index(2)
    for place in range(places):
        table[place] = 0
    for key in range(n_keys):
        found = index(0)
        if tally[key]:
            found, sizes[count] = count, 0
            for word in range(n_words):
                misses[count, word] = above[key >> ONE, word]
            misses[count, index(slot // 64)] |= ((key & ONE) ^ index(side)) << index(slot % 64)
            if is_repeat:
                found = look_up(table, places, misses, count)
            sizes[found] += tally[key]
            count += index(found == count)
        pattern[key] = found
    crowd.n_patterns[level] = count


@inlined
def look_up(table: np.ndarray, places: int, misses: np.ndarray, new: int) -> int:
    """The first pattern that equals a new one, which may be itself. The table holds patterns plus 1."""
    place = index(0)
    for word in range(index(misses.shape[1])):
        place = (place + misses[new, word]) * SCRAMBLE
    place >>= index(40)
    while table[place & (places - ONE)]:
        other, difference = table[place & (places - ONE)] - ONE, index(0)
        for word in range(index(misses.shape[1])):
            difference |= misses[other, word] ^ misses[new, word]
        if not difference:
            return other
        place += ONE
    table[place & (places - ONE)] = new + ONE
    return new


@inlined
def list_slots(misses: np.ndarray, slots: np.ndarray) -> int:
    count = index(0)
    for word in range(index(len(misses))):
        bits = misses[word]
        while bits:
            slots[count] = index(64) * word + trailing_zeros(bits)
            count, bits = count + ONE, bits & (bits - ONE)
    return count


@inlined
def share_leaf(rows: Patterns, background: Patterns, room: Workspace, split: Any, side: int) -> None:
    """Fill one side of room.shares, once both crowds have entered that leaf."""
    level, n_slots = split.level, np.int64(split.n_slots)
    missed, missers, slots, n_missed = room.missed, room.missers, room.slots, room.n_missed
    n_others, n_lanes, arrivals = index(background.n_patterns[level]), index(-(-n_slots // WIDTH)), 0.0
    n_words = (n_others + index(63)) >> index(6)
    for word in range(n_words):
        for slot in range(n_slots):
            missers[word, slot] = 0
    for other in range(n_others):
        for part in range(n_lanes):
            lanes_at(missed, (other,))[part] = lanes(0.0)
        n_missed[other] = list_slots(background.misses[level, other], slots)
        arrivals += 0 if n_missed[other] else background.sizes[other]
        for place in range(n_missed[other]):
            missed[other, slots[place]] = background.sizes[other]
            missers[other >> index(6), slots[place]] |= ONE << (other & index(63))
    for pattern in range(index(rows.n_patterns[level])):
        count, shares = list_slots(rows.misses[level, pattern], slots), room.shares[side, pattern]
        weights = room.weights[count]
        for part in range(n_lanes):
            gains = lanes(0.0)
            for word in range(n_words):
                first = index(64) * word
                fitting = ~index(0) >> (index(64) - min(index(64), n_others - first))
                for place in range(count):
                    fitting &= ~missers[word, slots[place]]
                while fitting:
                    other = first + trailing_zeros(fitting)
                    gains += lanes_at(missed, (other,))[part] * weights[n_missed[other]]
                    fitting &= fitting - ONE
            lanes_at(shares, ())[part] = gains
        # If the row does not reach the leaf, the features that it misses share the loss of everything else.
        loss = arrivals
        for slot in range(index(n_slots)):
            loss += shares[slot]
        loss /= count
        for place in range(count):
            shares[slots[place]] = -loss


@inlined
def credit_leaves(rows: Patterns, room: Workspace, split: Any, values: np.ndarray, out: np.ndarray) -> None:
    """Add the shares of a split's one or two leaves to `out`, which is outputs by features by rows."""
    keys, pattern, column, shares = rows.keys[split.level], rows.pattern[split.level], room.column, room.shares
    first_side = index(split.n_inner)  # With one leaf, the second side stands in for the first, at no value.
    for output in range(values.shape[1]):
        first, second = 0.0 if first_side else values[0, output], values[1, output]
        for slot in range(index(split.n_slots)):
            for key in range(index(2 * rows.n_patterns[split.level - 1])):
                column[key] = first * shares[first_side, pattern[first_side, key], slot]
                column[key] += second * shares[1, pattern[1, key], slot]
            sums = out[output, room.features[slot]]
            for row in range(index(len(keys))):
                sums[row] += column[keys[row]]


@kernel
def add_interventional_shap(
    tour: SplitOrder,
    trees: np.ndarray,
    routes: Routes,
    rows: Patterns,
    background: Patterns,
    room: Workspace,
    out: np.ndarray,
) -> None:
    """Add some trees' SHAP values, summed over the background, to `out`: outputs by features by rows."""
    for tree in trees:
        for number in range(tour.starts[tree], tour.starts[tree + 1]):
            if room.stop[0]:
                return
            split = tour.splits[number]
            level = split.level
            room.path[level], room.features[split.slot] = number, split.feature
            for crowd in (rows, background):
                if level > 1:
                    enter(crowd, tour.splits[room.path[level - 1]], split.side)
                sort_rows(crowd, split, tour.steps, routes)
            for side in range(split.n_inner, 2):
                enter(rows, split, side)
                enter(background, split, side)
                share_leaf(rows, background, room, split, side)
            if split.n_inner < 2:
                credit_leaves(rows, room, split, tour.values[number], out[tour.first_output[tree] :])
