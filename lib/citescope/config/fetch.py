"""The `[fetch]` section."""

from pydantic import Field

from citescope.config.base import Section

OPENALEX_API = "https://api.openalex.org"


class FetchSettings(Section):
    """Settings of `citescope fetch`. The key comes from the environment variable `OPENALEX_API_KEY`."""

    address: str = Field(OPENALEX_API, pattern=r"^https?://([A-Za-z0-9.-]+|\[::1\])(:\d{1,5})?(/[\w./-]*)?$")
    """Where the API is. The key is sent only to OpenAlex itself or to this machine."""
    max_works: int = Field(1_000_000, ge=1, le=10_000_000)
    """A larger download is refused before it starts, since calls past the daily budget can spend prepaid credit."""
    max_candidate_works: int = Field(20_000, ge=0, le=10_000_000)
    """The most works that one run downloads only to test the AND clauses of a `query`, the cheapest clause first."""
    requests_per_second: float | None = Field(None, gt=0)
    """The highest request rate. Default: what OpenAlex allows a free key, which is 2 for searches of many phrases."""
    retries: int = Field(6, ge=0, le=20)
    """How often a failed request is repeated, with a wait that doubles from one second."""
