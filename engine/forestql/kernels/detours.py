"""A detour is a walk that has left its row's own path because one feature, or group of them, has other values.

Kernels keep many detours in a list and step each in turn, so that none waits on a branch or a cache miss.
Each is one word: its node, its row within a batch, and what was changed.
"""

from forestql.kernels.compiler import index, inlined

# How many steps the detours take before the finished ones are filtered out. Filtering writes to addresses that depend
# on what it has just read, which holds up the reads that follow, so it is kept apart from the stepping.
STRIDE = 4


@inlined
def detour_of(node: int, row: int, changed: int) -> int:
    return index(node) | index(row) << index(32) | index(changed) << index(48)


@inlined
def parts_of(detour: int) -> tuple[int, int, int]:
    return detour & index(0xFFFFFFFF), detour >> index(32) & index(0xFFFF), detour >> index(48)
