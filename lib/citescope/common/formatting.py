"""Formats numbers, lists and titles, and sanitises text for XML, terminals, file names and links."""

from __future__ import annotations

import html
import re
from collections.abc import Sequence
from urllib.parse import quote

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TERMINAL_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_DECORATION = re.compile(r"</?(?:i|b|em|sub|sup|scp)>|(?<![^\s(/-])\{([A-Z][A-Za-z]*|\$[^${}]+\$)\}")
_DOI = re.compile(r"(?:https?://(?:dx\.)?doi\.org/|doi:)?(10\.\d{4,9}/\S+)", re.IGNORECASE)
_OPENALEX = re.compile(r"(?:https://openalex\.org/)?(W\d{4,})")
_ARXIV = re.compile(r"(?:arXiv:)?([a-z-]+(?:\.[A-Z]{2})?/\d{7}|\d\d(?:0[1-9]|1[0-2])\.\d{4,5})(?:v\d+)?")


def replace_control_characters(text: str) -> str:
    """Replace the control characters that XML forbids with spaces."""
    return _NOT_IN_XML.sub(" ", text)


def escape_control_characters(text: str) -> str:
    """Write each control character except newline and tab as an escape, so that a terminal does not interpret it."""
    return _TERMINAL_CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def make_slug(text: str) -> str:
    """Reduce `text` to lower-case letters, digits and hyphens, which are safe in a file name or an HTML id."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:80].strip("-") or "unnamed"


def truncate_text(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def clean_title(title: str) -> str:
    """Remove font tags and BibTeX braces from `title`, and decode its entities. Other markup is kept."""
    return html.unescape(_DECORATION.sub(r"\1", title))


def truncate_title(title: str, length: int) -> str:
    """Clean `title` and truncate it to `length` characters, at a word boundary if there is one."""
    title = clean_title(title)
    if len(title) > length and (end := title.rfind(" ", length // 2, length)) > 0:
        return title[:end].rstrip(" ,.:;-") + "…"
    return truncate_text(title, length)


def format_percent(share: float) -> str:
    """Format `share` as a percentage without rounding: 0.999 is 99.9%."""
    return f"{100 * share:g}%"


def quote_text(text: str) -> str:
    return f"“{truncate_text(text, 60)}”"


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    """Format a count, such as "1 paper" or "1,204 papers"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_list(items: Sequence[str]) -> str:
    """Join `items` as "a", "a and b" or "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def get_paper_url(paper_id: str, doi: str | None = None, source_format: str | None = None) -> str | None:
    """Return the URL of a paper, from its DOI or from an OpenAlex, MAG or arXiv id. Return None if it has neither."""
    if match := _DOI.fullmatch(doi or "") or _DOI.fullmatch(paper_id):
        return f"https://doi.org/{quote(match[1], safe='/():;')}"
    # OpenAlex reuses MAG's numeric ids.
    if match := _OPENALEX.fullmatch(f"W{paper_id}" if source_format == "mag" else paper_id):
        return f"https://openalex.org/{match[1]}"
    if match := _ARXIV.fullmatch(paper_id):
        return f"https://arxiv.org/abs/{match[1]}"
    return None
