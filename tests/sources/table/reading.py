"""Reads a source without Spark, as plain Python values."""

import csv
import io
import pickle
import tempfile
from collections import Counter
from dataclasses import dataclass, field, replace

import pyarrow as pa

from citescope.config.source import SourceSettings
from citescope.sources import open_source
from citescope.sources.contract import PAPER_COLUMNS, CitedWorks, Content, Papers, References, Rejected, Tally
from citescope.spark.cluster import Cluster
from citescope.storage.files import Location
from citescope.storage.stages import StageStore


class InProcessCluster(Cluster):
    """Runs every task in the test's process."""

    def __init__(self):
        super().__init__(None)

    def map(self, function, items, **options):
        return [function(pickle.loads(pickle.dumps(item))) for item in items]


@dataclass
class SourceContent:
    papers: list = field(default_factory=list)
    edges: list = field(default_factory=list)
    works: dict = field(default_factory=dict)
    rejected_count: int = 0
    duplicate_count: int = 0
    tallies: Counter = field(default_factory=Counter)
    cautions: list = field(default_factory=list)
    split_count: int = 0

    def get_column(self, name):
        return [paper[name] for paper in self.papers]

    def get_author_fields(self, name="name"):
        return [[author[name] for author in authors] for authors in self.get_column("authors")]

    def list_citations(self):
        ids = set(self.get_column("id"))
        return sorted(
            {(paper["id"], cited) for paper in self.papers for cited in paper.get("references") or [] if cited in ids}
        )


def read_source(path, format="table", **settings):
    content = SourceContent()
    with tempfile.TemporaryDirectory() as directory:
        reader = open_source(SourceSettings(format=format, path=path, **settings))
        reader = reader.prepare(InProcessCluster(), StageStore(Location(directory)))
        splits = reader.list_splits(Content.PAPERS) + reader.list_splits(Content.REFERENCES)
        content.split_count, content.cautions = len(splits), reader.incompleteness_warnings + reader.list_cautions({})
        reader = pickle.loads(pickle.dumps(reader))
        for split in splits:
            for batch in reader.read(replace(split, with_authors=True)):
                _collect_batch(content, batch)
            for batch in reader.read(split):
                if isinstance(batch, CitedWorks):
                    content.works |= {
                        key: (label, doi)
                        for key, label, doi in zip(*(column.to_pylist() for column in batch), strict=True)
                    }
    return content


def _collect_batch(content, batch):
    if isinstance(batch, Papers):
        columns = {name: batch.column(name) for name in ("id", "references", *PAPER_COLUMNS)}
        rows = pa.table({name: values for name, values in columns.items() if values is not None}).to_pylist()
        papers = [row for row in rows if row.pop("version", 1)]
        content.papers += papers
        content.duplicate_count += len(rows) - len(papers)
    elif isinstance(batch, References):
        content.edges += zip(batch.citing.to_pylist(), batch.cited.to_pylist(), strict=True)
    elif isinstance(batch, Rejected):
        content.rejected_count += batch.rows
    elif isinstance(batch, Tally):
        content.tallies[batch.name] += batch.value


def write_file(directory, content, name="papers.csv"):
    (directory / name).parent.mkdir(parents=True, exist_ok=True)
    (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return directory / name


def format_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()
