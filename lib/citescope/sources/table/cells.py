"""Column conversions: text, flags, integers, ids and list arrays."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.errors import InputError
from citescope.keywords.spans import concatenate_spans

Cells = dict[str, pa.Array]  # a batch of unparsed rows, under citescope's column names

# What pandas, R, databases and spreadsheets write for a missing value.
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "None", "null", "NULL", "\\N")
_MISSING, _MAX_MISSING_LENGTH = pa.array(MISSING), pa.scalar(max(map(len, MISSING)), pa.int32())
# The fields that hold the name and the id of a nested value, such as an author, a venue or a reference.
NAME_FIELDS = ("name", "display_name", "raw", "author")
ID_FIELDS = ("id", "_id", "authorId", "author_id", "paperId", "author", "doi", "DOI")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_DOI_PREFIX = r"^(?:(?:https?://)?(?:dx\.|www\.)?doi\.org/|(?:info:)?doi[:/ ] *)"
_OPENALEX_PREFIX = "https://openalex.org/"


def make_cells(rows: Sequence[Sequence[str]], indices: Mapping[str, int]) -> Cells:
    return {column: pa.array([row[index] for row in rows], pa.string()) for column, index in indices.items()}


def is_list(values: pa.Array) -> bool:
    return isinstance(values.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def unpack_lists(lists: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Return the row of each item, and the items."""
    return np.repeat(np.arange(len(lists)), count_items(lists)), lists.flatten()


def count_items(lists: pa.Array) -> np.ndarray:
    return pc.list_value_length(lists).fill_null(0).to_numpy()


def make_lists(rows: np.ndarray, items: pa.Array, row_count: int) -> pa.ListArray:
    """Return the inverse of `unpack_lists`. `rows` must be sorted."""
    offsets = np.append(0, np.cumsum(np.bincount(rows, minlength=row_count)))
    return pa.ListArray.from_arrays(offsets.astype(np.int32), items)


def to_mask(values: pa.Array) -> np.ndarray:
    """Convert an Arrow Boolean array to NumPy, with False for null."""
    return values.fill_null(False).to_numpy(zero_copy_only=False)


def may_contain(text: pa.Array, characters: str) -> bool:
    """Return False if no value has any of `characters`. This searches the buffer, which is faster than each value."""
    content = bytes(concatenate_spans(text))
    return any(character.encode() in content for character in characters)


def replace_substring(text: pa.Array, pattern: str, replacement: str) -> pa.Array:
    return pc.replace_substring(text, pattern, replacement) if may_contain(text, pattern[0]) else text


def transform_where(values: pa.Array, mask: pa.Array, transform: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Apply an expensive `transform` only to the values where `mask` is true."""
    if mask.true_count == len(values):
        return transform(values)
    if not mask.true_count:
        return values
    return pc.replace_with_mask(values, mask.fill_null(False), transform(values.filter(mask)))


def vectorize(function: Callable[[str], str | None]) -> Callable[[pa.Array], pa.Array]:
    """Return a function that maps an array of strings, calling `function` once for each distinct value."""

    def map_values(values: pa.Array) -> pa.Array:
        encoded = values.dictionary_encode()
        return pa.array(map(function, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)

    return map_values


def cast_to_text(values: pa.Array, fields: tuple[str, ...] = NAME_FIELDS) -> pa.Array:
    """Convert values of any type to strings, with null for a missing value."""
    return _nullify_missing(_cast_to_strings(values, fields))


def _nullify_missing(text: pa.Array) -> pa.Array:
    is_short = pc.less_equal(pc.binary_length(text), _MAX_MISSING_LENGTH)
    is_missing = pc.is_in(text.filter(is_short), _MISSING)
    if not is_missing.true_count:
        return text
    # A new validity bitmap over the same buffers avoids copying every abstract.
    is_valid = pc.invert(pc.replace_with_mask(is_short.fill_null(True), is_short.fill_null(False), is_missing))
    _, offsets, content = text.buffers()
    return pa.StringArray.from_buffers(len(text), offsets[4 * text.offset :], content, is_valid.buffers()[1])


def _cast_to_strings(values: pa.Array, fields: tuple[str, ...]) -> pa.Array:
    data_type = values.type
    if data_type == pa.string():
        return values
    if pa.types.is_struct(data_type):
        if names := [name for name in fields if data_type.get_field_index(name) >= 0]:
            return pc.coalesce(*(_cast_to_strings(pc.struct_field(values, name), fields) for name in names))
    elif is_list(values):
        rows, items = unpack_lists(values)
        lists = make_lists(rows, _cast_to_strings(items, fields).fill_null(""), len(values))
        return pc.binary_join(lists, "|" if fields == ID_FIELDS else " ")
    elif pa.types.is_dictionary(data_type):
        return _cast_to_strings(values.dictionary_decode(), fields)
    elif pa.types.is_floating(data_type) or pa.types.is_decimal(data_type):
        is_whole, integer_type = pc.equal(pc.floor(values), values), pa.decimal128(38, 0)
        if pa.types.is_floating(data_type):
            is_whole, integer_type = pc.and_(is_whole, pc.less(pc.abs(values), 2.0**53)), pa.int64()
        integers = pc.if_else(is_whole, values, pa.scalar(None, data_type)).cast(integer_type)
        return pc.coalesce(integers.cast(pa.string()), values.cast(pa.string()))
    elif pa.types.is_timestamp(data_type):
        return values.cast(pa.date32()).cast(pa.string())
    elif isinstance(data_type, pa.BaseExtensionType):  # such as a pandas period or a UUID
        return pa.array(values.to_pandas().map(str, na_action="ignore"), pa.string(), from_pandas=True)
    elif not pa.types.is_duration(data_type):
        with suppress(pa.ArrowException):
            return values.cast(pa.string())
    raise InputError(
        f"The table has a column of {data_type} values where text is expected. Convert it, or map another column or "
        'a nested field under [source.columns], as in references = "references.id".'
    )


def trim_text(values: pa.Array, fields: tuple[str, ...] = NAME_FIELDS) -> pa.Array:
    """Return `cast_to_text(values)` without surrounding whitespace."""
    return _nullify_missing(pc.utf8_trim(_cast_to_strings(values, fields), " \t\r\n\0\xa0\u200b\u3000\ufeff"))


def parse_labels(values: pa.Array) -> pa.Array:
    """Return titles or names in NFC, with plain spaces for line breaks, tabs and no-break spaces."""
    text = trim_text(values)
    normalize = vectorize(lambda label: unicodedata.normalize("NFC", " ".join(label.replace("\0", "").split())))
    return transform_where(text, pc.match_substring_regex(text, r"[\x00\t\r\n\xa0\x{300}-\x{36f}]"), normalize)


def parse_flags(values: pa.Array, column: str) -> pa.Array:
    words = pc.ascii_lower(trim_text(values)).fill_null("false")
    flags = pc.is_in(words, pa.array(["true", "t", "yes", "y", "1", "1.0", column]))
    is_known = pc.or_(flags, pc.is_in(words, pa.array(["false", "f", "no", "n", "0", "0.0"])))
    for word in words.filter(pc.invert(is_known))[:1].to_pylist():
        raise InputError(
            f"The table's {column} column holds {word[:60]!r}. Write true or false, or omit the column with "
            f'{column} = "" under [source.columns].'
        )
    return flags


def parse_counts(values: pa.Array) -> pa.Array:
    """Parse whole numbers such as 1234, 1,234 and 1234.0. Any other value is null."""
    digits = pc.replace_substring_regex(trim_text(values), r"[.,]00?$|[,.' \xa0](\d{3})", r"\1")
    return pc.if_else(pc.match_substring_regex(digits, r"^\d{1,9}$"), digits, None).cast(pa.int32())


def reject_rounded_ids(ids: pa.Array, file: object) -> pa.Array:
    """Return `ids`. Raise InputError if one is in scientific notation, and so has lost digits."""
    if may_contain(ids, "+"):
        for rounded in ids.filter(pc.match_substring_regex(ids, r"^\d([.,]\d+)?[eE]\+\d+$"))[:1]:
            raise InputError(
                f"{file} has the id {rounded}, a number that a spreadsheet or another program has rounded. "
                "Export the table again with its id columns as text."
            )
    return ids


def normalize_ids(ids: pa.Array) -> pa.Array:
    """Normalise ids: DOIs bare and lower-case, OpenAlex ids without their URL, `12.0` as `12`, full width as ASCII."""
    ids = transform_where(ids, pc.invert(pc.string_is_ascii(ids)), vectorize(lambda text: text.translate(_FULL_WIDTH)))
    return transform_where(ids, pc.match_substring(ids, "."), _normalize_dotted_ids) if may_contain(ids, ".") else ids


def _normalize_dotted_ids(ids: pa.Array) -> pa.Array:
    is_doi = pc.match_substring_regex(ids, rf"(?i){_DOI_PREFIX}?10\.\d+(\.\d+)*(/|%2f)")
    ids = transform_where(ids, is_doi, normalize_dois)
    has_url = pc.starts_with(ids, _OPENALEX_PREFIX)
    ids = transform_where(ids, has_url, lambda urls: pc.utf8_slice_codeunits(urls, len(_OPENALEX_PREFIX)))
    is_float = pc.ends_with(ids, ".0")
    return transform_where(ids, is_float, lambda floats: pc.replace_substring_regex(floats, r"^(\d+)\.0$", r"\1"))


def normalize_dois(dois: pa.Array) -> pa.Array:
    """Return DOIs in lower case, without a prefix or URL escapes."""
    dois = pc.utf8_lower(transform_where(dois, pc.match_substring(dois, "%"), vectorize(unquote)))
    has_prefix = pc.invert(pc.starts_with(dois, "10."))
    return transform_where(dois, has_prefix, lambda urls: pc.replace_substring_regex(urls, _DOI_PREFIX, ""))
