"""The typed facts about author identity that every analysis of authors shares."""

from citescope.common.formatting import format_count
from citescope.schemas.facts import Facts


class IdentityCounts(Facts):
    """The result of assigning author mentions to authors."""

    authors: int
    authors_by_name: int  # Authors without a source id.
    case_variants: int  # Names that `authors.ignore_case` would merge.
    authorships: int
    repeated_authorships: int
    unnamed_authorships: int  # Placeholders such as "et al.".
    disambiguated: bool = False
    merged_authors: int = 0  # Authors with more than one spelling.
    split_names: int = 0  # Names that belong to more than one author without a source id.
    authors_with_orcid: int = 0
    thesaurus_authorships: int = 0  # Mentions that the thesaurus assigned to an author.
    ignored_authorships: int = 0  # Mentions that the thesaurus removed.


class AuthorshipFacts(IdentityCounts):
    """The facts of the `authorships` stage."""

    nodes: int = 0
    papers: int
    papers_without_authors: int
    rows_rejected: int
    cautions: list[str]


class AuthorshipCounts(AuthorshipFacts):
    """`AuthorshipFacts`, and what `authors.max_team_size` excludes."""

    max_team_size: int
    papers_over_cap: int
    pairs_left_out: int
    citations_left_out: int

    def describe_exclusions(self) -> list[str]:
        """Return sentences on unreadable input and on the papers that `max_team_size` excludes."""
        if not self.papers_over_cap:
            return self.cautions
        return [
            *self.cautions,
            f"Teams of more than {self.max_team_size:,} (`authors.max_team_size`) count only towards numbers of "
            f"papers and teams. That leaves out {format_count(self.papers_over_cap, 'paper')}, with "
            f"{format_count(self.pairs_left_out, 'coauthor pair')} and "
            f"{format_count(self.citations_left_out, 'citation')} made or received.",
        ]
