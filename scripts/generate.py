"""Generates the references of settings and tables, and the scripts in jobs/, from the code's declarations."""

import importlib
import json
import pkgutil
import typing
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

import citescope.schemas
from citescope.commands import COMMANDS
from citescope.config.study import list_sections
from citescope.schemas.base import Table
from citescope.storage.keys import serialize_json_value

ROOT = Path(__file__).resolve().parents[1]
MARKER = "<!-- Below this line: written by `make generate`. -->\n"
JOB = '''"""spark-submit jobs/{name}.py, with the arguments of `citescope {name}`."""

import sys

from citescope.cli import main

main(["{name}", *sys.argv[1:]])
'''


def format_cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def generate_settings_reference() -> Iterator[str]:
    for name, model in list_sections().items():
        yield f"## `[{name}]`\n\n{format_cell(model.__doc__ or '')}" if name else "## Top level"
        yield "\n| Setting | Default | Meaning |\n|---|---|---|"
        for key, field in model.model_fields.items():
            if name or key not in list_sections():
                default = field.get_default(call_default_factory=True)
                unset = field.is_required() or default is None or default in ([], {})
                shown = "" if unset else f"`{json.dumps(default, default=serialize_json_value)}`"
                is_choice = typing.get_origin(field.annotation) is typing.Literal
                choices = [f"`{choice}`" for choice in typing.get_args(field.annotation)] if is_choice else []
                listed = f" One of {', '.join(choices)}." if any(c not in field.description for c in choices) else ""
                yield f"| `{key}` | {shown} | {format_cell(field.description)}{listed} |"
        yield ""


def format_type(data_type: pa.DataType) -> str:
    if pa.types.is_list(data_type):
        return f"list of {format_type(data_type.value_type)}"
    return {"double": "float", "date32[day]": "date", "string": "text"}.get(str(data_type), str(data_type))


def generate_tables_reference() -> Iterator[str]:
    names = [
        module.name
        for module in pkgutil.iter_modules(citescope.schemas.__path__)
        if module.name not in ("base", "facts")
    ]
    for name in sorted(names, key=lambda name: (name != "network", name != "stability", name)):
        module = importlib.import_module(f"citescope.schemas.{name}")
        yield f"## {format_cell(module.__doc__ or name).split(', which')[0].rstrip('.')}\n"
        for table in vars(module).values():
            if isinstance(table, Table):
                yield f"### `{table.name}`\n\n{format_cell(table.doc)}\n\n| Column | Type | Meaning |\n|---|---|---|"
                for key, column in table.columns.items():
                    yield f"| `{key}` | {format_type(column.type)} | {format_cell(column.doc)} |"
                yield ""


def generate_files() -> dict[Path, str]:
    pages = {
        ROOT / "docs" / "study-file.md": generate_settings_reference(),
        ROOT / "docs" / "output.md": generate_tables_reference(),
    }
    return {
        page: page.read_text("utf-8").partition(MARKER)[0] + MARKER + "\n" + "\n".join(lines)
        for page, lines in pages.items()
    } | {ROOT / "jobs" / f"{name}.py": JOB.format(name=name) for name in COMMANDS}


if __name__ == "__main__":
    for file, text in generate_files().items():
        file.write_text(text, "utf-8")
