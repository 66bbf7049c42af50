"""A download's directory. Each page is a part file followed by its receipt, and the receipts are the whole state."""

import datetime
import gzip
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from citescope.common.errors import InputError
from citescope.config.study import Study
from citescope.sources.openalex import DOWNLOAD_RECEIPTS, UNFINISHED_DOWNLOAD
from citescope.sources.openalex_api.queries import (
    Query,
    Requirement,
    Scope,
    list_ablation_requirements,
    list_requirements,
    pack_clauses,
)
from citescope.sources.openalex_api.syntax import Clause
from citescope.storage.files import Location

FIRST_CURSOR = "*"


@dataclass
class Progress:
    cursor: str | None = FIRST_CURSOR  # None once the last page is stored.
    received: int = 0
    announced: int = 0  # The count on the first page. Works that OpenAlex adds later may sort before the cursor.


class Download:
    def __init__(self, directory: Location) -> None:
        self.directory, self._works = directory, directory / "works"
        self.leases, self._receipts = self._works / "_leases", self._works / DOWNLOAD_RECEIPTS
        self._manifest, self._marker = self._works / "manifest.json", self._works / UNFINISHED_DOWNLOAD
        self.progress: dict[Query, Progress] = {}
        self.ids: set[str] = set()
        self._pages: list[dict[str, Any]] = []

    def check_ownership(self) -> None:
        if self._marker.exists() or self._receipts.exists():
            return
        if self.directory.is_file() or any(
            self._list_foreign_entries(directory) for directory in (self.directory, self._works)
        ):
            raise InputError(
                f"{self.directory} holds files that `citescope fetch` did not write. "
                "Set source.path to a new directory."
            )

    def _list_foreign_entries(self, directory: Location) -> list[Location]:
        entries = directory.list_directories() + [file.location for file in directory.list_files(recursive=False)]
        return [
            entry for entry in entries if entry not in (self._works, self.leases) and not entry.name.startswith(".")
        ]

    def load(self) -> None:
        """Load the receipts of the stored pages, up to the first damaged page."""
        for file in self._receipts.list_files():
            try:
                receipt = orjson.loads(file.location.read_bytes())
                if (
                    receipt["page"] != len(self._pages)
                    or self._get_part_file(receipt["page"]).compute_checksum() != receipt["crc"]
                ):
                    break
            except (orjson.JSONDecodeError, FileNotFoundError):
                break
            self._apply_receipt(receipt)

    def plan_queries(self, requirements: Iterable[Requirement], planned: Sequence[Query] = ()) -> list[Query]:
        """Return the searches that `requirements` need beyond the finished and the `planned` ones.

        A search that was started is resumed if all its clauses are still required.
        """
        covering = [*planned, *(query for query, progress in self.progress.items() if progress.cursor is None)]
        queries: list[Query] = []
        for clauses, scope in requirements:
            missing = dict.fromkeys(_list_uncovered(clauses, scope, covering + queries))
            started = [
                query
                for query, progress in self.progress.items()
                if progress.cursor and query.scope == scope and all(clause in missing for clause in query.clauses)
            ]
            queries += started + pack_clauses(_list_uncovered(missing, scope, started), scope)
        return queries

    def begin(self) -> None:
        """Mark the download as unfinished, so that the reader refuses the directory until `finish`."""
        self._marker.write_bytes(b"This download is unfinished. Run `citescope fetch` again.\n")
        self._manifest.delete()
        # Receipts after a damaged page would be mistaken for the pages that are about to replace them.
        for file in self._receipts.list_files()[len(self._pages) :]:
            file.location.delete()

    def add_page(self, query: Query, works: list[dict[str, Any]], announced: int, cursor: str | None) -> None:
        new_works = {work["id"]: work for work in works if work["id"] not in self.ids}
        data = gzip.compress(
            b"".join(orjson.dumps(work) + b"\n" for work in new_works.values()), compresslevel=4, mtime=0
        )
        page = len(self._pages)
        receipt = {
            "page": page,
            "date": datetime.datetime.now(datetime.UTC).date().isoformat(),
            "query": _serialize_query(query),
            "cursor": cursor,
            "received": len(works),
            "announced": announced,
            "ids": list(new_works),
            "bytes": len(data),
            "crc": zlib.crc32(data),
        }
        self._get_part_file(page).write_bytes(data)
        (self._receipts / f"{page:07}.json").write_bytes(orjson.dumps(receipt))
        self._apply_receipt(receipt)

    def finish(self) -> None:
        finished = [_serialize_query(query) for query, progress in self.progress.items() if progress.cursor is None]
        files = [
            {
                "url": self._get_part_file(number).relative_to(self.directory),
                "meta": {"content_length": page["bytes"], "record_count": page["works"]},
            }
            for number, page in enumerate(self._pages)
            if page["works"]
        ]
        manifest = {"date": self.date, "record_count": len(self.ids), "files": files, "searches": finished}
        # An untouched directory keeps the study's stored scan valid.
        if not self._manifest.is_file() or self._manifest.read_bytes() != orjson.dumps(manifest):
            self._manifest.write_bytes(orjson.dumps(manifest))
        self._marker.delete()

    @property
    def date(self) -> str:
        return max(page["date"] for page in self._pages)

    def require_keywords(self, study: Study) -> None:
        """Raise InputError if this is a download that was made for other terms or fewer years than `study` has."""
        if (searches := self._read_searches()) is None:
            return
        missing = dict.fromkeys(
            clauses[clause]
            for clauses, scope in ([] if study.vocabulary.selects_all else list_requirements(study))
            for clause in _list_uncovered(clauses, scope, searches)
        )
        if missing:
            names = ", ".join(f'"{name}"' for name in list(missing)[:5]) + ", …" * (len(missing) > 5)
            raise InputError(
                f"The download in {self.directory} does not cover {names} as the study now stands. "
                "Run `citescope fetch`, which adds only what is missing."
            )

    def list_uncovered_ablations(self, study: Study) -> list[int]:
        """Return the indices of the ablations of `study` that would add papers which this download lacks."""
        if (searches := self._read_searches()) is None:
            return []
        return [
            index
            for index, requirement in list_ablation_requirements(study).items()
            if requirement is None or _list_uncovered(*requirement, searches)
        ]

    def _read_searches(self) -> list[Query] | None:
        """Return the finished searches in the manifest, or None if the directory is not a download."""
        if self.directory.is_file():
            return None
        # The reader also accepts the inner directory, and a copy without the receipts.
        for manifest in (self._manifest, self.directory / self._manifest.name):
            if manifest.is_file():
                searches = orjson.loads(manifest.read_bytes()).get("searches")
                return None if searches is None else [_deserialize_query(query) for query in searches]
        return None

    def _apply_receipt(self, receipt: dict[str, Any]) -> None:
        progress = self.progress.setdefault(
            _deserialize_query(receipt["query"]), Progress(announced=receipt["announced"])
        )
        progress.cursor = receipt["cursor"]
        progress.received += receipt["received"]
        self.ids.update(receipt["ids"])
        self._pages.append({"date": receipt["date"], "bytes": receipt["bytes"], "works": len(receipt["ids"])})

    def _get_part_file(self, page: int) -> Location:
        return self._works / f"part_{page:07}.gz"


def _list_uncovered(clauses: Iterable[Clause], scope: Scope, queries: list[Query]) -> list[Clause]:
    covered = {clause for query in queries if query.scope.includes(scope) for clause in query.clauses}
    return [clause for clause in clauses if clause not in covered]


def _serialize_query(query: Query) -> dict[str, Any]:
    return {"clauses": [list(clause) for clause in query.clauses], "scope": query.scope._asdict()}


def _deserialize_query(query: dict[str, Any]) -> Query:
    return Query(tuple(Clause(*clause) for clause in query["clauses"]), Scope(**query["scope"]))
