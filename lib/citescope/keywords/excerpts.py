"""An excerpt is the UTF-8 text around a match, with a control character on either side of the match."""

from typing import NamedTuple

START_MARK, END_MARK = 0x02, 0x03
MAX_EXCERPT_BYTES = 480  # without the marks


class Excerpt(NamedTuple):
    text: str
    match_start: int  # character offsets in `text`
    match_end: int


def decode_excerpt(stored: bytes) -> Excerpt:
    """Decode a `stored` excerpt, with runs of white space collapsed."""
    marked = " ".join(stored.decode(errors="replace").split())
    before, _, remainder = marked.partition(chr(START_MARK))
    match, _, after = remainder.partition(chr(END_MARK))
    return Excerpt(before + match + after, len(before), len(before) + len(match))
