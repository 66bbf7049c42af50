"""Checks synthetic snapshots with independent readers and an independent implementation of the matching rule."""

import csv
import datetime
import gzip
import html
import json
import re
import tomllib
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from citescope.common.errors import InputError
from citescope.synth import write_snapshot
from citescope.synth.corpus import Corpus
from citescope.synth.ids import OPENALEX
from citescope.synth.keywords import PATTERN_RECOGNITION

PAPER_COUNT, SEED, SHARE = 2000, 5, 0.3
LAYOUTS = ["mag", "openalex", "openalex-parquet", "csv"]


def tokenize_text(text):
    text = unicodedata.normalize("NFKD", re.sub(r"</?[A-Za-z][^>]*>|[{}]", "", html.unescape(text)))
    return re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", text).casefold())


def list_inflections(word):
    inflections = {word}
    for pair in [("", "s"), ("", "es"), ("y", "ies"), ("is", "es"), ("ix", "ices"), ("ex", "ices")]:
        for old, new in pair, pair[::-1]:
            other = word.removesuffix(old) + new
            if word.endswith(old) and min(len(word), len(other)) >= 3:
                inflections.add(other)
    return inflections


def match_keywords(papers, keywords):
    phrases_by_first_word = defaultdict(list)
    for keyword in keywords:
        phrase = [list_inflections(word) for word in tokenize_text(keyword)]
        for first in phrase[0]:
            phrases_by_first_word[first].append((keyword, phrase))
    matches = defaultdict(set)
    for paper_id, paper in papers.items():
        for text in tokenize_text(paper["title"]), tokenize_text(paper["abstract"]):
            for start, word in enumerate(text):
                for keyword, phrase in phrases_by_first_word.get(word, ()):
                    window = text[start : start + len(phrase)]
                    if len(window) == len(phrase) and all(map(set.__contains__, phrase, window)):
                        matches[paper_id].add(keyword)
    return dict(matches)


def get_expected_keywords(truth):
    return {paper["paper_id"]: set(paper["keywords"]) for paper in truth.papers.to_pylist()}


def read_lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return file.read().splitlines()


def decode_abstract(index):
    by_position = {position: token for token, positions in index.items() for position in positions}
    return " ".join(by_position[position] for position in range(len(by_position)))


def read_csv(directory):
    papers = {}
    for row in csv.DictReader(read_lines(next(directory.glob("papers.csv*")))):
        lists = {name: row[name].split("; ") if row[name] else [] for name in ("authors", "references")}
        paper_id = row.pop("id")
        papers[paper_id] = row | lists
    return papers


def read_mag(directory):
    def read_rows(pattern, width):
        rows = [line.split("\t") for path in sorted(directory.glob(pattern + "*")) for line in read_lines(path)]
        assert {len(row) for row in rows} <= {width}
        return rows

    names = {row[0]: row[3] for row in read_rows("mag/Authors.txt", 9)}
    journals = {row[0]: row[3] for row in read_rows("mag/Journals.txt", 11)}
    records = read_rows("mag/Papers.txt", 24)
    family = {row[0]: row[22] for row in records if row[22] not in ("", row[0])}
    papers = {
        row[0]: {"title": row[5], "abstract": "", "year": row[7], "date": row[8], "venue": journals[row[11]]}
        | {"doi": row[2].lower(), "authors": [], "references": []}
        for row in records
        if row[0] not in family
    }
    for paper, text in read_rows("nlp/PaperAbstractsInvertedIndex.txt.", 2):
        index = json.loads(text)
        papers[paper]["abstract"] = decode_abstract(index["InvertedIndex"])
        assert len(papers[paper]["abstract"].split(" ")) == index["IndexLength"]
    for citing, cited in read_rows("mag/PaperReferences.txt", 2):
        papers[citing]["references"].append(family.get(cited, cited))
    for paper, author, _, sequence, *_ in read_rows("mag/PaperAuthorAffiliations.txt", 6):
        papers[paper]["authors"][int(sequence) - 1 :] = [names[author]]
    return papers


def strip_url(url):
    return url.removeprefix("https://openalex.org/")


def read_records(part):
    return (
        pq.ParquetFile(part).read().to_pylist()
        if part.suffix == ".parquet"
        else list(map(json.loads, read_lines(part)))
    )


def read_openalex(directory):
    (works,) = directory.glob("data/*/works")
    merged = {row["id"]: row["merge_into_id"] for row in csv.DictReader(read_lines(works / "merged_ids.csv.gz"))}
    deleted = {row["work_id"] for row in csv.DictReader(read_lines(works / "deleted_ids.csv.gz"))}
    assert set(merged) <= deleted
    papers = {}
    for file in json.loads((works / "manifest.json").read_text())["files"]:
        part = directory / file["url"].removeprefix("s3://openalex/")
        records = read_records(part)
        assert file["meta"] == {"content_length": part.stat().st_size, "record_count": len(records)}
        for work in records:
            assert part.parent.name == f"updated_date={str(work['updated_date'])[:10]}"
            if work["id"] in deleted or work["is_xpac"] or work["is_paratext"]:
                continue
            index = work["abstract_inverted_index"] or {}
            papers[strip_url(work["id"])] = {
                "title": work["title"],
                "abstract": decode_abstract(json.loads(index) if isinstance(index, str) else index),
                "year": str(work["publication_year"]),
                "date": str(work["publication_date"]),
                "venue": work["primary_location"]["source"]["display_name"],
                "doi": work["doi"].removeprefix("https://doi.org/"),
                "authors": [authorship["author"]["display_name"] for authorship in work["authorships"]],
                "references": [strip_url(merged.get(cited, cited)) for cited in work["referenced_works"]],
            }
    return papers


def write_and_read(directory, layout, papers=PAPER_COUNT, **options):
    write_snapshot(directory, papers, layout, SEED, SHARE, **options)
    return {"mag": read_mag, "csv": read_csv}.get(layout, read_openalex)(directory)


@pytest.fixture(scope="module")
def papers(tmp_path_factory):
    return write_and_read(tmp_path_factory.mktemp("csv"), "csv")


@pytest.mark.parametrize("layout", LAYOUTS[:3])
@pytest.mark.parametrize(
    ("size", "options"),
    [(800, {}), (300, {"gzip": True}), (300, {"gzip": False, "release": datetime.date(1985, 1, 1)}), (1, {})],
)
def test_all_layouts_contain_same_papers(tmp_path, layout, size, options):
    table = write_and_read(tmp_path / "table", "csv", size, csv_ids=layout.partition("-")[0], **options)
    assert table and write_and_read(tmp_path / "snapshot", layout, size, **options) == table


def test_text_and_references_match_ground_truth(papers):
    truth = Corpus(PAPER_COUNT, SEED, SHARE).truth()
    matches = match_keywords(papers, PATTERN_RECOGNITION)
    assert len(papers) == PAPER_COUNT and len(matches) == PAPER_COUNT * SHARE
    assert matches == get_expected_keywords(truth)
    citations = [(citing, cited) for citing, paper in papers.items() for cited in paper["references"]]
    field_citations = [(citing, cited) for citing, cited in citations if citing in matches and cited in matches]
    assert sorted(field_citations) == sorted(zip(*truth.citations.to_pydict().values(), strict=True))
    assert all(papers[cited]["date"] <= papers[citing]["date"] for citing, cited in citations if cited in papers)
    assert any(cited not in papers for _, cited in citations)
    assert len({(citing in matches, cited in matches) for citing, cited in citations if cited in papers}) == 4


@pytest.mark.parametrize(
    "keywords",
    [500, ["model", "the data", "of the", "Poincaré map", "in vivo", "using", "image analysis", "results", "matrix"]],
)
def test_custom_keywords_match_only_where_planted(tmp_path, keywords):
    corpus = Corpus(PAPER_COUNT, SEED, SHARE, keywords)
    papers = write_and_read(tmp_path, "csv", keywords=keywords, csv_ids="openalex")
    study = tomllib.loads((tmp_path / "study.toml").read_text(encoding="utf-8"))
    assert len(study["keywords"]) == (keywords if isinstance(keywords, int) else len(keywords))
    assert match_keywords(papers, study["keywords"]) == get_expected_keywords(corpus.truth(ids=OPENALEX))


def test_abstracts_contain_keyword_words_markup_and_nulls(papers):
    on_topic = match_keywords(papers, PATTERN_RECOGNITION)
    off_topic_abstracts = [paper["abstract"] for paper_id, paper in papers.items() if paper_id not in on_topic]
    assert 0.15 < off_topic_abstracts.count("") / len(off_topic_abstracts) < 0.35
    for word in "model", "network", "analysis":
        assert sum(word in text for text in off_topic_abstracts) > 0.05 * len(off_topic_abstracts)
    for fragment in "&amp;", "<sub>", "ö", "\\", '"':
        assert any(fragment in text for text in off_topic_abstracts)


def test_openalex_has_unicode_escapes_and_excluded_records(tmp_path):
    included = write_and_read(tmp_path, "openalex", gzip=False)
    parts = sorted(tmp_path.glob("data/jsonl/works/*/*.jsonl"))
    text = "".join(part.read_text() for part in parts)
    works = [work for part in parts for work in read_records(part)]
    excluded_flags = {(work["is_xpac"], work["is_paratext"]) for work in works if strip_url(work["id"]) not in included}
    assert text.isascii() and "\\u00f6" in text
    assert excluded_flags == {(True, False), (False, True), (False, False)}
    assert max(Counter(work["id"] for work in works).values()) == 2
    assert min(int(paper_id[1:]) for paper_id in included) > 2**32


def test_later_release_only_adds_papers(tmp_path, papers):
    release = datetime.date(2015, 6, 30)
    earlier = write_and_read(tmp_path, "csv", release=release)
    assert earlier == {paper_id: paper for paper_id, paper in papers.items() if paper["date"] <= str(release)}
    assert match_keywords(earlier, PATTERN_RECOGNITION) == get_expected_keywords(
        Corpus(PAPER_COUNT, SEED, SHARE).truth(release)
    )
    by_decade = [
        count for _, count in sorted(Counter((int(paper["year"]) - 1985) // 10 for paper in papers.values()).items())
    ]
    assert by_decade == sorted(by_decade) and len(by_decade) == 4


def test_keywords_are_skewed_overlap_and_follow_communities():
    papers = Corpus(30_000, share=1).truth().papers.to_pandas()
    mentions = papers.explode("keywords")
    purity = mentions.groupby(["community", "keywords"]).size().groupby("community").max()
    counts = mentions.keywords.value_counts()
    assert (purity / papers.groupby("community").size()).mean() == pytest.approx(0.77, abs=0.02)
    assert len(counts) == 35 and counts.index[0] == "Neural network" and counts.max() > 10 * counts.min()
    assert len(mentions) > 1.15 * len(papers)
    assert np.mean(np.diff(papers.community) == 0) < 0.05


def test_some_authors_are_prolific_and_teams_recur(papers):
    productivity = Counter(author for paper in papers.values() for author in paper["authors"])
    teams = Counter(tuple(paper["authors"]) for paper in papers.values() if len(paper["authors"]) > 1)
    assert max(productivity.values()) >= 10 * np.median(list(productivity.values()))
    assert max(teams.values()) >= 3


def test_default_keywords_match_published_list(shared_data):
    published = (shared_data / "pattern-recognition-keywords.txt").read_text().splitlines()
    assert sorted(map(tokenize_text, PATTERN_RECOGNITION)) == sorted(
        map(list, {tuple(tokenize_text(line)) for line in published})
    )


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_overwritten_snapshot_is_byte_identical_for_same_seed(tmp_path, layout):
    write_snapshot(tmp_path / "fresh", 40, layout, seed=1)
    write_snapshot(tmp_path / "reused", 90, layout, seed=2, gzip=layout != "openalex")
    study = write_snapshot(tmp_path / "reused", 40, layout, seed=1)
    assert Path(study) == tmp_path / "reused" / "study.toml"
    assert read_files(tmp_path / "reused") == read_files(tmp_path / "fresh")


@pytest.mark.parametrize(("has_snapshot", "name"), [(False, "papers.csv"), (True, "notes.txt"), (True, "study.toml")])
def test_directory_with_foreign_files_is_not_modified(tmp_path, has_snapshot, name):
    if has_snapshot:
        write_snapshot(tmp_path, 10, "csv")
    (tmp_path / name).write_text("mine")
    before = read_files(tmp_path)
    with pytest.raises(InputError, match=name):
        write_snapshot(tmp_path, 10, "csv")
    assert read_files(tmp_path) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"papers": 0}, "0 papers"),
        ({"papers": 10**9}, "on topic"),
        ({"share": 20}, "fraction"),
        ({"seed": -1}, "seed"),
        ({"layout": "wos"}, "openalex-parquet"),
        ({"keywords": []}, "keywords"),
        ({"keywords": ["neur*"]}, "plain phrase"),
        ({"release": datetime.date(1900, 1, 1)}, "1985"),
    ],
)
def test_invalid_arguments_raise_before_any_write(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        write_snapshot(tmp_path, **{"papers": 10} | options)
    assert not read_files(tmp_path)
