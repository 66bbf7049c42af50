"""The settings that define a field, and the comparison of two studies by their settings."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from citescope.config.base import Section
from citescope.config.source import InputSettings, SourceSettings
from citescope.config.study import Study, list_sections

# The top-level settings that select papers: `keywords`, `exclude`, `synonyms` and so on.
FIELD_SETTINGS = tuple(name for name in Study.model_fields if name not in {*list_sections(), "output"})
_PATH_SETTINGS = ("path", "citations")


def find_changed_settings(old: Mapping[str, Any], new: Mapping[str, Any], sections: Sequence[str]) -> list[str]:
    """Return the names of the `FIELD_SETTINGS`, and of the settings in `sections`, that differ between two studies.

    `old` and `new` are studies in JSON form, as in a manifest. A setting that one lacks, because an earlier version
    of citescope wrote it, has its default value. The source's paths are not compared: see `list_source_paths`.
    """
    old_values, new_values = _flatten_settings(old, sections), _flatten_settings(new, sections)
    # citescope 0.1, which had no `searches`, stored the default of `trials` as 4. The default is now None.
    is_old_default = "searches" not in old.get("communities", {}) and old_values.get("communities.trials") == 4
    if is_old_default and new_values["communities.trials"] is None:
        del old_values["communities.trials"]
    return [name for name, value in old_values.items() if value != new_values[name]]


def list_source_paths(study: Mapping[str, Any]) -> list[str | None]:
    """Return the `path` and `citations` of the source, and of each merged source, of a study in JSON form."""
    source = study["source"]
    return [settings.get(name) for settings in (source, *source.get("merge", [])) for name in _PATH_SETTINGS]


def _flatten_settings(study: Mapping[str, Any], sections: Sequence[str]) -> dict[str, Any]:
    values = {name: study.get(name, _get_default(Study, name)) for name in FIELD_SETTINGS}
    for section in sections:
        settings = _fill_defaults(list_sections()[section], study.get(section) or {})
        values |= {f"{section}.{name}": value for name, value in settings.items()}
    return values


def _fill_defaults(model: type[Section], stored: Mapping[str, Any]) -> dict[str, Any]:
    settings = {name: stored.get(name, _get_default(model, name)) for name in model.model_fields}
    if model is SourceSettings:
        settings["merge"] = [_fill_defaults(InputSettings, source) for source in settings["merge"]]
    if issubclass(model, InputSettings):
        return {name: value for name, value in settings.items() if name not in _PATH_SETTINGS}
    return settings


def _get_default(model: type[Section], name: str) -> Any:
    field = model.model_fields[name]
    return None if field.is_required() else to_jsonable_python(field.get_default(call_default_factory=True))
