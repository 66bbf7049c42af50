"""Writes small snapshots row by row, and scans them."""

import gzip
import json

from citescope.config.source import SourceSettings
from citescope.keywords.vocabulary import Vocabulary
from citescope.network.scan import select_papers
from citescope.schemas.network import LOSSES
from citescope.sources import open_source
from citescope.storage.files import Location

# Positions from 1, as Microsoft's schema history gives them, in the layouts with 22, 23, 24, 25, 26 and 34 fields.
WIDTHS = (22, 23, 24, 25, 26, 34)
POSITIONS = {
    "id": (1, 1, 1, 1, 1, 1),
    "doi": (3, 3, 3, 3, 3, 3),
    "type": (4, 4, 4, 4, 4, 4),
    "paratext": (0, 0, 0, 0, 0, 6),
    "title": (6, 6, 6, 6, 6, 8),
    "year": (8, 8, 8, 8, 8, 10),
    "date": (9, 9, 9, 9, 9, 11),
    "journal": (11, 11, 12, 12, 12, 14),
    "conference": (12, 12, 13, 13, 13, 15),
    "references": (18, 18, 19, 19, 19, 21),
    "venue": (21, 21, 22, 22, 22, 24),
    "family": (0, 22, 23, 23, 23, 25),
    "subtypes": (0, 0, 0, 0, 25, 27),
    "created": (22, 23, 24, 25, 26, 33),
}


def make_mag_row(width=24, **values):
    fields = [""] * width
    for name, value in {"created": "2016-06-24", **values}.items():
        if position := POSITIONS[name][WIDTHS.index(width)]:
            fields[position - 1] = str(value)
    return "\t".join(fields)


def invert_text(text):
    index = {}
    for position, word in enumerate(text.split()):
        index.setdefault(word, []).append(position)
    return index


def make_mag_abstract(paper, text):
    index = invert_text(text) if isinstance(text, str) else text
    return f"{paper}\t{json.dumps({'IndexLength': sum(map(len, index.values())), 'InvertedIndex': index})}"


def write_lines(path, lines, ending="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = "".join(line + ending for line in lines).encode(errors="surrogateescape")
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def write_mag(directory, papers, references=((404, 404),), abstracts=()):
    write_lines(directory / "mag/Papers.txt", papers, "\r\n")
    write_lines(directory / "mag/PaperReferences.txt", [f"{citing}\t{cited}" for citing, cited in references], "\r\n")
    if abstracts:
        write_lines(directory / "nlp/PaperAbstractsInvertedIndex.txt", abstracts, "\r\n")
    return directory


def make_work_url(number):
    return f"https://openalex.org/W{number}"


def make_work(number, title, cites=(), **fields):
    return {"id": make_work_url(number), "title": title, "referenced_works": list(map(make_work_url, cites)), **fields}


def write_works(directory, day, works, name="part_0000.gz"):
    return write_lines(directory / f"updated_date={day}" / name, map(json.dumps, works))


def write_manifest(directory, files, date="2026-10-14"):
    listed = [
        {
            "url": f"s3://openalex/data/jsonl/works/{file.relative_to(directory)}",
            "meta": {"content_length": file.stat().st_size},
        }
        for file in files
    ]
    (directory / "manifest.json").write_text(json.dumps({"date": date, "files": listed}))


def open_test_source(source_format, path, **settings):
    return open_source(SourceSettings(format=source_format, path=path, **settings))


def open_extract(path, **settings):
    """A few rows of MAG, whose tables need not agree."""
    return open_test_source("mag", path, allow_partial=True, **settings)


def run_scan(cluster, scratch, reader, *keywords, **vocabulary):
    """Also checks that every record and every reference is accounted for."""
    selection = select_papers(cluster, reader, Vocabulary.build(keywords, **vocabulary), Location(str(scratch)))
    counts = selection.counts
    assert min(counts.values()) >= 0
    assert counts["records_read"] == len(selection.papers) + sum(counts[reason] for reason in LOSSES)
    lost = ("repeated_references", "self_citations", "dangling_citations", "citations_to_unselected")
    assert counts["references_listed"] == len(selection.citing) + sum(counts[reason] for reason in lost)
    return selection


def list_ids(selection):
    return selection.papers["paper_id"].to_pylist()


def list_citations(selection):
    names = list_ids(selection)
    return [(names[citing], names[cited]) for citing, cited in zip(selection.citing, selection.cited, strict=True)]


def count_losses(selection):
    return {reason: selection.counts[reason] for reason in LOSSES if selection.counts[reason]}
