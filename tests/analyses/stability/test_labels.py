import numpy as np
import pyarrow as pa
import pytest

from citescope.analyses.stability.labels import compute_labels
from citescope.analyses.stability.phrases import index_phrases
from citescope.analyses.stability.topic_names import TopicName, assign_topic_names, read_topic_names
from citescope.common.errors import InputError
from citescope.config.profiles import ProfileSettings


def label_titles(*groups, keywords=None, abstracts=None):
    titles = [title for group in groups for title in group]
    papers = pa.table(
        {
            "paper_id": [f"p{index}" for index in range(len(titles))],
            "title": pa.array(titles, pa.string()),
            "cited_by": np.arange(len(titles)),
            "author_keywords": pa.array(keywords or [None] * len(titles), pa.list_(pa.string())),
            "abstract": pa.array(abstracts or [None] * len(titles), pa.string()),
        }
    )
    partition = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    index = index_phrases(*(papers[name].combine_chunks() for name in ("title", "author_keywords", "abstract")))
    return compute_labels(index, papers, {"topic": partition})["topic"]


def make_titles(template, count, start=0):
    """Return titles that share only the words of `template`."""
    return [template.format(f"word{index}x") for index in range(start, start + count)]


def test_labels_are_whole_phrases_without_the_terms_of_the_whole_field():
    labels = label_titles(
        make_titles("Support vector machines for {} in machine learning", 15)
        + make_titles("{} with a support vector machine", 5, 100),
        make_titles("Machine learning of {} in acute lymphoblastic leukemia", 20, 200),
        make_titles("Machine learning: {} for steady-state visual evoked potentials (SSVEP)", 20, 300),
    )
    assert labels == [
        "support vector machines",
        "acute lymphoblastic leukemia",
        "steady-state visual evoked potentials",
    ]


@pytest.mark.parametrize(("count", "expected"), [(2, "“On word49x”"), (5, "rare phrase")])
def test_a_phrase_needs_a_tenth_of_the_papers(count, expected):
    group = make_titles("{} and rare phrase", count) + make_titles("On {}", 50 - count, count)
    assert label_titles(group, make_titles("On {}", 50, 100))[0] == expected


def test_author_keywords_propose_phrases_and_abstracts_only_support_them():
    groups = make_titles("On {}", 30), make_titles("On {}", 30, 100)
    keywords = [["Motor Imagery"]] * 2 + [None] * 58
    abstracts = ["Results show that motor imagery works."] * 10 + [None] * 50
    assert label_titles(*groups, keywords=keywords)[0].startswith("“")
    assert label_titles(*groups, keywords=keywords, abstracts=abstracts)[0] == "motor imagery"


def test_markup_and_missing_titles_give_readable_labels():
    tagged = make_titles("{} of <i>Drosophila</i> larvae", 6)
    assert label_titles(tagged, [None, None], ["?!"]) == ["Drosophila larvae", "“p7”", "“?!”"]
    assert label_titles([None]) == ["“p0”"]


def read_names(tmp_path, data):
    (tmp_path / "names.csv").write_bytes(data)
    return read_topic_names(ProfileSettings(names=str(tmp_path / "names.csv")))


@pytest.mark.parametrize(
    "text",
    [
        'name,label,papers\n"Lasso, é",x,a 10.1/b;c\n,unnamed,d\n',
        '\ufeffName;Papers;\r\nLasso, é;"\'a; 10.1/b;c";\r\n;;\r\n',
        "\npapers\tname\ra, 10.1/b;c\t Lasso,  é ",
    ],
)
def test_the_names_file_is_read_as_spreadsheets_save_it(tmp_path, text):
    assert read_names(tmp_path, text.encode()) == [TopicName("Lasso, é", ["a", "10.1/b;c"])]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("name,papers\né,a".encode("cp1252"), "not UTF-8"),
        (b"", "needs a header row"),
        (b"topic,name\n1,Lasso", "needs a header row"),
        (b"name,papers\nLasso", "“Lasso” has no `papers`"),
        (b"name,papers\nLasso, ridge,a b", "more cells than the header"),
    ],
)
def test_a_faulty_names_file_is_refused_with_its_cause(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        read_names(tmp_path, data)


def test_a_name_follows_the_majority_of_its_papers_whatever_the_topic_numbers():
    papers = pa.table({"paper_id": ["a", "b c", "d", "e"], "doi": [None, None, "10.1/D", None]})
    names = [
        TopicName("Mine", ["A", "b_c", "e", "withdrawn"]),
        TopicName("By DOI", ["https://doi.org/10.1/d"]),
        TopicName("Tied", ["a", "e"]),
        TopicName("Absent", ["z"]),
    ]
    assert assign_topic_names(names, papers, np.array([0, 0, 1, 1])).names == {0: "Mine", 1: "By DOI"}
    assigned, warnings = assign_topic_names(names, papers, np.array([2, 2, 2, 0]))
    assert assigned == {2: "Mine / By DOI"}
    assert ["“Tied”" in warnings[0], "none of its papers" in warnings[1]] == [True, True]
