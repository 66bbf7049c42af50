"""The `[refresh]` section."""

import datetime

from pydantic import Field

from citescope.config.base import Section


class RefreshSettings(Section):
    """Which snapshots `citescope refresh` treats as complete."""

    since: datetime.date | None = None
    """Do not process releases older than this date."""
    marker: str | None = Field(None, pattern=r"^[^/]+$")
    """A file, such as `_SUCCESS`, that your copy job writes last into a snapshot's directory. If set, a snapshot is
    complete once this file is no older than its data, and not before."""
    settle_seconds: float = Field(10, ge=0, le=3600)
    """A snapshot with no manifest or marker must stay unchanged for this long. The command waits for the remainder."""
    patience_hours: float = Field(24, gt=0)
    """The timeout for a stalled copy: an incomplete snapshot that has not changed for this long is an error."""
