"""Cells that hold lists: arrays, list literals of Python, JSON or R, and delimited text."""

import ast
import re
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from citescope.sources.table.cells import (
    ID_FIELDS,
    NAME_FIELDS,
    count_items,
    is_list,
    make_lists,
    may_contain,
    parse_labels,
    replace_substring,
    to_mask,
    transform_where,
    trim_text,
    unpack_lists,
    vectorize,
)

LABEL_LIST_COLUMNS = ("author_keywords", "index_keywords", "countries", "institutions")
LIST_COLUMNS = ("authors", "author_ids", "references", "cited", *LABEL_LIST_COLUMNS)
# Every list in text is first rewritten with this control character before each item.
MARK = "\x1f"
LIST_SYNTAX = rf"[;；|{MARK}]|^\["
LITERAL_ERRORS = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError)
_ESCAPED_SEMICOLON = "\x1e"
# The semicolons of an HTML entity and of an old Wiley DOI (…3.0.CO;2-9) are not delimiters.
_INNER_SEMICOLON = r"(?i)(&[a-z]{2,8}|&#x?[0-9a-f]+|\.0\.co);"
_LITERAL = r"""(?s)^(\[.*\]|\{.*\}|c\(.*\)|\(['"].*\))$"""
_ITEM = re.compile(r"""\s*+(?:u?('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")|([^,;|]++))""", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:u[dD][89abAB]\w\w\\u\w{4}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|x[0-9a-fA-F]{2}|.)")


def parse_lists(values: pa.Array, fallback_delimiter: str = "", fields: tuple[str, ...] = NAME_FIELDS) -> pa.ListArray:
    """Split each cell into trimmed items, with null for an empty item.

    `fallback_delimiter` is a regular expression. It splits the cells that are not literals and have no `;` or `|`.
    """
    if not is_list(values):
        text = trim_text(values, fields)
        if may_contain(text, "[{("):
            text = transform_where(
                text, pc.match_substring_regex(text, _LITERAL), lambda cells: _mark_literals(cells, fields)
            )
        is_unmarked = pc.invert(pc.starts_with(text, MARK))
        text = transform_where(text, is_unmarked, lambda cells: _mark_delimited(cells, fallback_delimiter))
        values = pc.split_pattern(_slice_bytes(text, 1), MARK)
    rows, items = unpack_lists(values)
    return make_lists(rows, trim_text(items, fields), len(values))


def drop_null_items(lists: pa.Array) -> pa.ListArray:
    rows, items = unpack_lists(lists)
    return make_lists(rows[to_mask(items.is_valid())], items.drop_null(), len(lists)) if items.null_count else lists


def make_distinct_lists(rows: np.ndarray, items: pa.Array, row_count: int) -> pa.ListArray:
    """Return `make_lists` without null or repeated items. The items of a row keep their order."""
    codes = items.dictionary_encode().indices.fill_null(-1).to_numpy()
    _, first = np.unique(rows.astype(np.int64) * (len(items) + 1) + codes + 1, return_index=True)
    first = np.sort(first[codes[first] >= 0])
    first = first[np.argsort(rows[first], kind="stable")]
    return make_lists(rows[first], items.take(first), row_count)


def parse_label_lists(lists: pa.Array) -> pa.ListArray:
    rows, items = unpack_lists(lists)
    return make_distinct_lists(rows, parse_labels(items), len(lists))


def pair_items(lists: pa.Array, others: pa.Array) -> pa.Array:
    """Return the item of `others` at the position of each item of `lists`; null where the two lengths differ."""
    lengths, other_lengths = count_items(lists), count_items(others)
    shifts = (np.cumsum(other_lengths) - other_lengths) - (np.cumsum(lengths) - lengths)
    indices = np.arange(lengths.sum()) + np.repeat(shifts, lengths)
    return others.flatten().take(pa.array(indices, mask=np.repeat(lengths != other_lengths, lengths)))


def make_authors(names: pa.Array, **fields: pa.Array) -> pa.ListArray:
    """Combine lists of names with other `fields`, each aligned with the flattened names. Drop the null names."""
    rows, items = unpack_lists(names)
    fields = {"id": pa.nulls(len(items), pa.string()), "name": parse_labels(items)} | fields
    authors = pa.StructArray.from_arrays(list(fields.values()), list(fields), mask=fields["name"].is_null())
    return drop_null_items(make_lists(rows, authors, len(names)))


def parse_authors(names: pa.Array, ids: pa.Array | None, fallback_delimiter: str) -> pa.ListArray:
    """Pair author names with their ids, which are in `ids` or in the author objects of `names`."""
    if ids is None and is_list(names):
        item_type = names.type.value_type
        ids = names if pa.types.is_struct(item_type) and set(ID_FIELDS) & set(item_type.names) else None
    elif ids is None and (is_objects := pc.starts_with(trim_text(names), "[{")).true_count:
        ids = pc.if_else(is_objects, names, None)
    lists = parse_lists(names, fallback_delimiter)
    if ids is None:
        return make_authors(lists)
    return make_authors(lists, id=pair_items(lists, parse_lists(ids, ",", ID_FIELDS)))


def mark_items(items: list[Any], fields: tuple[str, ...]) -> str:
    """Encode a Python list as a cell that `parse_lists` splits."""
    return MARK + MARK.join(item if type(item) is str else format_item(item, fields) for item in items)


def format_item(value: Any, fields: tuple[str, ...]) -> str:
    """Convert a JSON value to text. An object gives the first of `fields`, or a Crossref name or date."""
    if isinstance(value, dict):
        if "family" in value and fields == NAME_FIELDS:
            return ", ".join(str(value[part]) for part in ("family", "given") if value.get(part))
        if "date-parts" in value:
            return format_item(value["date-parts"], fields).replace(" ", "-")
        return format_item(next((value[name] for name in fields if value.get(name) is not None), None), fields)
    if isinstance(value, list):
        return " ".join(format_item(item, fields) for item in value)
    return "" if value is None else str(value)


def _slice_bytes(text: pa.Array, start: int, stop: int = 2**31) -> pa.Array:
    return pc.binary_slice(text.view(pa.binary()), start, stop).view(pa.string())


def _mark_delimited(text: pa.Array, fallback_delimiter: str) -> pa.Array:
    if may_contain(text, "&."):
        text = transform_where(
            text,
            pc.match_substring_regex(text, _INNER_SEMICOLON),
            lambda cells: pc.replace_substring_regex(cells, _INNER_SEMICOLON, rf"\1{_ESCAPED_SEMICOLON}"),
        )
    for delimiter in ";；|":
        text = replace_substring(text, delimiter, MARK)
    if fallback_delimiter:
        is_unsplit = pc.invert(pc.match_substring(text, MARK))
        text = transform_where(
            text, is_unsplit, lambda cells: pc.replace_substring_regex(cells, fallback_delimiter, MARK)
        )
    if may_contain(text, "\n"):  # A line break is a delimiter only in a cell that has no other.
        is_wrapped = pc.and_(pc.match_substring(text, "\n"), pc.match_substring(text, MARK))
        text = transform_where(text, is_wrapped, lambda cells: pc.replace_substring_regex(cells, r"\s*\n\s*", " "))
        text = pc.replace_substring(text, "\n", MARK)
    return pc.binary_join_element_wise("", replace_substring(text, _ESCAPED_SEMICOLON, ";"), MARK)


def _mark_literals(text: pa.Array, fields: tuple[str, ...]) -> pa.Array:
    for quote in "'\"":  # Lists of strings without escapes are the common case, and need no Python.
        item = rf"{quote}[^{quote}\\]*{quote}"
        is_simple = pc.match_substring_regex(text, rf"^\[{item}(, {item})*\]$")
        text = transform_where(text, is_simple, partial(_mark_simple_literals, quote))
    return transform_where(text, pc.invert(pc.starts_with(text, MARK)), vectorize(partial(_mark_literal, fields)))


def _mark_simple_literals(quote: str, text: pa.Array) -> pa.Array:
    items = pc.replace_substring(_slice_bytes(text, 2, -2), f"{quote}, {quote}", MARK)
    return pc.binary_join_element_wise("", items, MARK)


def _mark_literal(fields: tuple[str, ...], cell: str) -> str:
    for parse in (orjson.loads, ast.literal_eval) if cell.startswith("[{") else ():
        with suppress(*LITERAL_ERRORS):
            return mark_items(list(parse(cell)), fields)
    content = cell.removeprefix("c")[1:-1].strip()
    if re.fullmatch(r"[\d.\s]+", content):  # NumPy prints no commas.
        return mark_items(content.split(), fields)
    return mark_items([bare or _ESCAPE.sub(_unescape, quoted[1:-1]) for quoted, bare in _ITEM.findall(content)], fields)


def _unescape(escape: re.Match[str]) -> str:
    if len(code := escape[0]) == 2:
        return " " if code[1] in "nrt" else code[1]
    characters = code.encode().decode("unicode_escape", "replace")
    return characters.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
