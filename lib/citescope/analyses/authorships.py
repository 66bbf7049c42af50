"""The stored authors of the reference's papers. `identity` decides which mentions are one author."""

import functools
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.analyses.identity.anchors import encode_column
from citescope.analyses.identity.evidence import PaperContext
from citescope.analyses.identity.resolve import IdentityOptions, resolve_authors
from citescope.analyses.identity.thesaurus import ThesaurusEntry, read_thesaurus
from citescope.common.arrays import find_run_starts
from citescope.common.errors import InputError
from citescope.common.formatting import format_count, quote_text
from citescope.common.progress import log_step
from citescope.graph.rows import Rows, expand_ranges, group_rows
from citescope.network.stored import Network
from citescope.schemas.authorships import AuthorshipCounts, AuthorshipFacts
from citescope.storage.files import Location
from citescope.storage.stages import Stage, StageWriter

if TYPE_CHECKING:
    from citescope.analyses.run import Run

AUTHORS_FILE, TEAMS_FILE, SPELLINGS_FILE = "authors.parquet", "teams.parquet", "spellings.parquet"
MAX_QUOTED_LABELS = 5


@dataclass(frozen=True)
class Authorships:
    """A picklable handle on the stage. Authors are numbered in name order, so the lower number wins a tie."""

    stage: Stage
    max_team_size: int

    @property
    def key(self) -> str:
        return f"{self.stage.key}-{self.max_team_size}"

    @property
    def facts(self) -> AuthorshipFacts:
        return self.stage.read_facts(AuthorshipFacts)

    @property
    def author_count(self) -> int:
        return self.facts.authors

    @property
    def teams(self) -> Rows:
        """Each paper's authors, sorted."""
        return self._load_teams()[0]

    @property
    def capped_teams(self) -> Rows:
        """`teams`, with an empty row for each paper above `max_team_size`."""
        return self._load_teams()[1]

    def count_exclusions(self, network: Network) -> AuthorshipCounts:
        """Return `facts` with the numbers of papers, coauthor pairs and citations that `max_team_size` excludes."""
        sizes = self.teams.sizes
        has_authors, is_over_cap = sizes > 0, sizes > self.max_team_size
        citing, cited = network.read_citations()
        is_excluded = (is_over_cap[citing] | is_over_cap[cited]) & has_authors[citing] & has_authors[cited]
        return AuthorshipCounts(
            **self.facts.model_dump(),
            max_team_size=self.max_team_size,
            papers_over_cap=is_over_cap.sum(),
            pairs_left_out=(sizes * (sizes - 1) // 2)[is_over_cap].sum(),
            citations_left_out=is_excluded.sum(),
        )

    def read_authors(self) -> pa.Table:
        """Return `name`, `author_id` and `orcid`. The row index is the author number."""
        return (self.stage.directory / AUTHORS_FILE).read_table()

    def read_names(self) -> pa.Array:
        return (self.stage.directory / AUTHORS_FILE).read_table(["name"])["name"].combine_chunks()

    def read_spellings(self) -> pa.Table:
        """Return `author`, `name` and `papers` for each spelling of each author."""
        return (self.stage.directory / SPELLINGS_FILE).read_table()

    def list_pairs(self, nodes: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the paper, the lower author and the higher author of each coauthor pair in `nodes` (default: all)."""
        teams = self.capped_teams if nodes is None else self.capped_teams.take(nodes)
        papers, indices = teams.owners, np.arange(len(teams.values))
        following = teams.indptr[papers + 1] - indices - 1
        papers = np.repeat(papers if nodes is None else nodes[papers], following)
        return papers, np.repeat(teams.values, following), teams.values[expand_ranges(indices + 1, following)]

    def _load_teams(self) -> tuple[Rows, Rows]:
        checksum = tuple(self.stage.files[TEAMS_FILE])
        return _read_teams(self.stage.directory / TEAMS_FILE, checksum, self.facts.nodes, self.max_team_size)


def build_authorships(run: "Run", network: Network, required: bool = True) -> Authorships:
    """Return the authors of the study's papers. A source without any raises InputError if they are `required`."""
    settings = run.study.authors
    encoding = run.study.source.encoding if run.study.source else "utf-8"
    thesaurus = read_thesaurus(settings.thesaurus, encoding) if settings.thesaurus else []
    disambiguate = settings.ignore_case if settings.disambiguate is None else settings.disambiguate
    options = IdentityOptions(disambiguate, settings.ignore_case, thesaurus)
    stage = run.stage("authorships", [network.key, options], partial(_build_stage, run, network, options))
    authorships = Authorships(stage, settings.max_team_size)
    if required and not authorships.author_count:
        raise InputError(
            f"None of the {authorships.facts.papers_without_authors:,} selected papers has an author. If the source is "
            "a table, name its column of authors as `authors` under [source.columns]."
        )
    return authorships


def _build_stage(run: "Run", network: Network, options: IdentityOptions, writer: StageWriter) -> None:
    from citescope.analyses.network.job import open_reader
    from citescope.network.authorships import read_authorships

    papers = network.read_papers(["paper_id", "component"])
    paper_ids, in_reference = papers["paper_id"].combine_chunks(), papers["component"].is_valid().combine_chunks()
    bylines = read_authorships(run.cluster, open_reader(run), paper_ids, writer.scratch)
    mentions = bylines.table.filter(in_reference.take(bylines.table["node"]))
    with log_step("Identifying authors"):
        resolved = resolve_authors(mentions, paper_ids, options, partial(load_paper_context, network))
    (writer.directory / AUTHORS_FILE).write_table(resolved.authors)
    (writer.directory / TEAMS_FILE).write_table(resolved.authorships)
    (writer.directory / SPELLINGS_FILE).write_table(resolved.spellings)
    paper_count = len(find_run_starts(resolved.authorships["node"].to_numpy()))
    writer.write_facts(
        AuthorshipFacts(
            **resolved.counts.model_dump(),
            nodes=len(papers),
            papers=paper_count,
            papers_without_authors=in_reference.true_count - paper_count,
            rows_rejected=bylines.rejected_rows,
            cautions=bylines.cautions + _describe_unmatched_entries(resolved.unmatched_entries),
        )
    )


def load_paper_context(network: Network) -> PaperContext:
    lists = network.read_details(["institutions"])["institutions"].combine_chunks()
    codes = encode_column(pc.utf8_lower(lists.flatten())).codes
    return PaperContext(
        group_rows(len(lists), pc.list_parent_indices(lists).to_numpy(), codes), *network.read_citations()
    )


def _describe_unmatched_entries(entries: list[ThesaurusEntry]) -> list[str]:
    if not entries:
        return []
    examples = "; ".join(
        quote_text(entry.label) + (f" in paper {entry.paper_id}" if entry.paper_id else "")
        for entry in entries[:MAX_QUOTED_LABELS]
    )
    return [
        f"No author of the selected papers matches {format_count(len(entries), 'thesaurus row')}, such as {examples}."
    ]


@functools.lru_cache(maxsize=1)
def _read_teams(file: Location, _checksum: tuple[int, ...], paper_count: int, max_team_size: int) -> tuple[Rows, Rows]:
    authorships = file.read_table()
    teams = group_rows(paper_count, authorships["node"].to_numpy(), authorships["author"].to_numpy())
    return teams, teams.keep_rows(teams.sizes <= max_team_size)
