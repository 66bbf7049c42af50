"""Writes small exports. A Web of Science record maps each tag to its lines, and a Scopus record headings to cells."""

from tests.sources.table.reading import format_csv

SCOPUS_HEADER = ["Authors", "Title", "Year", "Source title", "Volume", "Page start", "DOI", "Abstract", "References"]
SCOPUS_HEADER += ["Document Type", "EID"]


def format_tagged(*records):
    bodies = ("".join(f"{tag} " + "\n   ".join(lines) + "\n" for tag, lines in record.items()) for record in records)
    return (
        "\ufeffFN Clarivate Analytics Web of Science\nVR 1.0\n"
        + "".join(f"PT J\n{body}ER\n\n" for body in bodies)
        + "EF"
    )


def format_tab_delimited(*records):
    tags = list(dict.fromkeys(tag for record in records for tag in record))
    rows = (
        ["J", *(("; " if tag in ("AU", "AF", "CR", "C1") else " ").join(record.get(tag, [])) for tag in tags), ""]
        for record in records
    )
    return "\ufeff" + "".join("\t".join(row) + "\r\n" for row in [["PT", *tags], *rows])


def format_scopus(*records):
    header = list(dict.fromkeys([*SCOPUS_HEADER, *(heading for record in records for heading in record)]))
    return format_csv([header, *([record.get(heading, "") for heading in header] for record in records)])
