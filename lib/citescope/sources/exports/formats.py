"""The declared export formats: the headings that identify each, its columns, and its cell conventions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from citescope.sources.table.columns import PAPER_HEADINGS, Layout, index_header

ReferenceStyle = Literal["ids", "wos", "scopus", "dimensions"]


@dataclass(frozen=True, kw_only=True)
class ExportFormat(Layout):
    """Besides a table's columns, `headings` has those that identify a cited paper, and some of the format's own."""

    reference_style: ReferenceStyle = "ids"
    list_delimiter: str = ";"
    reference_help: str  # how to export the references


def _extend_table_headings(**headings: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """Return the format's `headings`, each followed by those of a generic table. A column named `id` comes first."""
    generic = {column: (column, *aliases) for column, aliases in PAPER_HEADINGS.items()}
    extended = generic | {column: (*names, *generic.get(column, ())) for column, names in headings.items()}
    return extended | {"id": ("id", *extended["id"])}


def _align_scopus_row(header: list[str], cells: list[str]) -> list[str] | None:
    """In exports of about 2022 the number of Funding Text cells varies. Later cells align with the end of the row."""
    funding = [index for index, heading in enumerate(header) if heading.startswith("Funding Text")]
    if not funding or len(cells) < len(header) - len(funding):
        return None
    tail_length = len(header) - funding[-1] - 1
    aligned = cells[: funding[0]] + [""] * len(funding) + cells[len(cells) - tail_length :]
    # A truncated row, or one with an unquoted comma, fails this check.
    row = dict(zip(header, aligned, strict=True))
    is_end_aligned = row.get("EID", "2-s2.0-").startswith("2-s2.0-") and row.get("Source", "Scopus") == "Scopus"
    return aligned if is_end_aligned and row.get("Year", "0").isdigit() else None


# The field tag of the text exports, then the heading of the Excel export.
_WOS_HEADINGS = {
    "id": ("UT", "UT (Unique WOS ID)", "UT (Unique ID)"),
    "doi": ("DI", "DOI"),
    "title": ("TI", "Article Title"),
    "abstract": ("AB", "Abstract"),
    "year": ("PY", "Publication Year"),
    "month": ("PD", "Publication Date"),
    "early_access": ("EA", "Early Access Date"),
    "authors": ("AF", "Author Full Names"),
    "short_names": ("AU", "Authors"),
    "named_orcids": ("OI", "ORCIDs"),
    "addresses": ("C1", "Addresses"),
    "institutions": ("C3", "Affiliations"),
    "venue": ("SO", "Source Title"),
    "venue_abbreviation": ("J9", "Journal Abbreviation"),
    "volume": ("VL", "Volume"),
    "page": ("BP", "Start Page"),
    "article_number": ("AR", "Article Number"),
    "type": ("DT", "Document Type"),
    "language": ("LA", "Language"),
    "author_keywords": ("DE", "Author Keywords"),
    "index_keywords": ("ID", "Keywords Plus"),
    "references": ("CR", "Cited References"),
    "reference_count": ("NR", "Cited Reference Count"),
    "times_cited": ("TC", "Times Cited, WoS Core"),
}
WOS = ExportFormat(
    name="wos",
    headings=_WOS_HEADINGS,
    signatures=(("UT", "TI"), ("UT", "PT"), ("PT", "AU", "TI"), ("UT (Unique WOS ID)",), ("UT (Unique ID)",)),
    reference_style="wos",
    list_delimiter="; ",
    reference_help=(
        'In Web of Science, search the Core Collection, choose Export, then "Plain text file" or "Tab delimited file", '
        'and set Record Content to "Full Record and Cited References".'
    ),
)
BIBLIOMETRIX = ExportFormat(
    name="bibliometrix",
    headings=_WOS_HEADINGS | {"database": ("DB",), "short_reference": ("SR",)},
    signatures=(("AU", "TI", "DB"), ("AU", "TI", "SR")),
    reference_style="wos",
    reference_help="Save the table with its CR column. In bibliometrix, mergeDbSources can empty that column.",
)
SCOPUS = ExportFormat(
    name="scopus",
    headings=_extend_table_headings(
        link=("Link",),
        full_names=("Author full names",),
        addresses=("Affiliations",),
        volume=("Volume",),
        page=("Page start",),
        article_number=("Art. No.",),
        times_cited=("Cited by",),
    ),
    signatures=(
        ("EID", "Source title"),
        ("EID", "Document Type"),
        ("EID", "Authors", "Link"),
        ("Source title", "Author(s) ID"),
        ("Source title", "Authors", "Link", "Page start"),
    ),
    align_row=_align_scopus_row,
    reference_style="scopus",
    reference_help='In Scopus, export CSV and tick "Include references".',
)
DIMENSIONS = ExportFormat(
    name="dimensions",
    headings=_extend_table_headings(
        venue=("Source title", "Source title/Anthology title"),
        volume=("Volume",),
        page=("Pagination",),
        index_keywords=("MeSH terms",),
        institutions=("Research Organizations - standardized",),
        countries=("Country of standardized research organization", "Country of Research organization"),
    ),
    signatures=(("Publication ID", "PubYear"), ("Publication ID", "Cited references")),
    reference_style="dimensions",
    reference_help='In Dimensions, choose "Export for bibliometric mapping"; the full record has no references.',
)
LENS = ExportFormat(
    name="lens",
    headings=_extend_table_headings(
        id=("Lens ID",),
        volume=("Volume",),
        page=("Start Page",),
        index_keywords=("MeSH Terms",),
        times_cited=("Citing Works Count",),
    ),
    signatures=(("Lens ID",),),
    reference_help="In Lens, include the field References in the export.",
)
OPENALEX = ExportFormat(
    name="openalex",
    headings=_extend_table_headings(
        author_ids=("Author IDs",),
        orcids=("authorships.author.orcid", "ORCID"),
        venue=("primary_location.source.display_name", "Source"),
        volume=("biblio.volume",),
        page=("biblio.first_page",),
        index_keywords=("keywords.display_name",),
        countries=("authorships.countries", "Country"),
        institutions=("authorships.institutions.display_name", "Institution"),
    ),
    signatures=(("id", "authorships.author.display_name", "ids.openalex"), ("Work ID", "Author IDs")),
    list_delimiter="|",
    reference_help="In OpenAlex, include referenced_works in the export, or download the works with `citescope fetch`.",
)
PUBMED = ExportFormat(
    name="pubmed",
    headings=_extend_table_headings(id=("PMID",), venue=("Journal/Book",)),
    signatures=(("PMID", "Journal/Book"),),
    reference_help="PubMed exports no references. Add an export that has them under [[source.merge]].",
)
# The conventions of a generic table that is merged with other sources.
TABLE = ExportFormat(
    headings={},
    reference_help=(
        "Check that the source has references (`references` under [source.columns], or `source.citations`) and that "
        "they use the papers' ids."
    ),
)
EXPORT_FORMATS = (BIBLIOMETRIX, WOS, SCOPUS, DIMENSIONS, LENS, OPENALEX, PUBMED)


def is_export_header(header: Sequence[str]) -> bool:
    indices = index_header(header)
    return any(export_format.matches(indices) for export_format in EXPORT_FORMATS)
