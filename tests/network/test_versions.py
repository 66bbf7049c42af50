import random
from collections import defaultdict

import pyarrow as pa
import pytest

from citescope.network.records import RECORDS, STATUS_VERSIONS, Status
from citescope.network.versions import resolve_versions
from citescope.spark.frames import Partitioner, write_table
from citescope.storage.files import Location


def resolve_in_python(rows):
    rows_by_key = defaultdict(list)
    for row in rows:
        rows_by_key[row["key"]].append(row)
    for key, group in sorted(rows_by_key.items()):
        winner = min(group, key=lambda row: (-row["version"], row["status"], row["target"], row["year"]))
        if winner["status"] == Status.ALIAS and len({row["target"] for row in group}) > 1:
            winner = winner | {"status": Status.DELETED, "target": key}
        yield winner | {"copies": sum(row["status"] < Status.MERGED for row in group)}


# Spark's reader is used for the first directory only if glob characters are escaped.
@pytest.mark.parametrize(("partition_count", "name"), [(1, "a [1] {b}* 100%"), (3, "plain")])
def test_spark_resolves_random_records_as_plain_python_does(cluster, tmp_path, partition_count, name):
    generator, rows = random.Random(1), []
    for _ in range(1500):
        status = generator.choice([0, 0, 1, 2, Status.MERGED, Status.DELETED, Status.ALIAS, Status.ALIAS])
        version = STATUS_VERSIONS.get(status, generator.randrange(2))
        values = generator.randrange(-300, 300), generator.randrange(2), version, status, generator.randrange(2), 0
        rows.append(dict(zip(RECORDS.names, values, strict=True)))
    table, directory = pa.Table.from_pylist(rows, RECORDS), Location(str(tmp_path / name))
    parts = write_table(table[:700], directory) + write_table(table[700:], directory)
    partitioner = Partitioner(cluster, partition_count)
    actual = cluster.collect(resolve_versions(partitioner, partitioner.read(parts, RECORDS)))
    assert actual.sort_by("key").to_pylist() == list(resolve_in_python(rows))
