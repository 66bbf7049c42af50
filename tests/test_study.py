import datetime
from pathlib import Path

import pytest

from citescope import InputError, Study

SOURCE = '[source]\nformat = "table"\npath = "papers.csv"\n'


def load(tmp_path, text, *arguments):
    (tmp_path / "field.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Study.load(tmp_path / "field.toml", *arguments)


def test_paths_start_from_the_study_and_the_output_from_the_working_directory(tmp_path):
    (tmp_path / "words.txt").write_text("lasso\n\nbootstrap\n")
    study = load(tmp_path, 'keywords = "words.txt"\n' + SOURCE)
    assert study.keywords == ["lasso", "bootstrap"]
    assert study.source.path == str(tmp_path / "papers.csv")
    assert study.output == str(Path.cwd() / "out" / "field")
    assert load(tmp_path, 'output = "here"\n' + SOURCE).output == str(tmp_path / "here")
    assert load(tmp_path, 'output = "here"\n' + SOURCE, (), "there").output == str(Path.cwd() / "there")


def test_overrides_are_typed_as_the_file_would_type_them(tmp_path):
    overrides = ["communities.trials=8", "communities.optimizer=Infomap", "source.until=2020-06-25", 'keywords=["a b"]']
    study = load(tmp_path, SOURCE, overrides)
    assert (study.communities.trials, study.communities.optimizer) == (8, "infomap")
    assert (study.source.until, study.keywords) == (datetime.date(2020, 6, 25), ["a b"])


def test_a_file_saved_on_windows_or_pasted_from_a_page_reads_the_same(tmp_path):
    text = 'keywords = ["café"]\n' + SOURCE
    assert load(tmp_path, text.replace("\n", "\r\n").encode("utf-8-sig")) == load(tmp_path, text)
    assert load(tmp_path, text.replace("\n", "\r").replace(" ", "\xa0")) == load(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('keyword = ["a"]\n' + SOURCE, "Did you mean `keywords`"),
        (SOURCE + 'keywords = ["a"]', "above the first"),
        (SOURCE + "[communities]\ntrails = 3", "Did you mean `communities.trials`"),
        ("trials = 3\n" + SOURCE, "Did you mean `communities.trials`"),
        (SOURCE + "[communities]\ntrials = 0", "communities.trials"),
        ('[source]\nformat = "mag"', "needs the setting `source.path`"),
        ('[source]\nformat = "scopus"\npath = "x"', "'openalex'"),
        ('keywords = "lasso, bootstrap"\n' + SOURCE, "use a list"),
        ("keywords = [“lasso”]", "straight double quotes"),
        ('keywords = ["café"]'.encode("cp1252"), "UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_an_address_with_a_secret_is_refused_without_repeating_it(tmp_path):
    with pytest.raises(InputError, match="credentials") as refusal:
        load(tmp_path, '[source]\nformat = "mag"\npath = "s3a://key:hunter2@bucket/mag"')
    assert "hunter2" not in str(refusal.value)


def test_the_papers_study_has_35_keywords():
    study = Study.load(Path(__file__).parents[1] / "conf" / "pattern-recognition.toml")
    assert (len(study.keywords), len(study.vocabulary.names)) == (38, 35)
