"""Turns one analysis's section into the files that are stored for it."""

from __future__ import annotations

import importlib
import importlib.util
from types import ModuleType
from typing import TYPE_CHECKING

from citescope.common.formatting import make_slug
from citescope.common.progress import log_step
from citescope.report import charts
from citescope.report.blocks import Figure, Section
from citescope.report.templating import TEMPLATES

if TYPE_CHECKING:
    from citescope.storage.results import Results
    from citescope.storage.stages import StageWriter


def write_section(analysis: str, results: Results, writer: StageWriter) -> None:
    """Store the files of `render_section` in a stage."""
    with log_step(f"Drawing the report: {analysis}"):
        for path, data in render_section(analysis, results).items():
            (writer.directory / path).write_bytes(data)


def render_section(analysis: str, results: Results) -> dict[str, bytes]:
    """Return the files of `render_section_files`, or none for an analysis that has no module in `sections`."""
    module = _import_section(analysis)
    return render_section_files(analysis, module.build(results)) if module else {}


def get_dependencies(analysis: str) -> tuple[str, ...]:
    """Return the other analyses whose tables a section reads: its module's `ALSO_SHOWS`, or else the network."""
    return getattr(_import_section(analysis), "ALSO_SHOWS", ("network",))


def render_section_files(analysis: str, section: Section) -> dict[str, bytes]:
    """Return the file "section.html", and each figure as "figures/<analysis>-<name>.svg" and ".pdf"."""
    files: dict[str, bytes] = {}
    drawings: dict[str, tuple[str, str, bytes]] = {}
    for figure in (block for block in section.blocks if isinstance(block, Figure)):
        name = make_slug(f"{analysis} {figure.name}")
        if f"figures/{name}.svg" in files:
            name += f"-{len(drawings) + 1}"
        svg = figure.chart if isinstance(figure.chart, str) else charts.render_svg(figure.chart, name)
        pdf = charts.render_pdf(svg)
        drawings[figure.name] = (name, svg, pdf)
        files |= {f"figures/{name}.svg": svg.encode(), f"figures/{name}.pdf": pdf}
    html = TEMPLATES.get_template("section.html").render(analysis=analysis, section=section, drawings=drawings)
    return {"section.html": html.encode(), **files}


def preload_renderer() -> None:
    """Start the chart engine and compile the templates. Worth calling in a thread while Spark is busy."""
    axes = {"x": charts.encode_quantity("x"), "y": charts.encode_category("x")}
    render_section_files("warm-up", Section("", [Figure("", "", "", charts.build_chart("point", [{"x": 1}], **axes))]))


def _import_section(analysis: str) -> ModuleType | None:
    name = f"citescope.report.sections.{analysis}"
    return importlib.import_module(name) if importlib.util.find_spec(name) else None
