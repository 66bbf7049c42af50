"""Splits each export's reference cells, and reduces a reference to the keys that the resolver compares."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.keywords.spans import Spans
from citescope.sources.exports import keys
from citescope.sources.exports.formats import ReferenceStyle
from citescope.sources.table.cells import (
    is_list,
    make_lists,
    normalize_dois,
    normalize_ids,
    replace_substring,
    to_mask,
    transform_where,
    trim_text,
    unpack_lists,
)
from citescope.sources.table.lists import MARK, drop_null_items, parse_lists
from citescope.sources.values import copy_raw_bytes

_INITIALS = r"(?:\p{Lu}\p{Ll}?\.[ -]?)+(?:-?\p{Lu}\b)?"
_SURNAME = r"[^,;()\s]+(?: [^,;()\s]+){0,3}"
_SUFFIX = r"(?:,? (?:Jr\.?|Sr\.?|II|III|IV))?"
# Scopus wrote `Orlan, B., Timsk, C.D., ` until 2022, then `Orlan B., Timsk C.D., `, and `Orlan, Bea, ` since 2025.
_ABBREVIATED_AUTHOR = rf"{_SURNAME}{_SUFFIX},? {_INITIALS}{_SUFFIX}"
_NAME_WORDS = r"(?:(?:\p{Lu}[^,;:()\s]*|van|von|de[lnr]?|d[aiou]s?|l[ae]|bin|al) ?){1,5}"
_ABBREVIATED_BYLINE = rf"^(?:{_ABBREVIATED_AUTHOR}[,;] )+(?:et al\.?,? )?"
# Scopus leaves a reference that it could not parse as the authors typed it: `Orlan B, Timsk CD, et al. Title. …`.
_VANCOUVER_BYLINE = rf"^(?:{_SURNAME} \p{{Lu}}{{1,3}}, )+(?:et al|{_SURNAME} \p{{Lu}}{{1,3}})\. "
# In order of precedence. Except in the first, group 1 is the start of the text that follows the authors.
_BYLINES = (
    f"{_ABBREVIATED_BYLINE}|{_VANCOUVER_BYLINE}",
    r"^(?:\p{Lu}[^\s,]+, ){3,}([^;]*[^,] \(\d{4}\) )",  # surnames without initials, in an old export
    rf"^{_NAME_WORDS}, {_NAME_WORDS}(?: ?\([^()]*\))?, ([^(\d]|\d+[^\d,])",
    r"^[^,:(]* (?:Group|Project|Investigators|Consortium|Collaboration|Committee|Organization)[,.:] ([^(\d])",
)
# A title with such a suffix names another work than the title without it.
DERIVED_WORK = r"(?i)\b(appendix|supplementary|erratum|correction|reply|rejoinder|comment|discussion)\b|\(vol \d"
# Old exports omit the semicolon after a reference that ends in free text.
_MISSING_SEMICOLON = r"(\pL\p{Ll}{4}|[)\]\d])(\p{Lu}\p{Ll}+, \p{Lu}\.)"
# References that identify no work, so that two papers which list one have nothing in common.
_PLACEHOLDER = r"^(\[No title captured\]$|\[Anonymous\](, \D[^,]*)?$|undefined, \(|Ref Sourcetitle|\(\d{4}\)$)"
_SCOPUS_YEAR = r"(?:^| )\((?P<value>\d{4})\)"  # A DOI can hold (2001), but not after a space.
_SCOPUS_VOLUME = r", (?P<value>\d+)(?: ?\([^)]*\)|, [\d-]+[A-Z]?)?(?:, (?:pp?\. |art\. no|\(\d{4}\))|\. ,|$)"
_SCOPUS_PAGE = r"(?:pp?\. |art\. no\. )(?P<value>[A-Za-z]?\d+)"


class ReferenceKeys(NamedTuple):
    """Arrays with one element for each reference, followed by arrays that are indexed through a `*_rows` array."""

    label: np.ndarray
    id: np.ndarray
    doi: np.ndarray  # the first DOI
    author: np.ndarray  # `pack_names`; 0 if the reference names no author
    year: np.ndarray
    volume: np.ndarray
    page: np.ndarray
    source: np.ndarray
    work: np.ndarray  # equal for references to one work that agree in author, year and volume and page, or source
    doi_rows: np.ndarray
    dois: np.ndarray
    doi_lengths: np.ndarray
    title_rows: np.ndarray
    titles: np.ndarray  # the keys of the possible titles
    title_ends: np.ndarray  # keys.TITLE_END or keys.SUFFIX_START


def split_references(cells: pa.Array, style: ReferenceStyle) -> pa.Array:
    """Return the references of each cell as a list."""
    if not is_list(cells) and style != "ids":
        text = trim_text(cells)
        if style == "scopus":
            return _split_scopus_references(text)
        # A semicolon without a following space belongs to a Wiley DOI, except in a table saved by bibliometrix.
        delimiter = r";\s*([\[|])" if style == "dimensions" else r";\s*([^\d#]|\d{4}, )"
        cells = pc.split_pattern(pc.replace_substring_regex(text, delimiter, MARK + r"\1"), MARK)
    return drop_null_items(parse_lists(cells))


def _split_scopus_references(text: pa.Array) -> pa.Array:
    """A semicolon also follows an author, and occurs in the notes that follow `(year) Source` in old exports."""
    text = pc.replace_substring_regex(replace_substring(text, "\n", " "), _MISSING_SEMICOLON, r"\1; \2")
    rows, parts = unpack_lists(pc.split_pattern(text, "; "))

    def match(pattern: str) -> np.ndarray:
        return to_mask(pc.match_substring_regex(parts, pattern))

    is_note = ~match(_SCOPUS_YEAR) & ~match(_BYLINES[0])
    is_author = match(rf"^{_ABBREVIATED_AUTHOR}$")
    continues = np.roll(is_author, 1) | (is_note & ~is_author & np.roll(match(r"\(\d{4}\)[ ,]"), 1))
    is_start = ~continues | (np.diff(rows, prepend=-1) > 0)
    references = pc.binary_join(make_lists(np.cumsum(is_start) - 1, parts, is_start.sum()), "; ")
    return drop_null_items(make_lists(rows[is_start], trim_text(references), len(text)))


def parse_references(references: pa.Array, style: ReferenceStyle) -> tuple[ReferenceKeys, pa.Table]:
    """Return the keys of `references`, and a table of their `label` and `doi`."""
    count, ids, labels = len(references), references[:0], references
    if style == "dimensions":
        ids = extract_value(references, r"\|(?P<value>pub\.\d+)(?:\||$)")
        labels = _convert_dimensions_references(references)
    elif style == "ids":
        labels = ids = normalize_ids(references)
    doi_rows, doi_spans = keys.find_dois(_convert_arxiv_ids(labels) if style == "wos" else labels)
    dois, is_first = keys.hash_ids(doi_spans), np.diff(doi_rows, prepend=-1) > 0
    first_doi, doi_indices = np.zeros(count, np.uint64), np.full(count, -1)
    first_doi[doi_rows[is_first]], doi_indices[doi_rows[is_first]] = dois[is_first], np.arange(is_first.sum())
    doi_text = normalize_dois(copy_raw_bytes(doi_spans.take(np.flatnonzero(is_first))).view(pa.string()))

    zeros = np.zeros(count, np.uint64)
    id_keys = keys.hash_ids(ids, ignore_case=False) if len(ids) else zeros
    fields: dict[str, np.ndarray] = {
        "author": zeros,
        "year": np.zeros(count, np.int32),
        "volume": zeros,
        "page": zeros,
        "source": zeros,
    }
    titles, work = (np.empty(0, np.int64), np.empty(0, np.uint64), np.empty(0, np.uint8)), id_keys
    if style != "ids":
        text = keys.fold_text(labels)
        if style == "scopus":
            fields, titles = _parse_scopus_fields(text)
        else:
            year, *spans = keys.split_wos_references(text)
            fields = dict(zip(("source", "volume", "page"), map(keys.hash_letters, spans), strict=True))
            fields |= {"author": keys.pack_names(text), "year": year}
        # Sources are abbreviated in many ways, so a volume and a page replace the source where there are both.
        source = np.where((fields["volume"] > 0) & (fields["page"] > 0), 0, fields["source"])
        name = keys.pack_names(text, first_word_only=True)
        work = keys.combine_keys(name, fields["year"], fields["volume"], fields["page"], source)
        if (is_unstructured := (fields["source"] | fields["page"]) == 0).any():
            work[is_unstructured] = keys.hash_letters(Spans.of(text).take(np.flatnonzero(is_unstructured)))
        work[to_mask(pc.match_substring_regex(text, _PLACEHOLDER))] = 0
    parsed = ReferenceKeys(
        keys.hash_ids(labels, ignore_case=False),
        id_keys,
        first_doi,
        **fields,
        work=work,
        doi_rows=doi_rows,
        dois=dois,
        doi_lengths=doi_spans.ends - doi_spans.starts,
        title_rows=titles[0],
        titles=titles[1],
        title_ends=titles[2],
    )
    return parsed, pa.table({"label": labels, "doi": doi_text.take(pa.array(doi_indices, mask=doi_indices < 0))})


def extract_value(text: pa.Array, pattern: str) -> pa.Array:
    """Return the group `value` of the first match of `pattern`, or null."""
    return pc.struct_field(pc.extract_regex(text, pattern), "value")


def _convert_arxiv_ids(references: pa.Array) -> pa.Array:
    """Replace `arXiv:1412.6980` with its DOI. Nothing else distinguishes an author's preprints of one year."""
    pattern = r"arXiv:(\d{4}\.\d{4,5}|[a-z-]+/\d{7})(v\d+)?"
    convert = partial(pc.replace_substring_regex, pattern=pattern, replacement=r"10.48550/arXiv.\1")
    return transform_where(references, pc.match_substring_regex(references, pattern), convert)


def _convert_dimensions_references(references: pa.Array) -> pa.Array:
    """Rewrite `[authors]|[ids]|source|year|volume|issue|pages|DOI|…` in the style of Web of Science."""
    fields = r"^\[?([^;|\]]*)[^|]*\|[^|]*\|([^|]*)\|([^|]*)\|([^|]*)\|[^|]*\|([^|-]*)[^|]*\|([^|]*).*"
    text = pc.replace_substring_regex(references, fields, r"\1, \3, \2, V\4, P\5, DOI \6,")
    return pc.utf8_trim(pc.replace_substring_regex(text, r" (V|P|DOI )?,", ""), ", ")


def _parse_scopus_fields(text: pa.Array) -> tuple[dict[str, np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """A title is sought only directly after the authors. Later it would be the title of a book or a journal."""
    body, has_author = text, np.zeros(len(text), bool)
    for index, pattern in enumerate(_BYLINES):
        replacement = r"\1" if index else ""
        is_match = to_mask(pc.match_substring_regex(body, pattern)) & ~has_author
        remove_byline = partial(pc.replace_substring_regex, pattern=pattern, replacement=replacement)
        body, has_author = transform_where(body, pa.array(is_match), remove_byline), has_author | is_match
    rows, titles, ends = keys.hash_title_prefixes(pc.replace_substring_regex(body, r"^\(\d{4}\),? ", ""), ~has_author)
    is_kept = (ends == keys.TITLE_END) | ~to_mask(pc.match_substring_regex(body, DERIVED_WORK))[rows]
    rows, titles, ends = rows[is_kept], titles[is_kept], ends[is_kept]
    source = np.zeros(len(text), np.uint64)
    is_title = ends == keys.TITLE_END
    title_rows, first = np.unique(rows[is_title], return_index=True)
    source[title_rows] = titles[is_title][first]
    # A title or a conference name can also hold a year, but the reference's own year is the last.
    year = extract_value(text, rf"^(?s:.*){_SCOPUS_YEAR}")
    year = pc.coalesce(year, extract_value(pc.if_else(year.is_null(), text, None), r" (?P<value>\d{4});\d"))
    page = extract_value(body, _SCOPUS_PAGE)
    page = pc.if_else(pc.equal(page, year).fill_null(False), None, page)  # `May 27, 2009` can become `27, p. 2009`.
    fields = {
        "author": np.where(has_author, keys.pack_names(text), 0),
        "year": year.cast(pa.int32()).fill_null(0).to_numpy(),
        "volume": keys.hash_letters(extract_value(body, _SCOPUS_VOLUME)),
        "page": keys.hash_letters(page),
        "source": source,
    }
    return fields, (rows, titles, ends)
