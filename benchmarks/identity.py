"""The errors of author disambiguation and of the homonym score against real ORCIDs, and the speed of disambiguation."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from sklearn.metrics import roc_auc_score

from benchmarks.harness import REAL_DATA, Row, time_call
from benchmarks.support.orcid_labels import assign_authors, load_labelled_corpus, measure_pairs, score_short_names
from citescope.analyses.identity.evidence import PaperContext
from citescope.analyses.identity.resolve import IdentityOptions, resolve_authors
from citescope.graph.rows import Rows
from citescope.spark.session import start_spark

AUTHORS_PER_PAPER, GROUP_SIZE = 4, 20


def run(quick: bool) -> Iterator[Row]:
    yield from _time_resolution(2_000 if quick else 900_000)
    if not quick and (archive := REAL_DATA / "bci-wos" / "exports.tar.xz").is_file():
        with tempfile.TemporaryDirectory() as directory:
            yield from _measure_errors(archive, Path(directory))


def _measure_errors(archive: Path, directory: Path) -> Iterator[Row]:
    spark = start_spark()
    corpus = load_labelled_corpus(spark, archive, directory)
    for column in ("name", "short_name"):
        ours, theirs = (
            measure_pairs(assign_authors(corpus, column, flag).query("is_held_out")) for flag in (True, False)
        )
        for measure, our_value, their_value in zip(("precision", "recall"), ours, theirs, strict=True):
            what = f"1 - pairwise {measure}, by `{column}`"
            yield Row(what, 1 - our_value, "names as given", 1 - their_value, "", "held-out surnames, ORCIDs hidden")
    names = score_short_names(spark, corpus).query("is_held_out")
    by_score, by_count = (roc_auc_score(names.is_shared, names[column]) for column in ("score", "papers"))
    note = f"{len(names):,} held-out short names, {names.is_shared.sum()} with several ORCIDs"
    yield Row("1 - AUC of the homonym score", 1 - by_score, "paper count", 1 - by_count, "", note)


def _time_resolution(paper_count: int) -> Iterator[Row]:
    """Teams come from research groups. Surnames and first names follow Zipf's law, and a fifth are abbreviated."""
    rng, nodes = np.random.default_rng(1), np.repeat(np.arange(paper_count, dtype=np.int32), AUTHORS_PER_PAPER)
    groups = rng.integers(paper_count // GROUP_SIZE, size=paper_count)[nodes]
    people = groups * GROUP_SIZE + (GROUP_SIZE * rng.random(len(nodes)) ** 2).astype(int)
    words = ["".join(letters).title() for letters in rng.choice(list("abcdefghiklmnoprstuvwyz"), (paper_count // 4, 7))]
    surnames, first_names = (len(words) ** rng.random((2, paper_count))).astype(int) - 1
    lengths = np.where(rng.random(len(nodes)) < 0.2, 1, 7).tolist()
    parts = zip(surnames[people].tolist(), first_names[people].tolist(), lengths, strict=True)
    names = pa.array(f"{words[surname]}, {words[first_name][:length]}" for surname, first_name, length in parts)
    nulls, empty = pa.nulls(len(nodes), pa.string()), np.empty(0, np.int32)
    context = PaperContext(Rows(np.zeros(paper_count + 1, np.int64), empty), empty, empty)
    for label, ids in (("with source ids", pa.array(people).cast(pa.string())), ("without ids", nulls)):
        table = pa.table({"node": nodes, "name": names, "author_id": ids, "short_name": nulls, "orcid": nulls})
        ours, theirs = (
            time_call(
                lambda table=table, flag=flag: resolve_authors(table, nulls, IdentityOptions(flag), lambda: context)
            )[0]
            for flag in (True, False)
        )
        yield Row(f"Identifying the authors of {paper_count:,} papers {label}", ours, "names as given", theirs)
