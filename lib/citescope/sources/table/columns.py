"""Maps the headings of a file to citescope's columns."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from citescope.common.errors import InputError
from citescope.sources.contract import Content

# The headings of each column besides its own name, in order of preference. Case and punctuation are ignored.
PAPER_HEADINGS = {
    "id": ("paper id", "work id", "arxiv id", "corpus id", "eid", "publication id"),
    "title": ("titles", "paper title", "article title", "document title", "display name"),
    "abstract": ("abstracts", "summary", "summaries", "abstract note", "abstract inverted index", "indexed abstract"),
    "year": ("publication year", "pub year", "year published"),
    "date": ("publication date", "date published", "published date", "published"),
    "authors": ("author", "author names", "author/s", "authorships.author.display_name", "authorships"),
    "author_ids": ("authorships.author.id", "author(s) id"),
    "venue": ("journal", "source title", "container title", "primary_location.source.display_name"),
    "references": ("referenced works", "reference ids", "refs", "cited references"),
    "doi": (),
    "type": ("publication type", "document type"),
    "language": ("language of original document",),
    "retracted": ("is retracted",),
    "paratext": ("is paratext",),
    "expansion": ("is xpac",),
    "author_keywords": ("keywords",),
    "index_keywords": (),
    "countries": (),
    "institutions": (),
    "times_cited": ("cited by count", "citation count", "n_citation"),
}
EDGE_HEADINGS = {
    "citing": ("citing id", "citing paper", "citing paper id", "citing doi", "citing corpus id", "source", "from"),
    "cited": ("cited id", "cited paper", "cited paper id", "cited doi", "cited corpus id", "target", "to"),
}
MAX_HEADING_LENGTH = 200


@lru_cache(maxsize=4096)
def normalize_heading(heading: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold()) or heading.strip()


def index_header(header: Sequence[str]) -> dict[str, int]:
    """Return the index of the first cell with each normalised heading."""
    cells = reversed(list(enumerate(header)))
    return {normalize_heading(heading[:MAX_HEADING_LENGTH]): index for index, heading in cells}


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The columns of one kind of file."""

    name: str = "table"
    headings: Mapping[str, tuple[str, ...]]
    required: tuple[str, ...] = ()
    # A header that has all the headings of one signature identifies this layout.
    signatures: tuple[tuple[str, ...], ...] = ()
    # The study's [source.columns]. An empty heading omits the column.
    overrides: Mapping[str, str] = field(default_factory=dict)
    # Given the header and a row of another width, returns the aligned row, or None to reject it.
    align_row: Callable[[list[str], list[str]], list[str] | None] | None = None

    def matches(self, indices: Mapping[str, int]) -> bool:
        return any(all(normalize_heading(name) in indices for name in signature) for signature in self.signatures)

    def find_columns(self, header: Sequence[str]) -> dict[str, int]:
        """Return the index of each column that `header` has. An exact heading outranks a normalised one."""
        stripped, indices, columns = [heading.strip() for heading in header], index_header(header), {}
        candidates = dict(self.headings)
        if "authors" in self.overrides:  # Another author list may be in another order, so its ids are not assumed.
            candidates["author_ids"] = ("authorships.author.id", "author(s) id")
        candidates |= {column: (heading.strip(),) if heading else () for column, heading in self.overrides.items()}
        for column, headings in candidates.items():
            if heading := next((name for name in headings if normalize_heading(name) in indices), None):
                columns[column] = (
                    stripped.index(heading) if heading in stripped else indices[normalize_heading(heading)]
                )
        return columns

    def list_missing(self, columns: Mapping[str, int]) -> list[str]:
        overridden = [column for column, heading in self.overrides.items() if heading]
        return [column for column in (*overridden, *self.required) if column not in columns]

    def require_columns(self, header: Sequence[str], file: object) -> dict[str, int]:
        """Return `find_columns(header)`. Raise InputError for a missing or repeated column."""
        columns = self.find_columns(header)
        for column in self.list_missing(columns):
            heading = self.overrides.get(column, column)
            suggestion = next(iter(difflib.get_close_matches(heading, header, 1)), "…")
            listed = ", ".join(repr(name[:40]) for name in header[:40]) + (", …" if len(header) > 40 else "")
            raise InputError(
                f"{file} has no column {heading!r}. Its columns are: {listed}. Map one under [source.columns], "
                f'as in {column} = "{suggestion}".'
            )
        stripped = [heading.strip() for heading in header]
        for index in columns.values():
            if stripped.count(stripped[index]) > 1:
                raise InputError(f"{file} has two columns named {stripped[index]!r}. Rename or delete one.")
        return columns


def select_layout(layouts: Sequence[Layout], header: Sequence[str]) -> Layout:
    """Return the first layout whose signature `header` has, or else the last layout."""
    indices = index_header(header)
    return next((layout for layout in layouts if layout.matches(indices)), layouts[-1])


def find_header_row(layouts: Sequence[Layout], rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """Return the index of the row that names the most columns, and their number. The default is the first full row."""
    scores = []
    for index, row in enumerate(rows):
        layout = select_layout(layouts, row)
        columns = layout.find_columns(row)
        if layout is not layouts[-1]:
            return index, len(columns)
        scores.append((not layout.list_missing(columns) and bool(columns), len(columns)))
    if max(scores)[1]:
        return scores.index(max(scores)), max(scores)[1]
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    return next((index for index, width in enumerate(widths) if 2 * width > max(widths)), 0), 0


def make_table_layouts(overrides: Mapping[str, str]) -> dict[Content, Layout]:
    """Return the layouts of a generic table's paper files and edge files, given `[source.columns]`."""
    known = {normalize_heading(column): column for column in (*PAPER_HEADINGS, *EDGE_HEADINGS)}
    for column in overrides:
        if normalize_heading(column) not in known:
            raise InputError(
                f"[source.columns] has the unknown column {column!r}. The name on the left of = is one of "
                f"{', '.join(known.values())}; the file's heading goes on the right."
            )
    mapped = {known[normalize_heading(column)]: heading for column, heading in overrides.items()}
    return {
        content: Layout(
            headings={column: (column, *aliases) for column, aliases in headings.items()},
            required=required,
            overrides={column: heading for column, heading in mapped.items() if column in headings},
        )
        for content, headings, required in (
            (Content.PAPERS, PAPER_HEADINGS, ("id",)),
            (Content.REFERENCES, EDGE_HEADINGS, ("citing", "cited")),
        )
    }
