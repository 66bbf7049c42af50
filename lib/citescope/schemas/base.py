"""How a table is declared."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

TEXT, INT, LONG, REAL, FLAG, DATE = pa.string(), pa.int32(), pa.int64(), pa.float64(), pa.bool_(), pa.date32()
TEXTS = pa.list_(TEXT)


class Column(NamedTuple):
    type: pa.DataType
    doc: str


@dataclass(frozen=True)
class Table:
    """A published table: its directory's name, what one row is, and its columns."""

    name: str
    doc: str
    columns: Mapping[str, Column]

    @property
    def schema(self) -> pa.Schema:
        return pa.schema({name: column.type for name, column in self.columns.items()})

    def build(self, data: pa.Table | Mapping[str, Any] | list[dict[str, Any]]) -> pa.Table:
        """An Arrow table of exactly this schema, from a table, from columns or from rows. NaN becomes null."""
        if isinstance(data, list):
            data = {name: [row[name] for row in data] for name in (data[0] if data else self.columns)}
        names = set(data.column_names if isinstance(data, pa.Table) else data)
        if names != set(self.columns):
            raise ValueError(f"{self.name}: missing or undeclared columns {sorted(names ^ set(self.columns))}")
        return pa.table(
            [_convert_column(data[name], column.type) for name, column in self.columns.items()], schema=self.schema
        )


def _convert_column(values: Any, kind: pa.DataType) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values.cast(kind)
    return pa.array(values, kind, from_pandas=True)
