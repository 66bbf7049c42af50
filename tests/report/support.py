"""Helpers for reading a written report."""

import base64
import gzip
import json
import re
from pathlib import Path

from playwright.sync_api import expect


def read_page_data(results, name="explorer"):
    packed = re.search(f'data-name="{name}">([^<]*)<', results.page)[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def open_report(page, html, directory, address=""):
    """Open `html` from a directory that holds nothing else, and return its URL."""
    path = Path(directory, "report.html")
    path.write_text(html, "utf-8")
    page.goto(path.as_uri() + address)
    expect(page.locator("body")).to_have_attribute("data-ready", "true", timeout=30_000)
    return path.as_uri()


def count_overlaps(boxes):
    """Count the overlapping pairs among boxes with a centre `x`, `y` and a `width` and `height`."""
    return sum(
        abs(a["x"] - b["x"]) < (a["width"] + b["width"]) / 2 - 0.01
        and abs(a["y"] - b["y"]) < (a["height"] + b["height"]) / 2 - 0.01
        for index, a in enumerate(boxes)
        for b in boxes[:index]
    )


def get_map_state(page):
    return page.evaluate(
        "(({ left, top, scale, labelBoxes }) => ({ left, top, scale, labelBoxes }))"
        "(document.querySelector('canvas').mapView)"
    )


def get_print_label_boxes(page):
    """Return the boxes of the print map's labels, as the browser measures their text."""
    page.emulate_media(media="print")
    boxes = page.locator("svg .labels > g").evaluate_all(
        """(labels) => labels.map((label) => {
            const { x, y, height } = label.querySelector("rect").getBBox();
            const lines = [...label.querySelectorAll("text")].map((text) => text.getBBox());
            const width = Math.max(...lines.map((line) => line.width));
            return { x: lines[0].x + lines[0].width / 2, y: y + height / 2, width, height: height - 0.2 };
        })"""
    )
    page.emulate_media(media="screen")
    return boxes
