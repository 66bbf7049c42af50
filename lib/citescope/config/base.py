"""What every section of the study file shares."""

import os
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from citescope.common.paths import resolve_path


class Section(BaseModel):
    """A table of the study file. The string under a field is that setting's documentation."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


def _resolve_study_path(path: str, info: ValidationInfo) -> str:
    return resolve_path(path, (info.context or {}).get("directory"))


def _convert_path(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _wrap_string(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _normalize_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


StudyPath = Annotated[str, BeforeValidator(_convert_path), AfterValidator(_resolve_study_path)]
Texts = Annotated[list[str], BeforeValidator(_wrap_string)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
# For a Literal: `Annotated[Literal["a", "b"], AnyCase]`.
AnyCase = BeforeValidator(_normalize_case)
