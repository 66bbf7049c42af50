"""Countries and institutions from the postal addresses in Web of Science and Scopus."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from citescope.sources.table.cells import is_list, make_lists, trim_text, unpack_lists, vectorize

# Web of Science's names, as Scopus writes them.
_COUNTRIES = {
    "usa": "United States",
    "peoples r china": "China",
    **dict.fromkeys(("england", "scotland", "wales", "north ireland"), "United Kingdom"),
    **dict.fromkeys(("fed rep ger", "ger dem rep"), "Germany"),
    "u arab emirates": "United Arab Emirates",
    "bosnia & herceg": "Bosnia and Herzegovina",
    "russia": "Russian Federation",
    "turkiye": "Turkey",
    "vietnam": "Viet Nam",
}
# The part of a Scopus address that names the institution, in order of preference.
_INSTITUTION_PATTERNS = [re.compile(pattern, re.IGNORECASE) for pattern in ("univ", r"institu|college|hospital|academ")]


def split_addresses(cells: pa.Array) -> pa.Array:
    """Return each cell's addresses, without the bracketed author names that precede them in Web of Science."""
    text = pc.binary_join(cells, ";") if is_list(cells) else trim_text(cells)
    return pc.split_pattern(pc.replace_substring_regex(text, r"\[[^\]]*\]", ""), ";")


def extract_countries(addresses: pa.Array) -> pa.Array:
    rows, items = unpack_lists(addresses)
    last_parts = pc.if_else(pc.match_substring(items, ","), pc.replace_substring_regex(items, "(?s)^.*,", ""), None)
    return make_lists(rows, vectorize(_find_country)(last_parts), len(addresses))


def extract_institutions(addresses: pa.Array, is_listed_first: bool) -> pa.Array:
    rows, items = unpack_lists(addresses)
    find = (lambda address: address.partition(",")[0]) if is_listed_first else _find_institution
    return make_lists(rows, vectorize(find)(items), len(addresses))


def _find_country(last_part: str) -> str | None:
    name = last_part.strip(". \r\n")
    if name.endswith(" USA") or re.fullmatch(r"(?!UK)[A-Z]{2}( \d{5})?", name):  # Old addresses end with the state.
        name = "USA"
    if not re.fullmatch(r"\D{4,40}|USA", name):
        return None
    return _COUNTRIES.get(name.lower(), name.title() if name.isupper() else name)


def _find_institution(address: str) -> str:
    parts = address.split(",")
    return next((part for pattern in _INSTITUTION_PATTERNS for part in parts if pattern.search(part)), parts[0])
