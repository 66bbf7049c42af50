import itertools
import re
import tomllib
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citescope.common.formatting import clean_title, format_percent, get_paper_url, make_slug, truncate_title
from citescope.report.blocks import (
    Badge,
    Column,
    Definitions,
    Figure,
    Heading,
    Link,
    Numbers,
    Paragraph,
    Quotation,
    Section,
    Table,
    format_study_lines,
)
from citescope.report.charts import build_chart, encode_category, encode_quantity
from citescope.report.labels import spread_labels
from citescope.report.render import render_section, render_section_files


class ParsedSection(HTMLParser):
    def __init__(self, *blocks):
        super().__init__()
        self.shape, self.text = [], ""
        self.feed(render_section_files("test", Section("", blocks))["section.html"].decode())

    def handle_starttag(self, tag, attributes):
        self.shape.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.text += data


def make_every_block(text):
    cells = [{"a": text}, {"a": Link(text, f"https://{text}")}, {"a": [Badge(text, "bad")]}]
    table = Table(text, [Column("a", text, help=text), Column("a", text, ",")], cells, text)
    paragraph = Paragraph([text, Link(text, None)])
    return Heading(text), paragraph, Quotation(text), Numbers({text: text}), Definitions({text: text}), table


@given(st.lists(st.sampled_from(["</script>", "<b>", '" onclick="', "'", "&amp;", "{{ 1 }}", "<!--", "x"]), min_size=1))
def test_text_never_changes_the_markup(pieces):
    text = "".join(pieces)
    parsed, plain = ParsedSection(*make_every_block(text)), ParsedSection(*make_every_block("@"))
    assert parsed.shape == plain.shape
    assert parsed.text == plain.text.replace("@", text)


def test_settings_in_a_sentence_are_set_as_code():
    parsed = ParsedSection(Paragraph("Lower `bursts.delta`, not `<b>`."))
    assert [tag for tag, _ in parsed.shape][-2:] == ["p", "code"]
    assert parsed.text.strip() == "Lower bursts.delta, not `<b>`."


def test_a_link_cannot_run_a_script():
    assert ParsedSection(Paragraph([Link("x", "javascript:alert(1)")])).shape == ParsedSection(Paragraph("x")).shape


def test_a_truncated_table_names_its_source_and_missing_numbers_are_dashes():
    rows = [{"a": value} for value in (1234.5, None, float("nan"), 4)]
    words = ParsedSection(Table("T", [Column("a", "A", ",.1f")], rows, limit=3, source="all")).text.split()
    assert words[:5] == ["T", "A", "1,234.5", "–", "–"]
    assert "first 3 of 4 rows; the stored table all has" in " ".join(words)


def test_figures_take_any_label_and_any_name():
    label = "</svg>\x00&" + "𝒳a" * 60
    spec = build_chart(
        {"type": "point", "clip": True}, [{"x": 1, "y": label}], x=encode_quantity("x"), y=encode_category("y")
    )
    files = render_section_files("test", Section("", [Figure(name, "", "", spec) for name in ("../C++", "/C#")]))
    assert sorted(files) == [*(f"figures/test-c{end}" for end in ("-2.pdf", "-2.svg", ".pdf", ".svg")), "section.html"]
    assert label.replace("\x00", " ") in ElementTree.fromstring(files["figures/test-c.svg"]).itertext()
    clips = re.findall(r'<clipPath id="([^"]*)"', files["section.html"].decode())
    assert len(set(clips)) == 2


def test_an_analysis_without_a_module_has_no_section():
    assert render_section("export", None) == {}


@given(st.text())
def test_a_slug_is_always_a_plain_file_name(text):
    assert re.fullmatch(r"[a-z0-9][a-z0-9-]{0,79}", make_slug(text))


@pytest.mark.parametrize(
    ("paper", "url"),
    [
        (("7", "https://doi.org/10.1000/A#b?c"), "https://doi.org/10.1000/A%23b%3Fc"),
        (("10.1109/TVCG.2011.185",), "https://doi.org/10.1109/TVCG.2011.185"),
        (("W2741809807",), "https://openalex.org/W2741809807"),
        (("2741809807", None, "mag"), "https://openalex.org/W2741809807"),
        (("2741809807", None, "table"), None),
        (("hep-th/9510017",), "https://arxiv.org/abs/hep-th/9510017"),
        (("7", "javascript:alert(1)"), None),
    ],
)
def test_paper_links(paper, url):
    assert get_paper_url(*paper) == url


def test_titles_lose_their_decoration_but_not_their_mathematics():
    assert clean_title("<i>E. coli</i> R&amp;D, {B}ayes-{M}arkov") == "E. coli R&D, Bayes-Markov"
    assert clean_title("Mixtures of {$g$} priors") == "Mixtures of $g$ priors"
    assert clean_title(r"$\mathbb{R}^{N}$ for p<n </script>") == r"$\mathbb{R}^{N}$ for p<n </script>"


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), min_size=1, max_size=30))
def test_scatter_labels_do_not_overlap(points):
    labels, scales = spread_labels([{"x": x, "y": y, "label": "ten letter"} for x, y in points], 800, 300)
    (left, right), (bottom, top) = scales["x"]["domain"], scales["y"]["domain"]
    assert labels
    for a, b in itertools.combinations(labels, 2):
        assert abs(a["x"] - b["x"]) * 800 / (right - left) > 50 or abs(a["y"] - b["y"]) * 300 / (top - bottom) > 11


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("<i>Short</i> enough", "Short enough"),
        ("Exactly twenty chars", "Exactly twenty chars"),
        ("Parallel axes: multidimensional data", "Parallel axes…"),
        ("A " + "x" * 30, "A " + "x" * 17 + "…"),
    ],
)
def test_long_titles_are_cut_between_words(title, expected):
    assert truncate_title(title, 20) == expected


def test_a_confidence_level_is_not_rounded():
    assert [format_percent(level) for level in (0.95, 0.975, 0.999)] == ["95%", "97.5%", "99.9%"]


@pytest.mark.parametrize("study", ['keywords = ["a", "b"]\n', 'keywords = ["a", "b"]\n[synonyms]\nb = ["c"]\n'])
def test_lines_to_paste_leave_a_valid_study_file(study):
    before = {"synonyms": {}} | tomllib.loads(study)
    _, lines = format_study_lines("", "synonyms", ['a = ["d"]'], before)
    assert tomllib.loads(study + lines.text)["synonyms"] == before["synonyms"] | {"a": ["d"]}
