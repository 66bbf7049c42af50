import re
from types import SimpleNamespace

from citescope.report.blocks import Heading, Link, Paragraph, Quotation, Section
from citescope.report.page import render_page
from citescope.report.render import render_section_files

STUDY = {"keywords": ["a"], "output": "/home/me/out", "source": {"path": "/home/me/R&D files/exports"}}


def render_text(**blocks_by_analysis):
    sections = {
        name: render_section_files(name, Section(name.upper(), blocks))["section.html"].decode()
        for name, blocks in blocks_by_analysis.items()
    }
    results = SimpleNamespace(manifest={"analyses": {"network": {"study": STUDY}}})
    body = re.search("<main>(.*)</main>", render_page(sections, results), re.DOTALL)[1]
    return " ".join(re.sub("<[^>]*>", " ", body).split())


def test_a_warning_about_the_source_opens_the_page_and_appears_once():
    text = render_text(
        stability=[Paragraph("Answer.", "verdict"), Paragraph("Rows were lost.", "note")],
        network=[Paragraph("Rows were lost.", "warning")],
        bursts=[Paragraph("Rows were lost.", "warning"), *[Paragraph("Own.", "warning")] * 2],
    )
    assert text.count("Rows were lost.") == text.count("Own.") == 1
    assert text.index("Rows were lost.") < text.index("Answer.") < text.index("BURSTS") < text.index("Own.")


def test_no_local_directory_is_shown():
    warning = "Cannot read /home/me/R&D files/exports/a.txt or /home/me/b.txt; see https://example.org/home/me/c."
    text = render_text(network=[Paragraph(warning, "warning"), Quotation(warning)])
    assert text.count("Cannot read exports/a.txt or b.txt; see https://example.org/home/me/c.") == 2


def test_a_term_is_explained_after_its_first_use_and_in_the_glossary():
    text = render_text(
        stability=[Paragraph([Link("AUC in a title", "#a")]), Paragraph("The NMI is 1."), Heading("Next")],
        network=[Paragraph("NMI again.")],
    )
    assert "The NMI is 1. NMI Normalised mutual information" in text
    assert re.findall("Normalised|Glossary", text) == ["Normalised", "Glossary", "Normalised"]
    assert "ROC" not in text
