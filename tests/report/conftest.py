import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.report.awkward_study import run_shared_study


@pytest.fixture(scope="session")
def awkward(spark, tmp_path_factory):
    return run_shared_study(spark, tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if executable is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser, request):
    """A page that fails its test on a script error or on a request for anything but the report itself."""
    page = browser.new_page(**getattr(request, "param", {}))
    faults = []
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda sent: None if "report.html" in sent.url else faults.append(sent.url))
    yield page
    page.close()
    assert faults == []
