"""Writes one line of text per row with Arrow's string kernels, so that no row becomes a Python object."""

from collections.abc import Callable, Mapping

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from citescope.keywords.spans import concatenate_spans

_BATCH_ROWS = 16_384
# Line breaks, and the characters that XML forbids or JSON would have to escape.
_UNPRINTABLE = r"[\x00-\x1f\x{85}\x{2028}\x{2029}\x{fffe}\x{ffff}]+"


def join_parts(*parts: str | pa.Array) -> pa.Array:
    """Concatenate `parts` element-wise. The result is null where any part is null."""
    return pc.binary_join_element_wise(
        *(part if isinstance(part, str) else part.cast(pa.string()) for part in parts), ""
    )


def join_optional(*parts: str | pa.Array) -> pa.Array:
    """Like `join_parts`, but the result is empty where any part is null."""
    return join_parts(*parts).fill_null("")


def escape_strings(strings: pa.Array, replacements: Mapping[str, str]) -> pa.Array:
    """Replace line breaks and control characters by spaces, then apply `replacements` in order."""
    # The regular expression is slow, so it runs only on the strings that can match it.
    needs_regex = pc.invert(pc.ascii_is_printable(strings)).fill_null(False)
    if needs_regex.true_count:
        cleaned = pc.replace_substring_regex(strings.filter(needs_regex), _UNPRINTABLE, " ")
        strings = pc.replace_with_mask(strings, needs_regex, cleaned)
    original_bytes = bytes(concatenate_spans(strings))
    for character, replacement in replacements.items():
        if character.encode() in original_bytes:
            strings = pc.replace_substring(strings, character, replacement)
    return strings


def write_numbers(file: pa.NativeFile, table: pa.Table) -> None:
    """Write each row of a numeric `table` as one space-separated line."""
    pyarrow.csv.write_csv(
        table, file, pyarrow.csv.WriteOptions(include_header=False, batch_size=_BATCH_ROWS, delimiter=" ")
    )


def write_lines(
    file: pa.NativeFile, table: pa.Table, format_rows: Callable[[pa.RecordBatch], pa.Array], skip_bytes: int = 0
) -> None:
    """Write the strings that `format_rows` gives for `table`, without the first `skip_bytes` bytes."""
    for batch in table.to_batches(_BATCH_ROWS):
        if batch.num_rows:
            file.write(concatenate_spans(format_rows(batch))[skip_bytes:])
            skip_bytes = 0
