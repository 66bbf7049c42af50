"""SplitMix64 (Steele, Lea and Flood, 2014): its bit mixer and its random number generator.

Inside a `@kernel` these functions are compiled with it. Called from Python on uint64 arrays, they run in NumPy
and compile nothing.
"""

import numpy as np
from numba.extending import register_jitable

# 2**64 divided by the golden ratio: the generator's increment, and the multiplier of Fibonacci hashing.
GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@register_jitable(inline="always")
def mix_bits[Bits: (np.uint64, np.ndarray)](bits: Bits) -> Bits:
    """Return the SplitMix64 finaliser of `bits`: a bijective hash in which each input bit affects every output bit."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@register_jitable(inline="always")
def draw_bits[Bits: (np.uint64, np.ndarray)](state: Bits) -> tuple[Bits, Bits]:
    """Return the generator's next state and 64 random bits. Any uint64 is a valid seed for `state`."""
    state = state + GOLDEN_GAMMA
    return state, mix_bits(state)


@register_jitable(inline="always")
def scale_to_index(bits: np.uint64, bound: int) -> np.int64:
    """Map the low 32 of the random `bits` to an integer in [0, `bound`), for a `bound` of at most 2**32."""
    return np.int64((bits & np.uint64(0xFFFFFFFF)) * np.uint64(bound) >> np.uint64(32))
