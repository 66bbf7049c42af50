import numpy as np

from citescope.keywords.spans import Spans


def split_lines(buffer):
    """The lines of a buffer, without their line feeds."""
    data = np.frombuffer(buffer, np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    if len(data) and data[-1] != ord("\n"):
        ends = np.append(ends, len(data))
    return Spans(data, np.append(0, ends + 1)[:-1], ends)
