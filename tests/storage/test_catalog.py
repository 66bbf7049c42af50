import pytest

from citescope import InputError
from tests.storage.test_publishing import publish


def list_tables(spark, schema):
    return sorted(table.name for table in spark.catalog.listTables(schema) if not table.isTemporary)


def test_to_spark_reads_every_part_from_a_path_with_glob_characters(spark, tmp_path):
    results = publish(tmp_path / "study [2027] {a}", 3)
    assert [row.n for row in results.to_spark(spark, "base_a").collect()] == [3, 3, 3]
    with pytest.raises(InputError, match="has no table 'absent'"):
        results.to_spark(spark, "absent")


def test_saving_again_replaces_the_tables_and_drops_withdrawn_ones(spark, schema, tmp_path):
    output = tmp_path / "out"
    publish(output, 1)
    publish(output, 1, "child", ["base"]).save_as_tables(spark, schema)
    spark.range(1).write.saveAsTable("saved.notes")
    assert list_tables(spark, schema) == ["base_a", "base_b", "child_a", "child_b", "notes"]
    assert publish(output, 2).save_as_tables(spark, schema) == ["saved.base_a", "saved.base_b"]
    assert list_tables(spark, schema) == ["base_a", "base_b", "notes"]
    assert [row.n for row in spark.table("saved.base_b").collect()] == [2, 2]


def test_a_table_of_the_user_is_not_replaced(spark, schema, tmp_path):
    spark.range(5).write.saveAsTable("saved.base_b")
    results = publish(tmp_path / "out", 1)
    with pytest.raises(InputError, match=r"saved\.base_b exists"):
        results.save_as_tables(spark, schema)
    assert list_tables(spark, schema) == ["base_b"] and spark.table("saved.base_b").count() == 5
    with pytest.raises(InputError, match="not a schema name"):
        results.save_as_tables(spark, "saved; DROP TABLE x")
