"""Finds and checks the works of an OpenAlex snapshot, in any of its layouts, or of a download from its API."""

import datetime
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from citescope.common.errors import InputError
from citescope.config.source import SourceSettings
from citescope.sources.contract import Batch, Content, IncompleteSource, Reader, Split
from citescope.sources.lines import make_truncation_error, read_unterminated_tail, split_file
from citescope.storage.files import FileInfo, Location

if TYPE_CHECKING:
    from citescope.config.study import Study

UNFINISHED_DOWNLOAD, DOWNLOAD_RECEIPTS = "_INCOMPLETE", "_receipts"
_WORKS_DIRECTORIES = ("data/jsonl/works", "data/parquet/works", "data/works", "jsonl/works", "parquet/works", "works")
_MANIFESTS = ("manifest.json", "manifest")
_WORKS_FILE = re.compile(r"(?![._]|manifest)(?!.*\.csv(\.gz)?$).*\.(gz|jsonl|ndjson|json|parquet)")
_LOG = re.compile(r".*\.csv(\.gz)?")
_PARQUET_RATIO = 3


class OpenAlexReader(Reader):
    id_prefix = "W"
    is_download = False

    def __init__(self, settings: SourceSettings) -> None:
        super().__init__(settings)
        root = Location(settings.path)
        if single := root.get_info():
            works, logs = [single], []
        elif root.is_directory():
            directory = next((root / name for name in _WORKS_DIRECTORIES if (root / name).is_directory()), root)
            listing = {file.location.relative_to(directory): file for file in directory.list_files()}
            works, self.release = _find_works(self, directory, listing)
            logs, self.is_download = _find_logs(directory, listing), _is_download(listing)
        else:
            raise InputError(f"{root} does not exist. Set source.path to an OpenAlex snapshot, or run citescope fetch.")
        for file in works:
            _check_end(file)
        self.files = works + logs

    def list_splits(self, content: Content) -> list[Split]:
        if content is not Content.PAPERS:
            return []
        splits = [split for file in self.files for split in split_file(content, file)]
        return [
            replace(split, cost=split.cost * _PARQUET_RATIO) if _is_parquet(split.file) else split for split in splits
        ]

    def require_scope(self, study: "Study") -> None:
        from citescope.sources.openalex_api.download import Download

        Download(Location(self.settings.path)).require_keywords(study)

    def list_uncovered_ablations(self, study: "Study") -> list[int]:
        from citescope.sources.openalex_api.download import Download

        return Download(Location(self.settings.path)).list_uncovered_ablations(study)

    def cross_check(self, counts: Mapping[str, int], samples: Mapping[str, np.ndarray]) -> None:
        if 2 * counts["removals_rejected"] > counts["removals_read"]:
            self.require_complete(
                f"Most rows of the deletion and merge logs in {self.settings.path} cannot be read. Copy them again."
            )

    def list_cautions(self, counts: Mapping[str, int]) -> list[str]:
        warning = "The download holds only works that its searches found, so near misses and suggestions see no others."
        return [warning] * self.is_download

    def read(self, split: Split) -> Iterator[Batch]:
        from citescope.sources import openalex_json, openalex_parquet  # Only tasks load the compiled kernels.

        if _LOG.fullmatch(split.file.name):
            return openalex_json.read_log(split)
        return openalex_parquet.read_works(split) if _is_parquet(split.file) else openalex_json.read_works(split)


def parse_partition_date(file: Location) -> datetime.date | None:
    match = re.search(r"updated_date=(\d{4}-\d\d-\d\d)/[^/]*$", file.uri)
    return _parse_date(match[1]) if match else None


def _is_download(listing: dict[str, FileInfo]) -> bool:
    return any(name.startswith(f"{DOWNLOAD_RECEIPTS}/") for name in listing)


def _find_works(
    reader: Reader, directory: Location, listing: dict[str, FileInfo]
) -> tuple[list[FileInfo], datetime.date | None]:
    manifest = next((listing[name] for name in _MANIFESTS if name in listing), None)
    if UNFINISHED_DOWNLOAD in listing or (_is_download(listing) and not manifest):
        raise IncompleteSource(f"The download into {directory.parent} has not finished. Run citescope fetch again.")
    if manifest:
        return _find_listed_works(reader, manifest.location, listing)
    if directory.name == "works" and any(name.startswith("updated_date=") for name in listing):
        reader.require_complete(
            f"{directory} has no manifest yet, so parts may be missing or stale. Copy the manifest too."
        )
    works = [
        file for name, file in listing.items() if _WORKS_FILE.fullmatch(file.location.name) and "/_" not in f"/{name}"
    ]
    if not works:
        raise IncompleteSource(
            f"{directory} holds no OpenAlex works (.gz, .jsonl or .parquet files). "
            "Set source.path to a snapshot, correct source.format, or download works with citescope fetch."
        )
    return works, None


def _find_listed_works(
    reader: Reader, manifest: Location, listing: dict[str, FileInfo]
) -> tuple[list[FileInfo], datetime.date | None]:
    """Return only the files that the manifest lists, since a mirror may still hold parts of earlier releases."""
    try:
        content = json.loads(manifest.read_bytes())
        entries = content["files"] if "files" in content else content["entries"]
        sizes = {
            re.sub(r"(.*/)?works/", "", entry["url"], count=1): entry.get("meta", {}).get("content_length")
            for entry in entries
        }
    except (ValueError, LookupError, TypeError, AttributeError):
        raise make_truncation_error(manifest) from None
    if missing := [name for name in sizes if name not in listing]:
        reader.require_complete(
            f"{len(missing):,} of the {len(sizes):,} files that {manifest} lists are missing, such as {missing[0]}. "
            "Finish the copy."
        )
    sizes = {name: size for name, size in sizes.items() if name in listing}
    for name, size in sizes.items():
        if size is not None and listing[name].size != size:
            raise IncompleteSource(
                f"{listing[name].location} is truncated or from another release: it has {listing[name].size:,} bytes, "
                f"and the manifest says {size}. Wait until it has been copied, or copy it again."
            )
    works = [listing[name] for name in sorted(sizes)]
    newest = max(filter(None, (parse_partition_date(file.location) for file in works)), default=None)
    return works, _parse_date(str(content.get("date"))[:10]) or newest


def _find_logs(directory: Location, listing: dict[str, FileInfo]) -> list[FileInfo]:
    """Return the logs of deletions and merges: beside the works or, in the old layout, in `merged_ids`."""
    current = [listing.get(f"{log}.csv.gz") or listing.get(f"{log}.csv") for log in ("deleted_ids", "merged_ids")]
    old = directory.parent / "merged_ids/works"
    older = old.list_files() if directory.name == "works" and old.is_directory() else []
    return [file for file in current + older if file and _LOG.fullmatch(file.location.name)]


def _check_end(file: FileInfo) -> None:
    if _is_parquet(file.location):
        if not file.size:
            raise make_truncation_error(file.location)
    elif (lines := read_unterminated_tail(file)) and lines[-1].strip() and not lines[-1].rstrip().endswith(b"}"):
        raise make_truncation_error(file.location)


def _is_parquet(file: Location) -> bool:
    return file.name.endswith(".parquet")


def _parse_date(text: str) -> datetime.date | None:
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        return None
