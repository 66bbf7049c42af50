"""The directory that a snapshot is written to."""

import contextlib
import gzip
import re
from collections.abc import Iterator
from typing import Any

from citescope.common.errors import InputError
from citescope.storage.files import Location

STUDY_FILE = "study.toml"
# A copy of the study file, written first: it marks the directory as synthetic and detects edits to the study.
_MARKER_FILE = ".synthetic"
_GENERATED_FILE = re.compile(
    r"(papers\.csv|mag/(Papers|PaperReferences|PaperAuthorAffiliations|Authors|Journals)\.txt"
    r"|nlp/PaperAbstractsInvertedIndex\.txt(\.[12])?"
    r"|data/(jsonl|parquet)/works/(manifest\.json|(merged|deleted)_ids\.csv"
    r"|updated_date=[\d-]+/part_\d+(\.jsonl|\.parquet)?))(\.gz)?"
)


def prepare_directory(directory: Location, study_text: str) -> None:
    """Delete an earlier synthetic snapshot in `directory`. Raise InputError if it holds any other file."""
    if directory.is_file():
        raise InputError(f"{directory} is a file: name a new or empty directory for the snapshot.")
    marker, existing_files = directory / _MARKER_FILE, [file.location for file in directory.list_files()]
    marker_bytes = marker.read_bytes() if marker in existing_files else None
    for file in existing_files:
        name = file.relative_to(directory)
        is_unedited = name in (_MARKER_FILE, STUDY_FILE) and file.read_bytes() == marker_bytes
        if marker_bytes is None or not (is_unedited or _GENERATED_FILE.fullmatch(name)):
            raise InputError(f"{directory} holds {name}, which synth did not write: name a new or empty directory.")
    # Manifests are deleted first, so that a partly deleted snapshot never appears complete.
    for file in sorted(set(existing_files) - {marker}, key=lambda file: file.name != "manifest.json"):
        file.delete()
    marker.write_bytes(study_text.encode())


@contextlib.contextmanager
def open_output(file: Location) -> Iterator[Any]:
    """Open `file` as a binary output stream, gzip-compressed if its name ends in .gz."""
    with file.create() as raw:
        if file.name.endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=raw, mtime=0) as compressed:
                yield compressed
        else:
            yield raw
