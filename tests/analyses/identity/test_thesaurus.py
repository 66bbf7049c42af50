import pytest

from citescope.analyses.identity.thesaurus import read_thesaurus
from citescope.common.errors import InputError

EXPECTED = [("Prüfer, K", "Prüfer, Karl", ""), ("Study Group", "", "")]


def read_text(directory, text, encoding="utf-8"):
    (directory / "thesaurus.txt").write_bytes(text.encode(encoding))
    return read_thesaurus(str(directory / "thesaurus.txt"), encoding)


@pytest.mark.parametrize(
    "text",
    [
        "label\treplace by\nPrüfer, K\tPrüfer, Karl\nStudy Group\t\n",
        '\ufeffLabel,Replace By\r\n"Prüfer, K", "Prüfer, Karl"\r\nStudy Group,\r\n,\r\n',
        "sep=;\nTitle;;\n\nnote;replace_by;label;\nx; Prüfer,\xa0Karl ;Pru\u0308fer, K;\n# note\n;;Study Group;",
        "label\treplace by\rPrüfer, K\tPrüfer, Karl\rlabel\treplace by\rStudy Group\t\rPrüfer, K\tPrüfer, Karl",
    ],
)
def test_file_variants_give_the_same_entries(tmp_path, text):
    assert read_text(tmp_path, text) == EXPECTED


def test_replacements_are_transitive(tmp_path):
    entries = read_text(tmp_path, "label;replace by\nA;B\nB;C\nc;C\n")
    assert [entry.replacement for entry in entries] == ["C", "C", "C"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Prüfer, K\tPrüfer, Karl\n", "no header row"),
        ("label,replace by\nPrüfer, K,Prüfer, Karl\n", "line 2, has more cells"),
        ("label\treplace by\nPrüfer, K  Prüfer, Karl\n", "line 2, needs"),
        ('label\treplace by\n"A\tB\nC\tD\n', "line 3"),
        ("label\treplace by\nA\tB\na\tC\n", "line 3, replaces 'a' by 'C'"),
        ("label\treplace by\nA\tB\nB\tA\n", "cycle"),
    ],
)
def test_ambiguous_files_are_rejected_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, text)
