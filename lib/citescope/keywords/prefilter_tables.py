"""Builds the prefilter's tables from the patterns of a field."""

from collections.abc import Sequence
from itertools import chain, product

import numpy as np

from citescope.common.intrinsics import ALL_BITS
from citescope.common.splitmix import GOLDEN_GAMMA
from citescope.keywords.lexicon import build_lexicon, is_selective
from citescope.keywords.phrases import Word
from citescope.keywords.positions import ANY_DISTANCE
from citescope.keywords.prefilter import GATE_BITS, KEY_BYTES, Prefilter
from citescope.keywords.terms import AnyOf, Pattern
from citescope.keywords.wildcards import list_ascii_prefixes

MAX_SEQUENCES = 512  # for one proximity operator
_MAX_EXPANDED_LENGTH = 3

# Words in order, each with the number of other words that may follow it before the next.
type WordSequence = tuple[tuple[Word, int], ...]


def build_prefilter(patterns: Sequence[Pattern]) -> Prefilter:
    sequences = list(dict.fromkeys(chain.from_iterable(map(_expand_pattern, patterns))))
    lexicon, words = build_lexicon([tuple(word for word, _ in sequence) for sequence in sequences])
    distances = np.array([distance for sequence in sequences for _, distance in sequence], np.int32)
    required = np.array([is_selective(word) for word in words], bool) | (np.diff(lexicon.anchored_offsets) > 0)
    gated = [word for word, is_required in zip(words, required, strict=True) if is_required and word.text.isascii()]
    # The kernel looks up a word's first KEY_BYTES, and its first `prefix_length` bytes.
    prefix_length = min((_get_key_length(word) for word in gated if word.prefix), default=0)
    keys = {form[:KEY_BYTES] for word in gated if not word.prefix for form in word.forms}
    for word in gated:
        if word.prefix:
            keys |= list_ascii_prefixes(word.pattern or word.text, prefix_length)
    bits = np.zeros(2**GATE_BITS, bool)
    bits[np.array(list(keys), f"S{KEY_BYTES}").view("<u8") * GOLDEN_GAMMA >> np.uint64(64 - GATE_BITS)] = True
    gate = np.packbits(bits, bitorder="little").view(np.uint64)
    digit_mask = ALL_BITS if any(key[:1].isdigit() for key in keys) else np.uint64(0)
    return Prefilter(lexicon, required, distances, gate, np.uint64(256**prefix_length - 1), digit_mask)


def _get_key_length(word: Word) -> int:
    """Return a length that every match of the prefix `word` has, and whose prefixes are few enough to list."""
    min_length = len(word.literal) + word.pattern.count("?")
    return min(max(len(word.text), min(min_length, _MAX_EXPANDED_LENGTH), 1), KEY_BYTES)


def _expand_pattern(pattern: Pattern) -> list[WordSequence]:
    """Return word sequences of which every text that matches `pattern` contains at least one."""
    if isinstance(pattern, tuple):
        return [tuple((word, 0) for word in pattern)]
    if isinstance(pattern, AnyOf):
        return [sequence for option in pattern.options for sequence in _expand_pattern(option)]
    left, right = _expand_pattern(pattern.left), _expand_pattern(pattern.right)
    if len(left) * len(right) > MAX_SEQUENCES:
        return min(left, right, key=len)
    pairs, distance = list(product(left, right)), min(pattern.distance, ANY_DISTANCE)
    if pattern.is_nested:  # Its operands may overlap, so only their presence is tested.
        distance = ANY_DISTANCE
    elif not pattern.ordered:
        pairs += product(right, left)
    return [(*earlier[:-1], (earlier[-1][0], distance), *later) for earlier, later in pairs]
