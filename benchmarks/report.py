"""The size of a report, and the time from opening it in Chromium until it responds.

Set CITESCOPE_REPORT to the path of a report.html; without it, the synthetic demo is run and its report is measured.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.harness import Row

MAX_MEGABYTES, MAX_SECONDS = 10, 3
# Resolves to the page's clock, in milliseconds, once the frame after the next has been painted.
_AFTER_PAINT = "new Promise((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))))"
_ACTIONS = {
    "First search of the papers": """const search = document.querySelector("#paper-table input");
        search.value = document.querySelector("#paper-table tbody a").textContent;
        search.dispatchEvent(new Event("input", { bubbles: true }));""",
    "Opening the largest topic": """location.hash = "topic=0";
        await new Promise((resolve) => addEventListener("hashchange", resolve));""",
}


def run(quick: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        path = Path(os.environ.get("CITESCOPE_REPORT") or _write_demo_report(directory)).resolve()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        samples = [_measure_seconds(browser, path) for _ in range(1 if quick else 5)]
        yield Row("Size of report.html", path.stat().st_size / 1e6, "the limit", MAX_MEGABYTES, "MB")
        for name in samples[0]:
            yield Row(name, statistics.median(sample[name] for sample in samples), "the limit", MAX_SECONDS)


def _write_demo_report(directory: str) -> Path:
    subprocess.run([sys.executable, "-m", "citescope", "demo", "--output", directory], check=True, capture_output=True)
    return Path(directory, "results", "report.html")


def _measure_seconds(browser: Browser, path: Path) -> dict[str, float]:
    """Open `path` in a fresh context, which has no cache, and time its first uses."""
    page = browser.new_page()
    page.goto(path.as_uri(), wait_until="commit")
    page.wait_for_function("() => document.body?.dataset.ready")
    milliseconds = {"Opening, until the map and the tables respond": page.evaluate(_AFTER_PAINT)}
    for name, action in _ACTIONS.items():
        script = f"async () => {{ const start = performance.now(); {action} return await {_AFTER_PAINT} - start; }}"
        milliseconds[name] = page.evaluate(script)
    page.close()
    return {name: value / 1000 for name, value in milliseconds.items()}
