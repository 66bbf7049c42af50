"""Each export format's conventions, applied to its cells. The result has the columns and types of a generic table."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.errors import InputError
from citescope.sources.exports import affiliations, keys
from citescope.sources.exports.formats import ExportFormat
from citescope.sources.exports.references import extract_value
from citescope.sources.table.cells import (
    Cells,
    count_items,
    is_list,
    make_lists,
    normalize_dois,
    replace_substring,
    trim_text,
    unpack_lists,
)
from citescope.sources.table.dates import YearAndDate, parse_date
from citescope.sources.table.lists import LABEL_LIST_COLUMNS, MARK, drop_null_items, parse_lists

ORCID = r"(?P<value>\d{4}-\d{4}-\d{4}-\d{3}[\dX])"
_PLACEHOLDER = r"(?i)^\[(no (author name|author id|abstract|title) available|anonymous)\]$"
_NAME_SUFFIX = r", ((?:\p{Lu}\p{Ll}?\.[ -]?)+|Jr|Sr|II|III|IV)(,|$)"


def apply_conventions(cells: Cells, export_format: ExportFormat) -> Cells:
    """Return `cells` with an `id` column, with lists split, and with placeholders replaced by null."""
    cells = {
        column: replace_substring(values, "\xa0", " ") if values.type == pa.string() else values
        for column, values in cells.items()
    }
    for column in cells.keys() & {"title", "abstract", "authors", "author_ids", "full_names"}:
        if not is_list(cells[column]):
            cells[column] = _remove_placeholders(cells[column])
    if convert := _CONVERTERS.get(export_format.name):
        convert(cells)
    for column in cells.keys() & {"authors", "author_ids", "short_names", "orcids", *LABEL_LIST_COLUMNS}:
        cells[column] = _split(cells[column], export_format.list_delimiter.strip())
    if ids := [trim_text(cells[column]) for column in ("id", "doi", "short_reference") if column in cells]:
        if "id" in cells and "doi" in cells:
            ids[1] = normalize_dois(ids[1])
        cells["id"] = pc.coalesce(*ids)
    if "type" in cells and "retracted" not in cells:
        types = trim_text(cells["type"])
        cells["retracted"] = pc.match_substring_regex(types, r"(?i)(^|; ?)retracted( publication)?(;|$)")
        cells["type"] = pc.replace_substring_regex(types, ";.*", "")
    return cells


def _remove_placeholders(values: pa.Array) -> pa.Array:
    text = trim_text(values)
    is_placeholder = pc.match_substring_regex(text, _PLACEHOLDER)
    return pc.if_else(is_placeholder, None, text) if is_placeholder.true_count else text


def _split(values: pa.Array, delimiter: str) -> pa.Array:
    """Split at the declared delimiter only. A trailing delimiter adds no item."""
    if not is_list(values):
        text = pc.utf8_rtrim(trim_text(values), ";")
        if delimiter == ";":
            text = replace_substring(text, "&amp;", "&")
        values = pc.split_pattern(text, delimiter)
    rows, items = unpack_lists(values)
    return make_lists(rows, _remove_placeholders(items), len(values))


def _convert_wos(cells: Cells) -> None:
    if "id" in cells:  # Accession numbers once had the prefix ISI.
        cells["id"] = pc.replace_substring_regex(trim_text(cells["id"]), "^ISI:", "WOS:")
    if "short_names" in cells:
        short_names = cells["short_names"] = _split(cells["short_names"], ";")
        names = _split(cells.get("authors", short_names), ";")
        cells["authors"] = pc.if_else(count_items(names) > 0, names, short_names)
        if "named_orcids" in cells:
            cells["orcids"] = _match_orcids(cells["authors"], drop_null_items(_split(cells["named_orcids"], ";")))
    if "addresses" in cells:
        addresses = affiliations.split_addresses(cells["addresses"])
        cells["countries"] = affiliations.extract_countries(addresses)
        # The unified names are preferred to those in the addresses.
        institutions = _split(cells.get("institutions", pa.nulls(len(addresses))), ";")
        is_missing = count_items(institutions) == 0
        missing = pc.if_else(is_missing, addresses, None)
        cells["institutions"] = pc.if_else(is_missing, affiliations.extract_institutions(missing, True), institutions)
    _convert_wos_dates(cells)


def _convert_wos_dates(cells: Cells) -> None:
    """PD holds a month and perhaps a day, without the year. An early-access paper without PY has its month in EA."""
    empty = pa.repeat("", len(next(iter(cells.values()))))
    columns = (trim_text(cells.get(column, empty)).fill_null("") for column in ("year", "month", "early_access"))
    encoded = pc.binary_join_element_wise(*columns, MARK).dictionary_encode()
    years, dates = [], []
    for year_text, month, early_access in (text.split(MARK)[:3] for text in encoded.dictionary.to_pylist()):
        year = _parse_wos_date(year_text)[0]
        date_year, date = _parse_wos_date(f"{month} {year}" if year else early_access)
        years.append(str(year or date_year or (year_text and "unreadable")))
        dates.append(date if year in (None, date_year) else None)
    cells["year"] = pa.array(years, pa.string()).take(encoded.indices)
    cells["date"] = pa.array(dates, pa.date32()).take(encoded.indices)


def _parse_wos_date(text: str) -> YearAndDate:
    try:
        return parse_date(text[:60], order=None)
    except InputError:  # Web of Science writes no ambiguous date, so a spreadsheet has rewritten this one.
        return None, None


def _match_orcids(authors: pa.Array, named_orcids: pa.Array) -> pa.Array:
    """Give each `Name/ORCID` to the paper's one author with that full name, or else with that surname and initial."""
    (rows, names), (orcid_rows, entries) = unpack_lists(authors), unpack_lists(named_orcids)
    names, owners = keys.fold_text(names), keys.fold_text(pc.replace_substring_regex(entries, "/.*", ""))
    swapped = pc.replace_substring_regex(owners, "^([^,]*), *(.*)", r"\2, \1")

    def abbreviate(text: pa.Array) -> pa.Array:
        return pc.replace_substring_regex(text, r"^([^,]*, *.).*", r"\1")

    matches, is_used = np.full(len(names), -1), np.zeros(len(entries), bool)
    for author_text, owner_text in ((names, owners), (names, swapped), (abbreviate(names), abbreviate(owners))):
        author_keys = keys.combine_keys(rows, keys.hash_letters(author_text))
        owner_keys = np.where(is_used, 0, keys.combine_keys(orcid_rows, keys.hash_letters(owner_text)))
        order = np.argsort(owner_keys)
        author, position = keys.join_keys(owner_keys[order], np.where(matches < 0, author_keys, 0))
        entry = order[position]
        is_unique = (np.bincount(author)[author] == 1) & (np.bincount(entry)[entry] == 1)
        matches[author[is_unique]], is_used[entry] = entry[is_unique], True
    return make_lists(rows, entries.take(pa.array(matches, mask=matches < 0)), len(authors))


def _convert_scopus(cells: Cells) -> None:
    if "link" in cells:  # EID is optional in an export, but Link contains it.
        eids = extract_value(trim_text(cells["link"]), r"(?:eid=2-s2\.0-|/publications/)(?P<value>\d+)")
        eids = pc.binary_join_element_wise("2-s2.0-", eids, "")
        cells["id"] = pc.coalesce(trim_text(cells["id"]), eids) if "id" in cells else eids
    if "authors" in cells and not is_list(bylines := cells["authors"]):
        if "full_names" not in cells:  # Before 2023 commas separated the authors, as in `Orlan B., Timsk C.D., Jr.`.
            protected = bylines
            for _ in range(2):
                protected = pc.replace_substring_regex(protected, _NAME_SUFFIX, MARK + r"\1\2")
            separated = pc.replace_substring(pc.replace_substring(protected, ", ", ";"), MARK, ", ")
            bylines = pc.if_else(pc.match_substring(bylines, ";"), bylines, separated)
        cells["short_names"] = bylines
        full_names = pc.replace_substring_regex(cells.get("full_names", bylines), r" ?\(\d+\)", "")
        cells["authors"] = pc.coalesce(full_names, bylines)
    if "addresses" in cells:
        addresses = affiliations.split_addresses(cells["addresses"])
        cells["countries"] = affiliations.extract_countries(addresses)
        cells["institutions"] = affiliations.extract_institutions(addresses, is_listed_first=False)


def _convert_pubmed(cells: Cells) -> None:
    if "authors" in cells:  # `Orlan B, Timsk CD; Marsh Study Group.`
        cells["short_names"] = cells["authors"] = pc.replace_substring(pc.utf8_rtrim(cells["authors"], "."), ",", ";")


def _convert_openalex(cells: Cells) -> None:
    if "countries" in cells:  # An author with several countries has them as a list literal.
        cells["countries"] = parse_lists(
            pc.replace_substring_regex(trim_text(cells["countries"]), r"[\[\]' ]*,|[\[\]']", "|")
        )


_CONVERTERS: dict[str, Callable[[Cells], None]] = {
    "wos": _convert_wos,
    "bibliometrix": _convert_wos,
    "scopus": _convert_scopus,
    "pubmed": _convert_pubmed,
    "openalex": _convert_openalex,
}
