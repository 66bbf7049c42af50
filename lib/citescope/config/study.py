"""The study file: reading it, applying overrides, and explaining what is wrong with it."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import Field, ValidationError

from citescope.common.errors import InputError
from citescope.common.paths import resolve_path
from citescope.config.authors import AuthorSettings
from citescope.config.base import Section, StudyPath, Texts
from citescope.config.bursts import BurstSettings
from citescope.config.communities import CommunitySettings
from citescope.config.fetch import FetchSettings
from citescope.config.homonyms import HomonymSettings
from citescope.config.keyword_file import read_keywords
from citescope.config.lfr import LfrSettings
from citescope.config.network import NetworkSettings
from citescope.config.profiles import ProfileSettings
from citescope.config.refresh import RefreshSettings
from citescope.config.robustness import RobustnessSettings
from citescope.config.roles import RoleSettings
from citescope.config.source import SourceSettings
from citescope.config.stability import StabilitySettings
from citescope.config.suggest import SuggestSettings
from citescope.keywords.query.parser import find_query_syntax
from citescope.keywords.vocabulary import DEFAULT_MAX_CANDIDATES, Vocabulary

Overrides = Mapping[str, Any] | Iterable[str]
MAX_FILE_BYTES = 20_000_000


class Origin(NamedTuple):
    file: Path
    default_output: str | None  # set if `output` was not given; another file of the same name has the same default


class AlternativeQuery(Section):
    """An entry of `[alternatives]` that is a Boolean search."""

    query: str


class Study(Section):
    """A validated study. Make one with `Study.load` or `Study.from_dict`."""

    query: str | None = None
    """A Web of Science or Scopus search that defines the field, in place of `keywords`. Put it in single quotes."""
    keywords: list[str] = []
    """The keywords that define the field, or the path of a text file with one a line. With none, all papers count."""
    exclude: Texts = []
    """Papers that match any of these are left out."""
    max_candidates: int = Field(DEFAULT_MAX_CANDIDATES, ge=0, le=5_000_000)
    """The most papers outside `query` that are kept in order to test its AND and NOT clauses."""
    output: StudyPath
    """The directory or address for results. Default: `out/<study file's name>` under the working directory."""
    synonyms: dict[str, Texts] = {}
    """More spellings of a keyword, dropped together with it."""
    context: dict[str, Texts] = {}
    """A keyword listed here counts only in papers that also match one of its context words."""
    alternatives: dict[str, list[str] | AlternativeQuery] = {}
    """Other definitions to compare with the reference: a keyword list, the path of one, or `{ query = '…' }`."""
    source: SourceSettings | None = None
    network: NetworkSettings = NetworkSettings()
    communities: CommunitySettings = CommunitySettings()
    stability: StabilitySettings = StabilitySettings()
    robustness: RobustnessSettings = RobustnessSettings()
    profiles: ProfileSettings = ProfileSettings()
    suggest: SuggestSettings = SuggestSettings()
    fetch: FetchSettings = FetchSettings()
    refresh: RefreshSettings = RefreshSettings()
    lfr: LfrSettings = LfrSettings()
    authors: AuthorSettings = AuthorSettings()
    homonyms: HomonymSettings = HomonymSettings()
    bursts: BurstSettings = BurstSettings()
    roles: RoleSettings = RoleSettings()
    _origin: Origin | None = None

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], overrides: Overrides = (), output: str | os.PathLike[str] | None = None
    ) -> Self:
        """Read a study file. `overrides` is `{"section.key": value}`, or a list of `"section.key=value"`."""
        file = Path(path)
        try:
            text = _read_file(file, "study file").decode("utf-8-sig")
            # Text pasted from a web page has no-break spaces, which TOML forbids between its tokens.
            settings = tomllib.loads(re.sub("\r\n?", "\n", text).replace("\xa0", " "))
        except UnicodeDecodeError:
            raise InputError(
                f"{file} is not UTF-8 text. Name the study (.toml) here, not the data, and save it as UTF-8."
            ) from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"{file} is not valid TOML: {error}. Text goes in straight double quotes, "
                "a path with backslashes in single quotes, a query with quotes or line breaks between ''' and ''', "
                "and a date is written 2020-06-25."
            ) from None
        study = cls.from_dict(settings, overrides, output, directory=file.parent, name=file.stem)
        has_output = output is not None or "output" in settings
        study._origin = Origin(file.resolve(), None if has_output else _get_default_output(file.stem))
        return study

    @classmethod
    def from_dict(
        cls,
        settings: Mapping[str, Any],
        overrides: Overrides = (),
        output: str | os.PathLike[str] | None = None,
        *,
        directory: str | os.PathLike[str] = ".",
        name: str = "study",
    ) -> Self:
        """Validate settings shaped like a study file, whose relative paths start from `directory`."""
        values = dict(settings)
        for key, value in overrides.items() if isinstance(overrides, Mapping) else map(_parse_override, overrides):
            values = _apply_override(values, key.split("."), value)
        try:
            if output is not None or "output" not in values:
                values["output"] = resolve_path(os.fspath(output), None) if output else _get_default_output(name)
            study = cls.model_validate(_load_keyword_files(values, directory), context={"directory": directory})
        except ValidationError as error:
            raise InputError("\n".join(dict.fromkeys(map(_explain_error, error.errors())))) from None
        except ValueError as error:
            raise InputError(f"Bad path: {error}.") from None
        _ = study.vocabulary  # Mistakes in the keywords are reported before any work starts.
        return study

    @cached_property
    def vocabulary(self) -> Vocabulary:
        alternatives = {
            name: search if isinstance(search, list) else search.query for name, search in self.alternatives.items()
        }
        return Vocabulary.build(
            self.keywords, self.synonyms, self.context, self.exclude, alternatives, self.query, self.max_candidates
        )

    @property
    def origin(self) -> Origin | None:
        return self._origin

    def required_source(self) -> SourceSettings:
        if self.source is None:
            raise InputError(
                "The study has no [source] section. Add one with `format` and `path`; see `citescope init`."
            )
        return self.source


def _get_default_output(name: str) -> str:
    return os.path.abspath(Path("out", name))


def _read_file(file: Path, description: str) -> bytes:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the {description} {file}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{file} is over {MAX_FILE_BYTES // 10**6} MB, too large for a {description}. Check the path.")
    return data


def _load_keyword_files(values: dict[str, Any], directory: str | os.PathLike[str]) -> dict[str, Any]:
    source = values.get("source")
    encoding = source.get("encoding", "utf-8") if isinstance(source, Mapping) else "utf-8"

    def load_list(value: Any) -> Any:
        if not isinstance(value, str | os.PathLike):
            return value
        if is_query(value):
            raise InputError("`keywords` takes a list or the path of a file. Put a Boolean search in `query = '…'`.")
        file = Path(resolve_path(os.fspath(value), directory))
        if not file.is_file():
            raise InputError(
                f'There is no keyword file {file}. To type keywords in the study, use a list: ["a", "b"]. '
                "A Boolean search goes in `query = '…'`, or under [alternatives] in `name = { query = '…' }`."
            )
        return read_keywords(_read_file(file, "keyword file"), str(file), encoding)

    def is_query(value: Any) -> bool:
        return isinstance(value, str) and bool(find_query_syntax(value)) and not os.path.isfile(Path(directory, value))

    loaded = {"keywords": load_list(values.get("keywords", []))}
    if isinstance(alternatives := values.get("alternatives"), Mapping):
        loaded["alternatives"] = {
            name: {"query": value} if is_query(value) or (name, type(value)) == ("query", str) else load_list(value)
            for name, value in alternatives.items()
        }
    return values | loaded


def _parse_override(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set takes section.key=value, such as communities.trials=8, not {text!r}.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:  # The shell has removed the quotes around text.
        return key.strip(), value.strip()


def _apply_override(values: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    table = dict(values) if isinstance(values, Mapping) else {}
    return table | {path[0]: _apply_override(table.get(path[0]), path[1:], value)}


def list_sections() -> dict[str, type[Section]]:
    """Return each section of the study file by name; the top level is named ""."""
    sections: dict[str, type[Section]] = {"": Study, "source": SourceSettings}
    for name, field in Study.model_fields.items():
        if isinstance(field.default, Section):
            sections[name] = type(field.default)
    return sections


def _explain_error(error: Any) -> str:
    if error["loc"][0] == "alternatives" and len(error["loc"]) > 2:  # pydantic reports each member of the union.
        return f"Bad setting `alternatives.{error['loc'][1]}`: give a list of keywords, a path or {{ query = '…' }}."
    key = ".".join(str(part) for part in error["loc"])
    if error["type"] == "missing":
        return f"The study needs the setting `{key}`."
    if error["type"] != "extra_forbidden":
        return f"Bad setting `{key}`: {error['msg'].removeprefix('Value error, ')}."
    setting_names = [
        f"{section}.{name}".lstrip(".") for section, model in list_sections().items() for name in model.model_fields
    ]
    same_names = [name for name in setting_names if name.rpartition(".")[2] == str(error["loc"][-1]).lower()]
    match = difflib.get_close_matches(key.lower(), same_names or setting_names, n=1, cutoff=0 if same_names else 0.6)
    if not match:
        return f"Unknown setting `{key}`. The settings are listed in docs/study-file.md."
    hint = " It goes above the first [section]." if "." in key and "." not in match[0] else ""
    return f"Unknown setting `{key}`. Did you mean `{match[0]}`?{hint}"
