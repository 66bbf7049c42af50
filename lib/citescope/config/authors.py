"""The `[authors]` section."""

from typing import Annotated, Literal

from pydantic import Field

from citescope.config.base import AnyCase, Section, StudyPath

Threshold = Annotated[int, Field(ge=1, le=1_000_000)]


class AuthorSettings(Section):
    """Settings of `citescope authors`. The first four hold for every analysis of authors."""

    max_team_size: int = Field(100, ge=2, le=10_000)
    """Papers with more authors give no coauthor pairs and no author citations. What is left out is reported."""
    disambiguate: bool | None = None
    """Whether spellings are merged into people and namesakes are separated. If false, each name is one author. By
    default it is on, unless `ignore_case` is off."""
    thesaurus: StudyPath | None = None
    """A table with the columns `label`, `replace by` and optionally `paper_id`. It overrides every other rule."""
    ignore_case: bool = True
    """Without disambiguation, whether names that differ only in case are one author. Turn it off to take names
    exactly as given."""
    thresholds: list[Threshold] = Field([1, 2, 3, 4, 5], min_length=1, max_length=20)
    """Cores are found for each of these minimum numbers of citations, or of joint papers, that make a link."""
    top: int = Field(5, ge=1, le=10_000)
    """Authors in each ranking."""
    coauthor_threshold: Threshold = 1
    """Joint papers that make an edge of the network that the beta model is fitted to."""
    citation_threshold: Threshold = 1
    """Citations that make an arc of the network that the p1 model is fitted to and whose core is drawn."""
    hyperedges: Annotated[Literal["author_sets", "papers"], AnyCase] = "author_sets"
    """What hypergraph degrees count: distinct sets of authors, or papers. The hypergraph model always takes sets."""
    max_hyperedge_size: int = Field(10, ge=2, le=30)
    """The maximum team size in the hypergraph beta model."""
    area: Annotated[Literal["auto", "keywords", "community"], AnyCase] = "auto"
    """A paper's area: its keywords or its community. `auto` takes the keywords if the study has any."""
    binomial_trials: int | None = Field(None, ge=1, le=1_000_000)
    """N of the generalised beta model. By default, the maximum number of papers that two authors share."""
    tests: Annotated[Literal["auto", "always", "never"], AnyCase] = "auto"
    """When exact tests run. `auto` skips networks above `test_limit`, and estimates their run time."""
    test_limit: int = Field(50_000, ge=1)
    """The maximum number of edges, arcs or citations that `auto` tests."""
    chains: int = Field(199, ge=99, le=1_000_000)
    """Independent random walks in each test. The smallest possible p-value is 1 / (chains + 1)."""
    steps_per_edge: int = Field(5, ge=1, le=100_000)
    """The length of each walk. Longer walks give a test more power; it is valid at any length."""
