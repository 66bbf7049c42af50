"""Joins the stored sections into the one offline page."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from importlib import resources
from typing import TYPE_CHECKING, Any

from markupsafe import escape

from citescope.common.formatting import format_list, quote_text
from citescope.report.glossary import find_terms
from citescope.report.templating import TEMPLATES
from citescope.version import __version__

if TYPE_CHECKING:
    from citescope.storage.results import Results

# The verdict and its advice come first. How the papers were selected is background, and the model is not about them.
_SECTION_ORDER = {"stability": -3, "robustness": -2, "suggest": -1, "network": 1, "lfr": 2}
# The warnings of these sections concern every result, so they open the page.
_PAGE_WARNING_SECTIONS = ("stability", "network")
_SCRIPTS = ("page", "tables", "navigation", "map_drawing", "map", "profile", "entry", "explorer_tables", "explorer")
# Users' text is escaped in a section's HTML, so these patterns match only the templates' own markup.
_BLOCK_SEPARATOR = "<!--block-->"
_HEADING = re.compile(r'<h([23]) id="([a-z0-9-]+)">([^<]*)</h')
_PARAGRAPH = re.compile(r'<p class="(\w+)">(.*)</p>', re.DOTALL)
_PROSE = re.compile(r"<(?:p|figcaption|h4|th|dt|dd)\b[^>]*>([^<]*(?:<(?:/?code|/?a)\b[^>]*>[^<]*)*)")
# These blocks continue the one before them, so no definition goes in between.
_ATTACHED_BLOCKS = ('<p class="verdict">', '<dl class="numbers">', '<figure class="print-only">')
_LINK = re.compile(r"<a\b[^>]*>[^<]*</a>|“[^”]*”")


def render_page(sections: dict[str, str], results: Results) -> str:
    """Return the page for `sections`, given as {analysis: its "section.html"}."""
    directory_pattern = _compile_directory_pattern(results)
    blocks = [
        (name, _PROSE.sub(lambda match: directory_pattern.sub("", match[0]), block.strip()))
        for name in sorted(sections, key=lambda name: (_SECTION_ORDER.get(name, 0), name))
        for block in sections[name].split(_BLOCK_SEPARATOR)
    ]
    warnings, body_blocks = _extract_warnings(blocks)
    body, glossary = _insert_definitions(body_blocks)
    assets = resources.files("citescope.report") / "assets"
    return TEMPLATES.get_template("page.html").render(
        title=_format_title(results.manifest["analyses"].get("network", results.manifest)["study"]),
        version=__version__,
        warnings=warnings,
        body=body,
        glossary=dict(sorted(glossary.items(), key=lambda item: item[0].lower())),
        contents=_HEADING.findall(body),
        style=(assets / "page.css").read_text("utf-8"),
        script="\n".join((assets / f"{name}.js").read_text("utf-8") for name in _SCRIPTS),
    )


def _compile_directory_pattern(results: Results) -> re.Pattern[str]:
    """Return a pattern for the directories above the local paths in the studies' settings, as escaped HTML."""
    studies = [entry["study"] for entry in results.manifest["analyses"].values()]
    settings = [{name: value for name, value in study.items() if isinstance(value, dict)} for study in studies]
    paths = [*_list_strings(settings), *(study["output"] for study in studies)]
    directories = set()
    for path in filter(os.path.isabs, paths):
        while (parent := os.path.dirname(path)) != os.path.dirname(parent):
            directories.add(str(escape(parent + os.sep)))
            path = parent
    alternatives = "|".join(map(re.escape, sorted(directories, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![\w/.:])(?:file://)?(?:{alternatives})")


def _list_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _list_strings(item)


def _extract_warnings(blocks: list[tuple[str, str]]) -> tuple[list[str], list[str]]:
    """Return the warnings that open the page, and the other blocks without any paragraph that repeats a warning."""
    matches = [_PARAGRAPH.fullmatch(html) for _, html in blocks]
    warnings = {
        match[2]: html
        for (section, html), match in zip(blocks, matches, strict=True)
        if match and match[1] == "warning" and section in _PAGE_WARNING_SECTIONS
    }
    shown_texts, body_blocks = set(warnings), []
    for (_, html), match in zip(blocks, matches, strict=True):
        if not match or match[2] not in shown_texts:
            body_blocks.append(html)
        if match and match[1] == "warning":
            shown_texts.add(match[2])
    return list(warnings.values()), body_blocks


def _insert_definitions(blocks: list[str]) -> tuple[str, dict[str, str]]:
    """Return the joined blocks with each glossary term defined after its first use, and all terms that are used."""
    render_definitions = TEMPLATES.get_template("macros.html").module.render_definitions  # type: ignore[attr-defined]
    parts: list[str] = []
    used_terms: dict[str, str] = {}
    pending_terms: dict[str, str] = {}
    for html in blocks:
        if pending_terms and not html.startswith(_ATTACHED_BLOCKS):
            parts.append(render_definitions(pending_terms))
            pending_terms = {}
        parts.append(html)
        # Links and quotations hold titles, labels and keywords, in which a term has another meaning.
        terms = find_terms(_LINK.sub("", " ".join(_PROSE.findall(html))))
        pending_terms |= {name: definition for name, definition in terms.items() if name not in used_terms}
        used_terms |= terms
    return "\n".join(parts), used_terms


def _format_title(study: dict[str, Any]) -> str:
    if keywords := [quote_text(keyword) for keyword in dict.fromkeys(study["keywords"])]:
        return f"Papers on {format_list(keywords if len(keywords) <= 3 else [*keywords[:2], 'more'])}"
    if query := study.get("query"):
        return f"Papers on {quote_text(' '.join(query.split()))}"
    if study["source"]:
        return f"Papers in {re.split(r'[/\\]', study['source']['path'].rstrip('/'))[-1]}"
    return "Keyword stability on model networks"
