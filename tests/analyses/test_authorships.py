import pandas as pd
import pytest

from citescope import Study, write_snapshot
from citescope.analyses.authorships import build_authorships
from citescope.analyses.network.job import build_network
from citescope.analyses.run import open_run
from citescope.commands import load_runner


def load_authorships(spark, directory, settings):
    with open_run(spark, Study.load(directory / "study.toml", settings)) as run:
        return build_authorships(run, build_network(run), required=False)


def test_an_edited_thesaurus_applies_on_the_next_run(spark, tmp_path):
    teams = [["Rare, J"], ["Rare, Jonas"], ["Other, Ann"]]
    pd.DataFrame({"id": ["a", "b", "c"], "title": "t", "authors": teams}).to_parquet(tmp_path / "papers.parquet")
    (tmp_path / "study.toml").write_text('[source]\nformat = "table"\npath = "papers.parquet"\n')
    assert load_authorships(spark, tmp_path, {}).read_names().to_pylist() == ["Other, Ann", "Rare, Jonas"]
    with (tmp_path / "study.toml").open("a") as file:
        file.write('[authors]\nthesaurus = "authors.txt"\n')
    for replacement in ("Rare, Julia", "Rare, Juno"):
        (tmp_path / "authors.txt").write_text(f"label\treplace by\nRare, J\t{replacement}\nTypo\tOther\n")
        authorships = load_authorships(spark, tmp_path, {})
        assert authorships.read_names().to_pylist() == ["Other, Ann", "Rare, Jonas", replacement]
    assert "1 thesaurus row" in authorships.facts.cautions[0]


def test_optional_authorships_of_a_source_without_authors_are_empty(spark, tmp_path):
    pd.DataFrame({"id": ["a", "b"], "title": "t"}).to_parquet(tmp_path / "papers.parquet")
    (tmp_path / "study.toml").write_text('[source]\nformat = "table"\npath = "papers.parquet"\n')
    authorships = load_authorships(spark, tmp_path, {})
    assert (authorships.author_count, authorships.teams.sizes.tolist()) == (0, [0, 0])


@pytest.mark.parametrize("command", ["authors", "homonyms", "bursts"])
def test_unreadable_author_rows_reach_the_published_results(spark, tmp_path, command):
    study = write_snapshot(tmp_path / "in", 300)
    for table in ("PaperAuthorAffiliations", "Authors"):
        file = tmp_path / f"in/mag/{table}.txt"
        first, rest = file.read_bytes().split(b"\n", 1)
        file.write_bytes(first + b"\nnot a row\n" + rest)
    results = load_runner(command)(spark, Study.load(study, {"authors.tests": "never"}, tmp_path / "out"))
    assert all("Unreadable rows in the tables of authors: 2." in text for text in (str(results), results.page))
