"""The base class of an analysis's typed results that are not tables."""

from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, field_validator


class Facts(BaseModel):
    """Values that a stage stores with `StageWriter.write_facts`. They are published in the manifest as JSON.

    The stages of one analysis share a JSON object, so a class ignores the keys that it does not declare.
    """

    model_config = ConfigDict(extra="ignore", frozen=True)

    @field_validator("*", mode="before")
    @classmethod
    def _convert_numpy(cls, value: Any) -> Any:
        return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
