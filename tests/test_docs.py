"""The manual's examples run, its links resolve, and its references match the code."""

import re
import runpy
from pathlib import Path

import pytest

from citescope import analyses, open_results
from citescope.cli import main
from citescope.commands import COMMANDS, Command
from tests.examples import assert_valid_study, list_examples

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("code", list_examples(PAGES, "python"))
def test_python_examples_run(code, spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {"spark": spark})


@pytest.mark.parametrize("code", list_examples(PAGES, "toml"))
def test_toml_examples_are_valid_studies(code):
    assert_valid_study(code)


def test_links_resolve():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_generated_files_are_up_to_date():
    for file, text in runpy.run_path(str(ROOT / "scripts" / "generate.py"))["generate_files"]().items():
        assert file.read_text("utf-8") == text


def test_an_analysis_is_one_module_and_one_line(spark, tmp_path, monkeypatch, capsys):
    (module,) = [
        example.values[0] for example in list_examples(PAGES, "python") if example.id.startswith("architecture")
    ]
    (tmp_path / "degrees").mkdir()
    (tmp_path / "degrees" / "job.py").write_text(module)
    monkeypatch.setattr(analyses, "__path__", [*analyses.__path__, str(tmp_path)])
    monkeypatch.setitem(COMMANDS, "degrees", Command("Count each paper's neighbours"))
    (tmp_path / "p.csv").write_text("id,references\na,b;c\nb,\nc,\n")
    (tmp_path / "s.toml").write_text('output = "out"\nsource = {format = "table", path = "p.csv"}')
    main(["degrees", str(tmp_path / "s.toml")])
    assert "The highest degree is 2.\nTables: degrees\n" in capsys.readouterr().out
    assert open_results(tmp_path / "out").degrees.degree.tolist() == [2, 1, 1]
