"""Programs and study files that follow the released manual keep working."""

import importlib
import json
import pkgutil
from pathlib import Path

import pytest

from citescope import schemas
from citescope.config.study import list_sections
from citescope.schemas.base import Table
from tests.examples import assert_valid_study, list_examples

DIRECTORY = Path(__file__).parent
PAGES = [DIRECTORY / "released_examples.md"]


def read_names(file_name):
    groups = json.loads((DIRECTORY / file_name).read_text())
    return {(group, name) for group, names in groups.items() for name in names.split()}


@pytest.mark.parametrize("code", list_examples(PAGES, "python"))
def test_python_example_runs(code, spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})


@pytest.mark.parametrize("code", list_examples(PAGES, "toml"))
def test_toml_example_is_a_valid_study(code):
    assert_valid_study(code)


def test_every_released_setting_exists():
    current = {(section, name) for section, model in list_sections().items() for name in model.model_fields}
    assert read_names("released_settings.json") - current == set()


def test_every_released_column_exists():
    modules = [
        importlib.import_module(f"citescope.schemas.{info.name}") for info in pkgutil.iter_modules(schemas.__path__)
    ]
    tables = [value for module in modules for value in vars(module).values() if isinstance(value, Table)]
    assert (
        read_names("released_columns.json") - {(table.name, name) for table in tables for name in table.columns}
        == set()
    )
