"""Evaluates author disambiguation and the homonym score against the ORCIDs of the Web of Science corpus."""

import re
import tarfile
import zlib
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from citescope import Study
from citescope.analyses.authorships import load_paper_context
from citescope.analyses.homonyms.job import run_homonyms
from citescope.analyses.identity.evidence import PaperContext
from citescope.analyses.identity.names import parse_name
from citescope.analyses.identity.resolve import IdentityOptions, resolve_authors
from citescope.analyses.network.job import build_network, open_reader
from citescope.analyses.run import Spark, open_run
from citescope.network.authorships import read_authorships
from citescope.storage.files import Location


class LabelledCorpus(NamedTuple):
    directory: Path
    mentions: pd.DataFrame  # The columns of `read_authorships`, and `is_held_out`.
    paper_ids: pa.Array
    context: PaperContext


def load_labelled_corpus(spark: Spark, archive: Path, directory: Path) -> LabelledCorpus:
    """Read every record of `archive`. Half of the surnames, chosen by a hash, are held out from tuning."""
    with tarfile.open(archive) as file:
        file.extractall(directory, filter="data")
    with open_run(spark, _create_study(directory / "exports")) as run:
        network = build_network(run)
        paper_ids = network.read_papers(["paper_id"])["paper_id"].combine_chunks()
        bylines = read_authorships(run.cluster, open_reader(run), paper_ids, Location(str(directory / "scratch")))
        context = load_paper_context(network)
    mentions = bylines.table.to_pandas()
    mentions["is_held_out"] = [zlib.crc32(parse_name(name).stem.encode()) % 2 == 1 for name in mentions.short_name]
    return LabelledCorpus(directory, mentions, paper_ids, context)


def assign_authors(corpus: LabelledCorpus, name_column: str, disambiguate: bool) -> pd.DataFrame:
    """Return the mentions that have an ORCID, with the `author` that they get when the ORCIDs are hidden."""
    mentions = corpus.mentions.assign(name=corpus.mentions[name_column])
    table = pa.Table.from_pandas(mentions.assign(orcid=None))
    resolved = resolve_authors(table, corpus.paper_ids, IdentityOptions(disambiguate), lambda: corpus.context)
    authors = resolved.authorships.to_pandas().merge(resolved.spellings.to_pandas(), on="author")
    # A spelling that fits two authors of one paper does not identify a mention.
    authors = authors.drop_duplicates(["node", "name"], keep=False)
    return mentions.dropna(subset="orcid").merge(authors, on=["node", "name"])


def measure_pairs(mentions: pd.DataFrame) -> tuple[float, float]:
    """Return the pairwise precision and recall of `author` against `orcid`."""

    def count_pairs(*columns: str) -> int:
        sizes = mentions.groupby(list(columns)).size()
        return int((sizes * (sizes - 1) // 2).sum())

    correct = count_pairs("author", "orcid")
    return correct / count_pairs("author"), correct / count_pairs("orcid")


def score_short_names(spark: Spark, corpus: LabelledCorpus) -> pd.DataFrame:
    """Run `homonyms` on a copy without full names and ORCIDs.

    Return its rows for the names that have an ORCID on two or more papers, with `is_shared` and `is_held_out`.
    """
    directory = corpus.directory / "short-names"
    directory.mkdir()
    for file in (corpus.directory / "exports").iterdir():
        (directory / file.name).write_bytes(re.sub(rb"(?m)^(AF|OI|RI) .*\n( .*\n)*", b"", file.read_bytes()))
    scores = run_homonyms(spark, _create_study(directory, authors={"disambiguate": False}, homonyms={"draws": 2}))
    by_name = corpus.mentions.groupby(corpus.mentions.short_name.str.lower())
    labels = pd.DataFrame({"is_shared": by_name.orcid.nunique() > 1, "is_held_out": by_name.is_held_out.first()})
    rows = scores.homonyms.assign(key=scores.homonyms.name.str.lower())
    return rows.join(labels[by_name.orcid.count() > 1], on="key", how="inner")


def _create_study(exports: Path, **settings: dict[str, object]) -> Study:
    source = {"format": "wos", "path": str(exports)}
    return Study.from_dict({"source": source, "output": f"{exports}-output", **settings})
