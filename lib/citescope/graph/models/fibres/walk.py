"""A Markov chain that is uniform on the graphs with given degrees (after Gross, Petrovic and Stasi, 2017).

A move picks k edges and permutes their heads. It is as likely as its reverse, and a move that would give a loop or
use a pair twice counts as a step without a move, so no Metropolis ratio is needed. Every k is possible, since swaps
alone cannot connect every fibre.
"""

from typing import NamedTuple

import numpy as np

from citescope.common.kernel import kernel
from citescope.common.splitmix import GOLDEN_GAMMA, draw_bits, scale_to_index

# Up to this node count the occupied pairs are a bit matrix of at most 32 MB; above it, a hash table.
MAX_MATRIX_NODES = 1 << 14
# The percentages of moves that have two edges, and that change one-way and mutual pairs together.
SWAP_PERCENT, MIXED_PERCENT = 70, 10
# The probability in percent that a move of three or more edges grows by another edge.
GROWTH_PERCENT = 30
MAX_EXCURSION_STEPS = 200


class Fibre(NamedTuple):
    """A graph, and which of its statistics a walk preserves."""

    nodes: int
    ends: np.ndarray  # int32, one (tail, head) per row: the arcs, then the edges without direction
    arcs: int
    opposed_arcs: bool = False  # whether two opposite arcs may share a pair
    penalty: float = 0.0  # if positive, the number of such pairs is preserved too


def run_walk(fibre: Fibre, steps: int, seed: int) -> tuple[Fibre, int]:
    """Return the graph after `steps` steps, and the number of steps that changed it."""
    ends = fibre.ends.copy()
    if len(ends) < 2:
        return fibre, 0
    if fibre.nodes <= MAX_MATRIX_NODES:
        occupied = np.zeros(fibre.nodes**2 // 32 + 1, np.uint32)
    else:
        occupied = np.full(1 << (4 * (len(ends) + fibre.nodes)).bit_length(), -1, np.int64)
    penalty = fibre.penalty or None  # With None, Numba removes the penalty code.
    scratch, state = np.empty((4, 2 * ends.size), np.int64), np.uint64(seed)
    move_count = _run_steps(
        ends.reshape(-1), occupied, scratch, fibre.nodes, fibre.arcs, fibre.opposed_arcs, penalty, steps, state
    )
    return fibre._replace(ends=ends), move_count


@kernel(inline="always")
def _encode_pair(tail: int, head: int, nodes: int, ordered: bool) -> int:
    return tail * nodes + head if ordered else min(tail, head) * nodes + max(tail, head)


@kernel(inline="always")
def _toggle_key(occupied: np.ndarray, key: int) -> bool:
    """Insert or remove `key`, and return whether it was present. Toggling the same keys again undoes a move."""
    if occupied.itemsize == 8:
        return _toggle_hashed_key(occupied, key)
    word, bit = np.uint64(key >> 5), 1 << (key & 31)
    before = occupied[word]
    occupied[word] = before ^ bit
    return before & bit != 0


@kernel(_nrt=False)
def _toggle_hashed_key(occupied: np.ndarray, key: int) -> bool:
    mask = len(occupied) - 1
    slot = _hash_key(key, mask)
    while occupied[slot] != key:
        if occupied[slot] < 0:
            occupied[slot] = key
            return False
        slot = slot + 1 & mask
    next_slot = slot + 1 & mask
    while occupied[next_slot] >= 0:  # Backward-shift deletion keeps the following keys reachable.
        if next_slot - _hash_key(occupied[next_slot], mask) & mask >= next_slot - slot & mask:
            occupied[slot], slot = occupied[next_slot], next_slot
        next_slot = next_slot + 1 & mask
    occupied[slot] = -1
    return True


@kernel(inline="always")
def _hash_key(key: int, mask: int) -> np.int64:
    return np.int64(np.uint64(key) * GOLDEN_GAMMA >> np.uint64(32)) & mask


@kernel(_nrt=False)
def _toggle_edges(occupied: np.ndarray, ends: np.ndarray, nodes: int, ordered: bool) -> None:
    for end in range(0, len(ends), 2):
        _toggle_key(occupied, _encode_pair(ends[end], ends[end + 1], nodes, ordered))


@kernel(_nrt=False)
def _contains_key(occupied: np.ndarray, key: int) -> bool:
    _toggle_key(occupied, key)
    return not _toggle_key(occupied, key)


# Without reference counts, which would cost more than the move itself.
@kernel(_nrt=False)
def _run_steps(
    ends: np.ndarray,
    occupied: np.ndarray,
    scratch: np.ndarray,
    nodes: int,
    arcs: int,
    ordered: bool,
    penalty: float | None,
    steps: int,
    state: np.uint64,
) -> int:
    """With a `penalty`, the walk may visit graphs with another number of mutual pairs, at reduced probability.

    A whole excursion counts as one step, and one that lasts too long is undone. Both keep the chain reversible.
    """
    edges = len(ends) // 2 - arcs
    for node in range(nodes):  # A loop is then rejected like any occupied pair.
        _toggle_key(occupied, _encode_pair(node, node, nodes, ordered))
    _toggle_edges(occupied, ends, nodes, ordered)
    # The indices of the move's heads in `ends`, their new values, the toggled keys, and the graph before an excursion.
    picked, heads, toggled, saved_ends = scratch[0], scratch[1], scratch[2], scratch[3]
    move_count = mutual_surplus = excursion_steps = 0
    while steps > 0:
        state, bits = draw_bits(state)
        kind = scale_to_index(bits, 200)
        is_mixed = arcs > 0 and edges > 0 and kind < 2 * MIXED_PERCENT
        size = 0
        for phase in range(1 + is_mixed):
            directed = phase == 0 if is_mixed else edges == 0 or (arcs > 0 and kind & 1 == 0)
            # A random end of an undirected edge serves as its head, which orients the edge uniformly at random.
            first, choices, stride = (1, arcs, 2) if directed else (2 * arcs, 2 * edges, 1)
            start, grows = size, scale_to_index(bits >> np.uint64(32), 100) >= SWAP_PERCENT
            state, bits = draw_bits(state)
            picked[size] = first + stride * scale_to_index(bits, choices)
            picked[size + 1] = first + stride * scale_to_index(bits >> np.uint64(32), choices)
            heads[size], heads[size + 1] = ends[picked[size + 1]], ends[picked[size]]
            size += 2
            while grows and size - start < (arcs if directed else edges):
                state, bits = draw_bits(state)
                picked[size] = first + stride * scale_to_index(bits, choices)
                state, bits = draw_bits(state)
                # The edge joins a cycle of the permutation or starts one, as in a Fisher-Yates shuffle.
                other = start + scale_to_index(bits, size - start + 1)
                heads[size] = ends[picked[size]]
                heads[size], heads[other] = heads[other], heads[size]
                size += 1
                grows = scale_to_index(bits >> np.uint64(32), 100) < GROWTH_PERCENT
            if is_mixed:
                state, bits = draw_bits(state)
        is_rejected, changed, mutual_change = False, False, 0
        for i in range(size):  # An edge picked twice is missing the second time.
            tail, head = ends[picked[i] ^ 1], ends[picked[i]]
            toggled[i] = _encode_pair(tail, head, nodes, ordered)
            is_rejected |= not _toggle_key(occupied, toggled[i])
            if penalty is not None:
                mutual_change -= _contains_key(occupied, _encode_pair(head, tail, nodes, ordered))
        for i in range(size):
            tail = ends[picked[i] ^ 1]
            toggled[size + i] = _encode_pair(tail, heads[i], nodes, ordered)
            is_rejected |= _toggle_key(occupied, toggled[size + i])
            if penalty is not None:
                mutual_change += _contains_key(occupied, _encode_pair(heads[i], tail, nodes, ordered))
        if penalty is not None and not is_rejected:
            state, bits = draw_bits(state)
            is_rejected = scale_to_index(bits, 1 << 30) >= (1 << 30) * np.exp(
                penalty * (abs(mutual_surplus) - abs(mutual_surplus + mutual_change))
            )
            if not is_rejected and mutual_surplus == 0 and mutual_change != 0:
                for end in range(len(ends)):
                    saved_ends[end] = ends[end]
            mutual_surplus += 0 if is_rejected else mutual_change
        if is_rejected:
            for i in range(2 * size):
                _toggle_key(occupied, toggled[i])
        else:
            difference = np.uint64(0)  # Edges that share an end can swap heads without changing the graph.
            for i in range(size):
                tail, is_arc = ends[picked[i] ^ 1], picked[i] < 2 * arcs
                difference ^= draw_bits(np.uint64(_encode_pair(tail, ends[picked[i]], nodes, is_arc)))[1]
                difference ^= draw_bits(np.uint64(_encode_pair(tail, heads[i], nodes, is_arc)))[1]
                ends[picked[i]] = heads[i]
            changed = difference != 0
        if penalty is not None and mutual_surplus != 0:
            excursion_steps += 1
            if excursion_steps < MAX_EXCURSION_STEPS:
                continue
            _toggle_edges(occupied, ends, nodes, ordered)
            for end in range(len(ends)):
                ends[end] = saved_ends[end]
            _toggle_edges(occupied, ends, nodes, ordered)
            changed, mutual_surplus = False, 0
        move_count += changed
        steps, excursion_steps = steps - 1, 0
    return move_count
