from pathlib import Path

import citescope
from citescope.storage.code_version import list_code_files


def list_paths(module):
    return {file.relative_to(Path(citescope.__file__).parent).as_posix() for file in list_code_files(module)}


def test_the_scan_depends_on_parsers_and_matcher_but_not_on_the_report_or_other_analyses():
    paths = list_paths("analyses.network.job")
    assert paths >= {"sources/mag.py", "sources/openalex_json.py", "keywords/prefilter.py", "network/scan.py"}
    unrelated = ("report/", "synth/", "analyses/stability/", "analyses/authors/", "graph/community/mapequation/")
    assert [path for path in paths if path.startswith(unrelated)] == []


def test_searches_depend_on_the_optimizer():
    assert "graph/community/mapequation/moves.py" in list_paths("analyses.stability.job")


def test_the_report_depends_on_its_assets():
    assert list_paths("report.render") >= {"report/assets/page.css", "report/sections/network.py"}
