"""The `[suggest]` section."""

from pydantic import Field

from citescope.config.base import Section


class SuggestSettings(Section):
    """Settings of `citescope suggest`."""

    phrases: int = Field(30, ge=1, le=1000)
    """How many phrases to propose."""
    max_words: int = Field(4, ge=1, le=8)
    """The most words in a phrase."""
    min_titles: int = Field(3, ge=1)
    """A phrase must be in the title or author keywords of at least this many papers next to the network."""
