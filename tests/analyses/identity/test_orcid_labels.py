import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.support.orcid_labels import assign_authors, load_labelled_corpus, measure_pairs, score_short_names
from citescope.analyses.identity.resolve import IdentityOptions, resolve_authors

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def corpus(spark, shared_data, tmp_path_factory):
    return load_labelled_corpus(spark, shared_data / "bci-wos" / "exports.tar.xz", tmp_path_factory.mktemp("orcid"))


@pytest.mark.parametrize(
    ("name_column", "min_precision", "min_recall"), [("name", 0.98, 0.98), ("short_name", 0.97, 0.93)]
)
def test_authors_match_the_hidden_orcids(corpus, name_column, min_precision, min_recall):
    precision, recall = measure_pairs(assign_authors(corpus, name_column, True).query("is_held_out"))
    assert precision > min_precision
    assert recall > min_recall


def test_the_spellings_of_leading_authors_are_merged(corpus):
    table = pa.Table.from_pandas(corpus.mentions)
    resolved = resolve_authors(table, corpus.paper_ids, IdentityOptions(), lambda: corpus.context)
    spellings = resolved.spellings.to_pandas()
    for prefix, expected in (("Birbaumer, N", "Birbaumer, Niels"), ("Wolpaw, J", "Wolpaw, Jonathan R.")):
        authors = spellings.author[spellings.name.str.startswith(prefix)]
        assert len(authors) >= 3
        assert resolved.authors["name"].take(authors.unique()).to_pylist() == [expected]


def test_the_homonym_score_finds_short_names_with_several_orcids(spark, corpus):
    names = score_short_names(spark, corpus).query("is_held_out")
    assert roc_auc_score(names.is_shared, names.score) >= 0.94
