"""The stage cache: results stored under a key made from their inputs, and reused only if their checksums match."""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from citescope.common.progress import log
from citescope.schemas.base import Table
from citescope.schemas.facts import Facts
from citescope.storage.files import Location, map_concurrently
from citescope.storage.keys import compute_cache_key, compute_digest, serialize_json_value

COMMIT, LAST_USED = "COMMIT.json", "LAST_USED"
# Allows switching between a few settings without recomputing.
MAX_STAGES_PER_NAME = 3


@dataclass(frozen=True)
class Stage:
    """A committed stage. It is picklable, so tasks can read it."""

    name: str
    key: str
    directory: Location
    files: dict[str, list[int]]  # path in the directory -> [size, checksum]
    facts: dict[str, Any]
    seconds: float

    def read_facts[Model: Facts](self, model: type[Model]) -> Model:
        return model.model_validate(self.facts)

    def table(self, table: Table, columns: list[str] | None = None) -> pa.Table:
        parts = [name for name in self.files if name.startswith(f"tables/{table.name}/")]
        return pa.concat_tables(map_concurrently(lambda part: (self.directory / part).read_table(columns), parts))


@dataclass
class StageWriter:
    """A stage being built. Tasks may write to it too; only the driver's `facts` are kept."""

    directory: Location
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def scratch(self) -> Location:
        """Shared storage that is emptied when the stage ends."""
        return self.directory / "scratch"

    def write_facts(self, facts: Facts) -> None:
        """Store the fields of `facts` in the stage's commit marker."""
        self.facts |= facts.model_dump(mode="json")

    def write(self, table: Table, data: pa.Table | Mapping[str, Any] | list[dict[str, Any]], part: int = 0) -> None:
        """Store a table for publishing. Files put directly in `directory` stay private."""
        (self.directory / f"tables/{table.name}/part-{part:05}.parquet").write_table(table.build(data))


class StageStore:
    """`confirm` is called before each deletion or commit, and raises if this run has lost its lease."""

    def __init__(self, root: Location, confirm: Callable[[], None] = lambda: None) -> None:
        self.root, self._confirm = root, confirm
        self.used: dict[str, Stage] = {}
        self.built: set[str] = set()

    def stage(self, name: str, inputs: Any, build: Callable[[StageWriter], None]) -> Stage:
        """Return the cached result of `build`, which must depend only on `inputs` (JSON values or settings)."""
        key = compute_cache_key(build, name, inputs)
        if name in self.used and self.used[name].key == key:
            return self.used[name]
        self._confirm()
        directory = self.root / name / key
        stage = _load_if_intact(name, key, directory) or self._build(name, key, directory, build)
        (directory / LAST_USED).write_bytes(str(time.time_ns()).encode())
        self.used[name] = stage
        self._evict_old_stages(name, directory)
        return stage

    def _build(self, name: str, key: str, directory: Location, build: Callable[[StageWriter], None]) -> Stage:
        started = time.perf_counter()
        (directory / COMMIT).delete()
        directory.delete()
        writer = StageWriter(directory)
        try:
            build(writer)
        except Exception:
            with suppress(OSError):
                self._confirm()
                directory.delete()  # Frees the space if a full disk caused the failure.
            raise
        self._confirm()
        writer.scratch.delete()
        files = dict(
            map_concurrently(
                lambda entry: (entry.location.relative_to(directory), [entry.size, entry.location.compute_checksum()]),
                directory.list_files(),
            )
        )
        marker = {"files": files, "facts": writer.facts, "seconds": round(time.perf_counter() - started, 3)}
        marker = json.loads(json.dumps(marker, default=serialize_json_value, allow_nan=False))
        (directory / COMMIT).write_bytes(json.dumps(marker | {"checksum": compute_digest(marker)}).encode())
        self.built.add(name)
        return Stage(name, key, directory, **marker)

    def _evict_old_stages(self, name: str, current: Location) -> None:
        others = {directory for directory in (self.root / name).list_directories() if directory != current}
        # LAST_USED holds a timestamp, since an object store's modification times are in whole seconds.
        finished = sorted(
            ((entry / LAST_USED).read_bytes(), entry) for entry in others if (entry / LAST_USED).is_file()
        )
        for directory in others - {directory for _, directory in finished[1 - MAX_STAGES_PER_NAME :]}:
            directory.delete()


def find_corrupt_files(directory: Location, files: Mapping[str, list[int]]) -> list[str]:
    """Return the paths of `files` that are missing, or differ from their recorded size and checksum."""
    intact = map_concurrently(lambda path: matches_checksum(directory / path, files[path]), files)
    return [path for path, is_intact in zip(files, intact, strict=True) if not is_intact]


def matches_checksum(location: Location, size_and_checksum: list[int]) -> bool:
    info = location.get_info()
    return (
        info is not None and info.size == size_and_checksum[0] and location.compute_checksum() == size_and_checksum[1]
    )


def _load_if_intact(name: str, key: str, directory: Location) -> Stage | None:
    try:
        marker = json.loads((directory / COMMIT).read_bytes())
        checksum = marker.pop("checksum")
    except (FileNotFoundError, ValueError, KeyError):
        return None
    if checksum == compute_digest(marker) and not find_corrupt_files(directory, marker["files"]):
        return Stage(name, key, directory, **marker)
    log.warning(f"The stored stage '{name}' is corrupt, so it is built again.")
    return None
