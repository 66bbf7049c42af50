"""The `[homonyms]` section."""

from pydantic import Field

from citescope.config.base import Section


class HomonymSettings(Section):
    """Settings of `citescope homonyms`."""

    suspect_score: float = Field(0.9, gt=0, le=1)
    """Names that score this or more are marked as suspect, here and in the rankings of `citescope authors`."""
    sample: int = Field(400, ge=20, le=20_000)
    """Single authors in each draw of an experiment, and as many merged pairs. Small corpora give fewer."""
    repeats: int = Field(100, ge=2, le=10_000)
    """Random splits in the original experiment."""
    draws: int = Field(20, ge=2, le=1_000)
    """Fresh draws of authors in each of the other experiments."""
