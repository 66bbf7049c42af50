"""Writes a synthetic snapshot and a study file for it."""

import datetime
import json
import os
from collections.abc import Sequence

from citescope.common.errors import InputError
from citescope.storage.files import Location
from citescope.synth.corpus import FIRST_DAY, LAST_DAY, Corpus
from citescope.synth.directory import STUDY_FILE, prepare_directory
from citescope.synth.ids import MAG, OPENALEX
from citescope.synth.keywords import PATTERN_RECOGNITION
from citescope.synth.mag import write_mag
from citescope.synth.openalex import JsonLinesWriter, ParquetWriter, write_openalex
from citescope.synth.table import write_csv

SOURCE_FORMATS = {"mag": "mag", "openalex": "openalex", "openalex-parquet": "openalex", "csv": "table"}
CSV_IDS = {"mag": MAG, "openalex": OPENALEX}


def write_snapshot(
    path: str | os.PathLike[str],
    papers: int,
    layout: str = "mag",
    seed: int = 1,
    share: float = 0.2,
    *,
    keywords: Sequence[str] | int = PATTERN_RECOGNITION,
    release: datetime.date = LAST_DAY,
    gzip: bool | None = None,
    csv_ids: str = "mag",
) -> str:
    """Write a corpus to the directory `path`, and return the path of its study file.

    `share` of the papers match a keyword. `keywords` is a list, or a number of keywords to generate. An earlier
    `release` leaves out the papers published after it. By default only JSON Lines is gzipped, as published.
    """
    for name, value, choices in ("layout", layout, SOURCE_FORMATS), ("csv_ids", csv_ids, CSV_IDS):
        if value not in choices:
            raise InputError(f"Unknown {name} {value!r}: use one of {', '.join(choices)}.")
    if release < FIRST_DAY:
        raise InputError(f"`release` is {release}, before the first paper: give {FIRST_DAY} or later.")
    corpus = Corpus(papers, seed, share, keywords)
    directory = Location(os.fspath(path))
    directory = Location(directory.resolve()[1]) if directory.is_local else directory
    suffix = ".gz" if gzip else ""
    source_path = f"papers.csv{suffix}" if layout == "csv" else "."
    study_text = _format_study(corpus, SOURCE_FORMATS[layout], source_path)
    try:
        prepare_directory(directory, study_text)
        if layout == "mag":
            write_mag(directory, corpus, release, suffix)
        elif layout == "csv":
            write_csv(directory / source_path, corpus, release, CSV_IDS[csv_ids])
        else:
            writer = (
                JsonLinesWriter(corpus, compressed=gzip is not False) if layout == "openalex" else ParquetWriter(corpus)
            )
            write_openalex(directory, corpus, release, writer)
        (directory / STUDY_FILE).write_bytes(study_text.encode())  # Written last, to mark completion.
    except OSError as error:
        raise InputError(
            f"Cannot write to {directory}: {error}. Name a writable directory with enough free space."
        ) from error
    return str(directory / STUDY_FILE)


def _format_study(corpus: Corpus, source_format: str, source_path: str) -> str:
    keywords = "".join(f"    {json.dumps(keyword, ensure_ascii=False)},\n" for keyword in corpus.keywords)
    return (
        f"# Synthetic data from `citescope synth`, seed {corpus.seed}. No paper or author in it is real.\n"
        f'keywords = [\n{keywords}]\n\n[source]\nformat = "{source_format}"\npath = "{source_path}"\n'
    )
