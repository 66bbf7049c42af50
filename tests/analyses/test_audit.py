import csv
import tomllib

import pytest

from citescope.analyses.network.job import build_network
from citescope.analyses.run import open_run
from citescope.analyses.stability.audit import audit_keywords
from citescope.config.study import Study
from citescope.keywords.vocabulary import Vocabulary
from citescope.schemas.keywords import KEYWORD_AUDIT, KEYWORD_OVERLAPS, KEYWORD_SAMPLES, NEAR_MISSES

SETTINGS = {
    "keywords": ["Markov model", "Hidden Markov model", "boosting", "Kalman filter", "markov-models", 'No "such" term'],
    "synonyms": {"Kalman filter": ["=EKF"]},
    "exclude": ["rat"],
    "alternatives": {"other": ["lasso"]},
}
# (paper count, title, abstract, whether they cite the first paper)
PAPERS = [
    (30, "Markov models", "", True),
    (6, "Speech", "We fit a <i>hidden</i> Markov\nmodel to it.", True),
    (4, "Boosting a Markov model", "", True),
    (21, "Boosting sales", "", False),
    (5, "A Kalman filter", "", True),
    (3, "Kalman filtering", "", False),
    (2, "Kalman filtering of Markov models", "", True),
    (2, "Kalman filtering", "In the rat.", False),
    (2, "Lasso", "", True),
    (1, "Lasso boosting", "", True),
]


@pytest.fixture(scope="module")
def audit(spark, tmp_path_factory):
    directory = tmp_path_factory.mktemp("audit")
    rows = [(title, abstract, "p0" * cites) for count, title, abstract, cites in PAPERS for _ in range(count)]
    with (directory / "papers.csv").open("w", newline="") as file:
        header = ("id", "title", "abstract", "references")
        csv.writer(file).writerows([header, *((f"p{number}", *row) for number, row in enumerate(rows))])
    source = {"format": "table", "path": "papers.csv"}
    with open_run(
        spark, Study.from_dict(SETTINGS | {"source": source}, output=directory / "out", directory=directory)
    ) as run:
        return audit_keywords(run, build_network(run))


def read_rows(audit, table):
    return [tuple(row.values()) for row in audit.table(table).to_pylist()]


def test_what_each_keyword_selects(audit):
    assert read_rows(audit, KEYWORD_AUDIT) == [
        ("Markov model", True, 42, 32, 42, 1, False, [], ["markov-models"], "term"),
        ("Hidden Markov model", True, 6, 0, 6, 1, False, ["Markov model"], [], "term"),
        ("boosting", True, 26, 22, 5, 5 / 26, True, [], [], "term"),
        ("Kalman filter", True, 5, 5, 5, 1, False, [], [], "term"),
        ('No "such" term', True, 0, 0, 0, None, False, [], [], "term"),
        ("lasso", False, 3, 2, 1, 1 / 3, False, [], [], "term"),
    ]


def test_overlaps(audit):
    assert read_rows(audit, KEYWORD_OVERLAPS) == [
        ("Hidden Markov model", "Markov model", 6, 1, 6 / 42),
        ("boosting", "Markov model", 4, 4 / 26, 4 / 64),
        ("lasso", "boosting", 1, 1 / 3, 1 / 28),
    ]


def test_samples_come_from_inside_and_outside_the_network(audit):
    samples = audit.table(KEYWORD_SAMPLES).to_pandas().set_index("keyword")
    assert samples.excerpt["Hidden Markov model"].tolist() == ["We fit a hidden Markov model to it"] * 3
    assert samples.loc["Hidden Markov model", ["match_start", "match_end"]].to_numpy().tolist() == [[9, 28]] * 3
    assert samples.in_network["boosting"].tolist() == [True, True, True, False, False]
    assert samples.excerpt["boosting"].tolist() == samples.title["boosting"].tolist()


def test_near_misses_are_offered_as_synonyms(audit):
    assert read_rows(audit, NEAR_MISSES) == [("Kalman filter", "kalman filtering", "-ing form", 3)]
    synonyms = tomllib.loads("\n".join(audit.facts["synonym_lines"]))
    assert synonyms == {"Kalman filter": ["=ekf", "kalman filtering"]}
    assert Vocabulary.build(SETTINGS["keywords"], synonyms).names[3] == "Kalman filter"


def test_notes(audit):
    unmatched, redundant, low_share, missed = audit.facts["keyword_notes"]
    assert 'No "such" term' in unmatched
    assert "“Hidden Markov model” (implied by “Markov model”)" in redundant and "“markov-models”" in redundant
    assert "“boosting” (19% inside)" in low_share
    assert "“kalman filtering” (3 more papers)" in missed
