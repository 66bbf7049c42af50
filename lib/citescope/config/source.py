"""The `[source]` section."""

import calendar
import datetime
import re
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from citescope.config.base import AnyCase, Section, StudyPath, Texts

# Each format and its `sources.contract.Reader`, which is imported only when a study uses it.
READERS = {
    "catalog": "citescope.sources.catalog:CatalogReader",
    "mag": "citescope.sources.mag:MagReader",
    "openalex": "citescope.sources.openalex:OpenAlexReader",
    "table": "citescope.sources.exports.reader:ExportReader",
    "wos": "citescope.sources.exports.reader:ExportReader",
}
if TYPE_CHECKING:
    Format = str
else:
    Format = Literal[*READERS]
ExportFormatName = Literal["wos", "bibliometrix", "scopus", "dimensions", "lens", "openalex", "pubmed"]


def _resolve_unless_table_name(value: Any, resolve: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    return value if (info.data or {}).get("format") == "catalog" and isinstance(value, str) else resolve(value)


SourcePath = Annotated[StudyPath, WrapValidator(_resolve_unless_table_name)]


class InputSettings(Section):
    """One source of papers, and how its files are read."""

    format: Annotated[Format, AnyCase]
    """The kind of source."""
    path: SourcePath
    """A file, a directory or an address such as `s3a://bucket/directory`; for `catalog`, a table or view name."""
    name: str | None = Field(None, min_length=1)
    """The name of this source in a paper's `sources`. By default, the export format, such as `scopus`."""
    citations: SourcePath | None = None
    """For a table: an edge file with the columns `citing` and `cited`."""
    columns: dict[str, str] = {}
    """For a table: its name for each of citescope's columns. A dotted path such as `venue.name` is a nested field."""
    export_format: Annotated[ExportFormatName | None, AnyCase] = None
    """For a table: read it by the rules of this export format, although its header is not that format's."""
    encoding: str = "utf-8"
    """The text encoding of tables, exports and keyword files."""
    quote_escape: Annotated[Literal["double", "backslash"], AnyCase] = "double"
    """For a CSV table: a quote inside a cell is doubled, or follows a backslash as Spark writes it."""
    date_order: Annotated[Literal["day-first", "month-first"] | None, AnyCase] = None
    """For a table: how to read a date such as 01/02/2024 when the other dates do not show it."""
    century_start: int | None = Field(None, ge=1000, le=2900)
    """For a table: the earliest year that two digits can mean. With 1950, `50` is 1950 and `49` is 2049."""

    @model_validator(mode="after")
    def _check_table_settings(self) -> Self:
        if self.format not in ("table", "catalog") and (self.citations or self.columns or self.export_format):
            raise ValueError('citations, columns and export_format apply only to format = "table"; remove them')
        return self


class SourceSettings(InputSettings):
    """Where the papers come from, and which of them count."""

    merge: list[InputSettings] = []
    """Further exports to merge into the corpus. Each `[[source.merge]]` takes the settings from `format` to here."""
    version: int | None = Field(None, ge=0)
    """For a Delta table: the version to read. By default, the latest."""
    allow_partial: bool = False
    """Study an incomplete source: an extract, a partial copy, a batch of exports without references."""
    since: datetime.date | None = None
    """Leave out papers published before this date, month or year, and undated ones."""
    until: datetime.date | None = None
    """Leave out papers published after this date, month or year, and undated ones."""
    types: Texts = []
    """Keep only these document types, as the source names them, in any case. Empty keeps all."""
    languages: Texts = []
    """Keep only these languages, as the source names them (`en` in OpenAlex). Empty keeps all."""
    include_retracted: bool = True
    """Whether retracted papers count."""
    include_expansion: bool = False
    """For OpenAlex: whether the expansion (XPAC) works count. Its API also hides them by default."""
    hash_seed: int = Field(0, ge=0, lt=2**31)
    """Change it if a run stops because two ids share a hash. Results do not depend on it."""

    @model_validator(mode="before")
    @classmethod
    def _reject_array_of_tables(cls, values: Any) -> Any:
        if isinstance(values, list):
            raise ValueError("write the first source under [source], and each further one under [[source.merge]]")
        return values

    @field_validator("since", "until", mode="before")
    @classmethod
    def _parse_period_bound(cls, value: Any, info: ValidationInfo) -> Any:
        if value is None:
            return None
        # pydantic would parse a bare year as a Unix timestamp.
        parts = re.fullmatch(r"(\d{4})(?:\.0|-(\d\d?)(?:-(\d\d?)(?:[T ].*)?)?)?", str(value).strip())
        if not parts:
            raise ValueError('write a year such as 2020, a month such as "2020-06" or a date such as 2020-06-25')
        is_start = info.field_name == "since"
        year, month = int(parts[1]), int(parts[2] or (1 if is_start else 12))
        return datetime.date(year, month, int(parts[3] or (1 if is_start else calendar.monthrange(year, month)[1])))

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError(f"since ({self.since}) is after until ({self.until}); swap them")
        if self.merge and {self.format, *(source.format for source in self.merge)} - {"table", "wos"}:
            raise ValueError('merge applies only to sources with format = "table" or "wos"')
        return self
