import numba
import numpy as np

from citescope.common.splitmix import draw_bits, scale_to_index

# The first outputs of the reference implementation, splitmix64.c, for this seed.
SEED = 1234567
EXPECTED_BITS = [
    6457827717110365317,
    3203168211198807973,
    9817491932198370423,
    4593380528125082431,
    16408922859458223821,
]


@numba.njit
def draw_sequence(state, count, bound):
    bits, indices = np.empty(count, np.uint64), np.empty(count, np.int64)
    for index in range(count):
        state, bits[index] = draw_bits(state)
        indices[index] = scale_to_index(bits[index], bound)
    return bits, indices


def test_compiled_generator_matches_reference_outputs():
    bits, indices = draw_sequence(np.uint64(SEED), len(EXPECTED_BITS), 1000)
    assert bits.tolist() == EXPECTED_BITS
    assert indices.tolist() == [value % 2**32 * 1000 // 2**32 for value in EXPECTED_BITS]


def test_array_generator_matches_reference_outputs():
    states = np.full(2, SEED, np.uint64)
    for expected in EXPECTED_BITS:
        states, bits = draw_bits(states)
        assert bits.tolist() == [expected, expected]
