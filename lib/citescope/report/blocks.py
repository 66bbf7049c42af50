"""The blocks of a report section. Every string is plain text: the templates escape it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Link:
    """A hyperlink in a paragraph or a table cell. If `url` is None it is plain text."""

    text: str
    url: str | None


@dataclass(frozen=True)
class Badge:
    """A verdict in a table cell. Each tone has a sign of its own as well as a colour."""

    text: str
    tone: Literal["good", "bad", "unsure", "muted"]


@dataclass(frozen=True)
class Highlight:
    """Text in a table cell whose characters from `start` up to `end` are marked."""

    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Heading:
    """Starts a part of the section, and appears in the page's contents."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    """Running text. A "verdict" is set large in a box and a "note" small.

    A "warning" states something that affects the result. The page shows each warning once and without local paths.
    """

    text: str | Sequence[str | Link]
    style: Literal["plain", "verdict", "note", "warning"] = "plain"


@dataclass(frozen=True)
class Quotation:
    """Text to paste elsewhere, with a button that copies it. `code` keeps its spacing."""

    text: str
    code: bool = False


@dataclass(frozen=True)
class Definitions:
    """A section's own terms, as {term: definition}. The terms of `glossary` are explained automatically."""

    terms: Mapping[str, str]


@dataclass(frozen=True)
class Numbers:
    """A row of headline figures, as {label: formatted value}."""

    values: Mapping[str, str]


@dataclass(frozen=True)
class Figure:
    """A figure, embedded in the page and saved as figures/<analysis>-<name>.svg and .pdf.

    `chart` is a Vega-Lite specification (see `charts`), or finished SVG markup, which is not escaped. On screen, a
    figure that is not `inline` shows only its caption and its download links.
    """

    name: str
    title: str
    caption: str
    chart: Mapping[str, Any] | str
    inline: bool = True


@dataclass(frozen=True)
class Column:
    """A table column. `format` is a Python format such as ",", ".3f" or ".0%", and marks the column as numeric."""

    key: str
    title: str
    format: str | None = None
    help: str = ""
    wraps: bool = True  # Dates would break at their hyphens.


@dataclass(frozen=True)
class Table:
    """A table that sorts by any column; a long one also gets a search box and pages.

    A cell is text, a number, None, a `Link`, a `Badge`, a `Highlight`, or a list of these; a long list is collapsed.
    Rows past `limit` are left out, and the page refers to the stored table `source` for them. An `ordered` table has a
    meaningful row order, so it is shown whole and has no controls.
    """

    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    caption: str = ""
    limit: int = 5000
    ordered: bool = False
    source: str | None = None


@dataclass(frozen=True)
class Widget:
    """An interactive part: the markup in templates/<name>.html, and the JSON data for its script."""

    name: str
    data: Any = None


@dataclass(frozen=True)
class CommunityPapers:
    """Papers that another analysis adds, under `title`, to the entries of the stability study's communities.

    Each row has `community`, `title`, `url` and `note`; the last two may be None.
    """

    title: str
    rows: Sequence[Row]


Block = Heading | Paragraph | Quotation | Definitions | Numbers | Figure | Table | Widget | CommunityPapers


def make_verdict_badge(sentences: Sequence[str]) -> list[Block]:
    """Return an analysis's findings as one box, each sentence starting a line."""
    return [Paragraph(sentence, "verdict") for sentence in sentences]


def format_study_lines(instruction: str, table: str, lines: Sequence[str], study: Mapping[str, Any]) -> list[Block]:
    """Return `lines` to paste under `table` in the study file. TOML forbids repeating a table header that is in use."""
    if study[table]:
        location = f"Put them under the file's [{table}], each in place of any line with the same name."
    else:
        location, lines = "Put them at the end of the file.", [f"[{table}]", *lines]
    return [Paragraph(f"{instruction} {location}"), Quotation("\n".join(lines), code=True)]


@dataclass(frozen=True)
class Section:
    """One analysis's part of the page."""

    title: str
    blocks: Sequence[Block]
