import itertools
import random

import numpy as np
import pyarrow as pa
import pytest

from citescope.analyses.identity.evidence import PaperContext
from citescope.analyses.identity.resolve import IdentityOptions, resolve_authors
from citescope.analyses.identity.thesaurus import ThesaurusEntry
from citescope.graph.rows import group_rows

SCHEMA = pa.schema({"node": pa.int32()} | dict.fromkeys(["name", "author_id", "orcid", "short_name"], pa.string()))
PAPER_COUNT = 400
# Enough other people to make "Common" a common surname.
COMMON_TEAMS = [[f"Common, {''.join(letters)}"] for letters in itertools.product("ABCD", "aiou", "klmnpr", "aio")]


def resolve_rows(rows, institutions=(), citations=(), **options):
    mentions = pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=False)) for row in rows], SCHEMA)
    institutions, citations = (np.array(pairs, np.int32).reshape(-1, 2).T for pairs in (institutions, citations))
    context = PaperContext(group_rows(PAPER_COUNT, *institutions), *citations)
    paper_ids = pa.array([f"p{node}" for node in range(PAPER_COUNT)])
    return resolve_authors(mentions, paper_ids, IdentityOptions(**options), lambda: context)


def list_rows(teams):
    """An author is a name, or a tuple of name, id and ORCID."""
    return [
        (node, *((author,) if isinstance(author, str) else author))
        for node, team in enumerate(teams)
        for author in team
    ]


def list_papers(resolved, prefix=""):
    """Return (name, papers) for each author whose name starts with `prefix`."""
    rows = resolved.authorships.to_pylist()
    return [
        (name, [row["node"] for row in rows if row["author"] == author])
        for author, name in enumerate(resolved.authors["name"].to_pylist())
        if name.startswith(prefix)
    ]


def test_spellings_of_a_rare_name_merge_under_the_full_name():
    teams = [["Rare, JR"], ["Rare, J. R."], ["Rare, JR"], ["Rare, Jonas R."], ["Jonas Rare"], ["Rare, Julia"]]
    resolved = resolve_rows(list_rows(teams + COMMON_TEAMS))
    assert sorted(papers for name, papers in list_papers(resolved) if "Rare" in name) == [[0, 1, 2, 3, 4], [5]]
    assert "Rare, JR" not in resolved.authors["name"].to_pylist()
    assert resolved.counts.merged_authors == 1


def test_initials_follow_coauthors_and_stay_separate_when_ambiguous():
    teams = [["Rare, Jonas", "First, Ann"], ["Rare, Julia", "Second, Bob"]]
    teams += [["Rare, J", "First, A"], ["Rare, J", "Second, B"], ["Rare, J"]]
    expected = [("Rare, J", [4]), ("Rare, Jonas", [0, 2]), ("Rare, Julia", [1, 3])]
    assert list_papers(resolve_rows(list_rows(teams + COMMON_TEAMS)), "Rare") == expected


def test_a_common_name_is_split_by_coauthors_institutions_and_citations():
    teams = [["Common, AB", "First, Ann", "Second, Bob"]] * 2 + [["Common, AB", "Third, Cem", "Fourth, Dan"]] * 2
    teams += [["Common, AB"]] * 3
    institutions = list(itertools.product([0, 4], [0, 1]))
    resolved = resolve_rows(list_rows(teams + COMMON_TEAMS), institutions, citations=[(4, 0), (4, 1)])
    namesakes = [papers for name, papers in list_papers(resolved) if name == "Common, AB"]
    assert sorted(namesakes) == [[0, 1, 4], [2, 3], [5], [6]]
    assert resolved.counts.split_names == 1


def test_equal_initials_of_a_rare_surname_stay_one_author_without_evidence():
    teams = [["Rare, A"]] * 5  # 0.07 expected namesakes, which is above NAMESAKE_THRESHOLD.
    assert list_papers(resolve_rows(list_rows(teams + COMMON_TEAMS)), "Rare, A") == [("Rare, A", [0, 1, 2, 3, 4])]


def test_two_authors_of_one_paper_are_never_merged():
    teams = [["Rare, J", "Rare, Jonas", "First, Ann"], ["Rare, Jonas", "First, Ann"]]
    assert list_papers(resolve_rows(list_rows(teams)), "Rare") == [("Rare, J", [0]), ("Rare, Jonas", [0, 1])]


def test_orcids_merge_different_names_and_separate_equal_ones():
    teams = [[("Before, Ann", None, "1")], [("After, Ann", None, "1")], ["After, Ann"], ["Before, A"]]
    teams += [[("Rare, Jonas", None, "2")], [("Rare, Jonas", None, "3")]]
    resolved = resolve_rows(list_rows(teams))
    assert list_papers(resolved) == [("After, Ann", [0, 1, 2, 3]), ("Rare, Jonas", [4]), ("Rare, Jonas", [5])]
    assert resolved.authors["orcid"].to_pylist() == ["1", "2", "3"]


@pytest.mark.parametrize(("author_ids", "expected"), [((None, None), [[0, 1]]), (("A1", "A2"), [[0], [1]])])
def test_duplicate_orcids_merge_on_shared_coauthors_but_source_ids_do_not(author_ids, expected):
    coauthors = ["First, Ann", "Second, Bob", "Third, Cem"]
    teams = [[("Rare, Jonas", author_ids[node], str(node)), *coauthors] for node in range(2)]
    assert [papers for _, papers in list_papers(resolve_rows(list_rows(teams)), "Rare")] == expected


def test_a_mention_without_an_id_joins_the_only_matching_author():
    teams = [[("Rare, Jonas", "A1")], ["Rare, J."], [("Other, Ann", "A2", "1")], [("Other, Ann", "A3", "1")]]
    assert list_papers(resolve_rows(list_rows(teams))) == [("Other, Ann", [2, 3]), ("Rare, Jonas", [0, 1])]


def test_the_result_does_not_depend_on_row_order():
    rng = random.Random(1)
    names = [
        f"{surname}, {given}" for surname in ("Common", "Rare", "Other") for given in ("A", "AB", "Ann", "Abe", "B")
    ]
    rows = list_rows([rng.sample(names, 3) for _ in range(60)] + COMMON_TEAMS)
    resolved, shuffled = resolve_rows(rows), resolve_rows(rng.sample(rows, len(rows)))
    assert resolved.counts.merged_authors > 0
    assert shuffled == resolved


@pytest.mark.parametrize("disambiguate", [True, False])
def test_the_thesaurus_overrides_ids_orcids_and_names(disambiguate):
    teams = [[("Before, Ann", None, "1")], [("After, Ann", None, "2")], [("Other", "A7")], ["Study Group"]]
    teams += [["Rare, Jonas"]] * 2 + [[("Single, Eva", "A8")]] * 2
    entries = [("before,ann", "After, Ann", ""), ("A7", "After, Ann", ""), ("Study Group", "", ""), ("Typo", "X", "")]
    entries += [("Rare, Jonas", "Rare, Jonas (2)", "p5"), ("Single, Eva", "Single, Eva (2)", "p7")]
    thesaurus = list(itertools.starmap(ThesaurusEntry, entries))
    resolved = resolve_rows(list_rows(teams), thesaurus=thesaurus, disambiguate=disambiguate)
    assert list_papers(resolved) == [
        ("After, Ann", [0, 1, 2]),
        ("Rare, Jonas", [4]),
        ("Rare, Jonas (2)", [5]),
        ("Single, Eva", [6]),
        ("Single, Eva (2)", [7]),
    ]
    assert (resolved.unmatched_entries, resolved.counts.ignored_authorships) == ([("Typo", "X", "")], 1)


def test_names_as_given_keep_ids_and_names_apart():
    rows = list_rows([[("Author X", "A2")], [("Author X", "A1")], [("A. X", "A1")], [("Author X", "A1")], ["Author X"]])
    resolved = resolve_rows(rows, disambiguate=False)
    assert list_papers(resolved) == [("Author X", [1, 2, 3]), ("Author X", [0]), ("Author X", [4])]
    assert resolved.authors["author_id"].to_pylist() == ["A1", "A2", None]


def test_names_as_given_ignore_spacing_full_stops_and_unicode_composition():
    spellings = ["A. Authör", "A.Authör", " A  Autho\u0308r", "A. Authör", "A.\u00a0Authör", "A. Author"]
    resolved = resolve_rows(list(enumerate(spellings)), disambiguate=False)
    assert list_papers(resolved) == [("A. Author", [5]), ("A. Authör", [0, 1, 2, 3, 4])]


def test_case_variants_are_merged_or_counted():
    rows = list_rows([["AUTHOR B"], ["Author B"], ["Author B", "author a"]])
    separate = resolve_rows(rows, disambiguate=False, ignore_case=False)
    assert separate.authors["name"].to_pylist() == ["author a", "AUTHOR B", "Author B"]
    assert separate.counts.case_variants == 1
    assert list_papers(resolve_rows(rows, disambiguate=False)) == [("author a", [2]), ("Author B", [0, 1, 2])]


def test_placeholders_and_repeats_are_counted_and_excluded():
    resolved = resolve_rows(list_rows([["Author 1", "Author 1", "et al."], [(None,)], [(None, "A9")]]))
    assert list_papers(resolved) == [("A9", [2]), ("Author 1", [0])]
    assert (resolved.counts.repeated_authorships, resolved.counts.unnamed_authorships) == (1, 2)


def test_a_source_without_authors_gives_empty_tables():
    resolved = resolve_rows([])
    assert (len(resolved.authors), len(resolved.authorships), resolved.counts.authors) == (0, 0, 0)
