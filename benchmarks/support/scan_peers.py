"""Keyword scans as their users write them: rebuild each abstract, then apply one regular expression.

Each returns the number of matching papers. None resolves versions, follows citations, folds accents or strips markup.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import duckdb
import orjson
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F


class Files(NamedTuple):
    papers: list[str]
    abstracts: list[str]  # MAG only


def build_pattern(keywords: Sequence[str]) -> str:
    phrases = ("[^a-z0-9]+".join(re.findall("[a-z0-9]+", keyword.lower())) for keyword in keywords)
    return rf"\b(?:{'|'.join(phrases)})s?\b"


def count_with_spark_sql(spark: SparkSession, files: Files, expression: str) -> int:
    index = F.from_json("abstract", "map<string, array<int>>")
    if files.abstracts:
        index = F.from_json("abstract", "InvertedIndex map<string, array<int>>")["InvertedIndex"]
    positioned = F.transform(
        F.map_entries(index),
        lambda entry: F.transform(entry["value"], lambda position: F.struct(position, entry["key"].alias("word"))),
    )
    return _count_matches(spark, files, expression, F.array_join(F.sort_array(F.flatten(positioned))["word"], " "))


def count_with_spark_udf(spark: SparkSession, files: Files, expression: str) -> int:
    wrapped = bool(files.abstracts)

    @F.udf("string", useArrow=True)
    def rebuild_text(text: str | None) -> str | None:
        if not text:
            return None
        index = orjson.loads(text)["InvertedIndex"] if wrapped else orjson.loads(text)
        words = {position: word for word, positions in index.items() for position in positions}
        return " ".join([words[position] for position in sorted(words)])

    return _count_matches(spark, files, expression, rebuild_text("abstract"))


def count_with_duckdb(files: Files, expression: str, threads: int) -> int:
    text = """array_to_string(list_transform(list_sort(flatten(list_transform(map_entries({}),
        lambda entry: list_transform(entry.value, lambda pos: (pos, entry.key))))), lambda pair: pair[2]), ' ')"""
    if files.abstracts:
        tabs = "delim = '\t', quote = '', escape = '', header = false, all_varchar = true"
        index = """from_json(column1, '{"InvertedIndex": "map(varchar, int[])"}').InvertedIndex"""
        query = f"""
            select column00 from read_csv({files.papers}, {tabs}) where regexp_matches(lower(column05), $1) union
            select column0 from read_csv({files.abstracts}, {tabs})
            where regexp_matches(lower({text.format(index)}), $1)"""
    elif files.papers[0].endswith(".parquet"):
        index = """from_json(abstract_inverted_index, '"map(varchar, int[])"')"""
        query = f"""
            select distinct id from read_parquet({files.papers}, hive_partitioning = false)
            where regexp_matches(lower(title), $1) or regexp_matches(lower({text.format(index)}), $1)"""
    else:
        columns = "{id: 'varchar', title: 'varchar', abstract_inverted_index: 'map(varchar, int[])'}"
        query = f"""
            select distinct id from read_ndjson({files.papers}, columns = {columns}, hive_partitioning = false)
            where regexp_matches(lower(title), $1)
            or regexp_matches(lower({text.format("abstract_inverted_index")}), $1)"""
    with duckdb.connect(config={"threads": threads}) as connection:
        return connection.execute(f"select count(*) from ({query})", [expression]).fetchall()[0][0]


def _count_matches(spark: SparkSession, files: Files, expression: str, abstract: Column) -> int:
    def read_tsv(paths: list[str], names: list[str]) -> DataFrame:
        return spark.read.csv(paths, ", ".join(f"{name} string" for name in names), sep="\t", quote="")

    in_title, in_abstract = F.lower("title").rlike(expression), F.lower(abstract).rlike(expression)
    if files.abstracts:
        titles = read_tsv(files.papers, ["id", "rank", "doi", "type", "normalised", "title"]).where(in_title)
        matches = titles.select("id").union(
            read_tsv(files.abstracts, ["id", "abstract"]).where(in_abstract).select("id")
        )
    else:
        works = spark.read.json(files.papers, "id string, title string, abstract_inverted_index string")
        matches = (
            works.withColumnRenamed("abstract_inverted_index", "abstract").where(in_title | in_abstract).select("id")
        )
    return matches.distinct().count()
