"""Extracts and runs the code examples of Markdown pages."""

import re
import tomllib

import pytest

from citescope import Study


def list_examples(pages, language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [
        pytest.param(code, id=f"{page.name}-{index}")
        for page in pages
        for index, code in enumerate(pattern.findall(page.read_text("utf-8")))
    ]


def assert_valid_study(code):
    """An example may be a fragment of a study file, so the required `[source]` settings are filled in."""
    settings = tomllib.loads(code)
    if isinstance(settings.setdefault("source", {}), dict):
        settings["source"] = {"format": "table", "path": "papers.csv"} | settings["source"]
    study = Study.from_dict(settings)
    assert study.model_fields_set >= settings.keys()
