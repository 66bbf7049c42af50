"""Requests to the OpenAlex API: rate-limited, retried, and with the key kept out of all messages."""

import datetime
import email.utils
import os
import re
import time
from collections import Counter
from typing import Any, NamedTuple

import httpx
import orjson
import tenacity

from citescope.common.errors import InputError
from citescope.common.progress import log
from citescope.config.fetch import OPENALEX_API, FetchSettings
from citescope.sources.openalex_api.queries import Query
from citescope.version import __version__

KEY_VARIABLE = "OPENALEX_API_KEY"
HOW_TO_GET_A_KEY = f"Get a free key at https://openalex.org/settings/api-key and put it in {KEY_VARIABLE}."
PAGE_SIZE = 100
FIELDS = (
    "id,doi,title,publication_year,publication_date,type,language,is_retracted,is_paratext,is_xpac,"
    "primary_location,authorships,referenced_works,abstract_inverted_index,updated_date"
)
MAX_RESPONSE_BYTES = 256 << 20
# A new account is told to wait up to five minutes at a time.
MAX_RETRY_AFTER_SECONDS = 900
MAX_BACKOFF_SECONDS = 60
MAX_RATE_LIMIT_RETRIES = 20
_LISTED_SEARCH_PRICE = 0.001
_RESUME = "Run the same command again to resume."


class Page(NamedTuple):
    works: list[dict[str, Any]]
    total: int  # works in the whole search
    next_cursor: str | None
    price: float  # of this call, in dollars
    calls_left: int | None  # calls like this one that today's budget still covers


class _RetryableError(Exception):
    def __init__(self, description: str, retry_after: float | None = None, is_rate_limit: bool = False) -> None:
        super().__init__(description)
        self.retry_after, self.is_rate_limit = retry_after, is_rate_limit


class Client:
    def __init__(self, settings: FetchSettings) -> None:
        self._settings = settings
        self._url = httpx.URL(f"{settings.address.rstrip('/')}/works")
        is_local = self._url.host in ("localhost", "127.0.0.1", "::1")
        # A study file may come from someone else, and must not be able to send the key elsewhere.
        self.takes_key = is_local or settings.address.rstrip("/") == OPENALEX_API
        self._key = os.environ.get(KEY_VARIABLE, "").strip() if self.takes_key else ""
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InputError(f"{KEY_VARIABLE} holds spaces or unusual characters. Copy the key again.")
        headers = {"User-Agent": f"citescope/{__version__}"} | (
            {"Authorization": f"Bearer {self._key}"} if self._key else {}
        )
        self._http = httpx.Client(headers=headers, timeout=60, trust_env=not is_local)
        self._last_request = float("-inf")

    @property
    def has_key(self) -> bool:
        return bool(self._key)

    def close(self) -> None:
        self._http.close()

    def count_works(self, query: Query) -> Page:
        return self._get_with_retries(query, {"select": "id", "per_page": "1"})

    def fetch_page(self, query: Query, cursor: str) -> Page:
        # Relevance, the default order, shifts as the index grows, so a cursor resumed days later would skip works.
        order = {"sort": "publication_date", "cursor": cursor}
        return self._get_with_retries(query, {"select": FIELDS, "per_page": str(PAGE_SIZE), **order})

    def _get_with_retries(self, query: Query, paging: dict[str, str]) -> Page:
        # A rate limit is not a failure, so the two are counted and limited separately.
        max_retries, error_counts = {False: self._settings.retries, True: MAX_RATE_LIMIT_RETRIES}, Counter[bool]()

        def count_error(state: tenacity.RetryCallState) -> None:
            error_counts[_get_error(state).is_rate_limit] += 1

        def compute_delay(state: tenacity.RetryCallState) -> float:
            error = _get_error(state)
            if error.is_rate_limit and error.retry_after is not None:
                return error.retry_after
            return max(error.retry_after or 0, min(2.0 ** (error_counts[error.is_rate_limit] - 1), MAX_BACKOFF_SECONDS))

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_RetryableError),
            after=count_error,
            wait=compute_delay,
            stop=lambda _: any(error_counts[kind] > limit for kind, limit in max_retries.items()),
            before_sleep=_log_retry,
            sleep=time.sleep,
            reraise=True,
        )
        try:
            return retrying(self._request_page, query, paging)
        except _RetryableError as error:
            raise InputError(f"{self._settings.address} did not answer properly ({error}). {_RESUME}") from None

    def _request_page(self, query: Query, paging: dict[str, str]) -> Page:
        self._throttle(query)
        try:
            response, body = self._send_request(query.parameters | paging)
        except httpx.HTTPError as error:
            raise _RetryableError(self._sanitize_message(f"{type(error).__name__}: {error}")) from None
        if response.status_code == 200 and (page := _parse_page(body, response.headers)):
            return page
        retry_after = _parse_retry_after(response.headers)
        message = body.get("message") or body.get("error") or "no usable answer"
        description = self._sanitize_message(f"HTTP {response.status_code}: {message}")
        raise _RetryableError(description, retry_after, self._is_rate_limit(response, body, retry_after, description))

    def _send_request(self, parameters: dict[str, str]) -> tuple[httpx.Response, dict[str, Any]]:
        content = bytearray()
        with self._http.stream("GET", self._url, params=parameters) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_RESPONSE_BYTES:
                    raise InputError(f"{self._url} sent over {MAX_RESPONSE_BYTES >> 20} MB. Check fetch.address.")
        try:
            body = orjson.loads(content)
        except orjson.JSONDecodeError:
            body = None
        return response, body if isinstance(body, dict) else {}

    def _is_rate_limit(
        self, response: httpx.Response, body: dict[str, Any], retry_after: float | None, description: str
    ) -> bool:
        """Return False for another transient error. Raise InputError for a non-retryable HTTP status."""
        status = response.status_code
        is_spent = body.get("reason") == "daily_budget" or (
            "reason" not in body and _parse_number_header(response.headers, "X-RateLimit-Remaining") == 0
        )
        if status == 429 and is_spent:
            advice = "" if self.has_key else f" A key has ten times the budget. {HOW_TO_GET_A_KEY}"
            raise InputError(f"Today's OpenAlex budget is spent; it resets at midnight UTC. {_RESUME}{advice}")
        if retry_after is not None and retry_after > MAX_RETRY_AFTER_SECONDS:
            raise InputError(f"OpenAlex asks for a wait of {retry_after / 60:,.0f} minutes ({description}). {_RESUME}")
        if status == 429 or (status == 403 and (retry_after is not None or "rate limit" in description.lower())):
            return True
        if status in (401, 403):
            advice = (
                f"Check {KEY_VARIABLE}, and that its email address is verified." if self.has_key else HOW_TO_GET_A_KEY
            )
            raise InputError(f"OpenAlex refused the request ({description}). {advice}")
        if 300 <= status < 500 and status != 408:
            raise InputError(f"OpenAlex rejected the search ({description}). Check the keywords and fetch.address.")
        return False

    def _throttle(self, query: Query) -> None:
        with_key, without = (2, 1) if query.is_broad else (30, 10)
        rate = self._settings.requests_per_second or (with_key if self.has_key else without)
        time.sleep(max(0.0, self._last_request + 1 / rate - time.monotonic()))
        self._last_request = time.monotonic()

    def _sanitize_message(self, text: str) -> str:
        """Return the server's `text` without the key or control characters, and shortened."""
        redacted = text.replace(self._key, "[key]") if self._key else text
        return "".join(character if character.isprintable() else " " for character in redacted[:400])


def _get_error(state: tenacity.RetryCallState) -> _RetryableError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, _RetryableError)
    return error


def _log_retry(state: tenacity.RetryCallState) -> None:
    error = _get_error(state)
    reason = "OpenAlex limits the request rate" if error.is_rate_limit else f"The request failed ({error})"
    log.info(f"{reason}; waiting {state.upcoming_sleep:.0f} s")


def _parse_page(body: dict[str, Any], headers: httpx.Headers) -> Page | None:
    match body:
        case {"meta": {"count": int(count)} as meta, "results": list(works)} if all(map(_is_work, works)):
            credits_left, credits_used = (
                _parse_number_header(headers, "X-RateLimit-Remaining"),
                _parse_number_header(headers, "X-RateLimit-Credits-Used"),
            )
            price = meta["cost_usd"] if isinstance(meta.get("cost_usd"), int | float) else _LISTED_SEARCH_PRICE
            calls_left = int(credits_left // credits_used) if credits_left is not None and credits_used else None
            return Page(works, count, meta.get("next_cursor") if works else None, price, calls_left)
    return None


def _is_work(work: Any) -> bool:
    return isinstance(work, dict) and isinstance(work.get("id"), str)


def _parse_number_header(headers: httpx.Headers, name: str) -> float | None:
    value = headers.get(name, "").strip()
    return float(value) if re.fullmatch(r"\d{1,15}(\.\d+)?", value) else None


def _parse_retry_after(headers: httpx.Headers) -> float | None:
    if (seconds := _parse_number_header(headers, "Retry-After")) is not None:
        return seconds
    try:
        retry_time = email.utils.parsedate_to_datetime(headers.get("Retry-After", ""))
        return max(0.0, (retry_time - datetime.datetime.now(datetime.UTC)).total_seconds())
    except (ValueError, TypeError):
        return None
