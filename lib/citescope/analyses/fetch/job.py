"""`citescope fetch`: counts the study's works in OpenAlex, then downloads them into `source.path`."""

from collections.abc import Callable
from contextlib import closing
from functools import cache
from typing import NamedTuple

from citescope.common.errors import InputError
from citescope.common.formatting import format_list, quote_text
from citescope.common.progress import log, log_step
from citescope.config.study import Study
from citescope.sources.openalex_api.client import HOW_TO_GET_A_KEY, PAGE_SIZE, Client, Page
from citescope.sources.openalex_api.download import Download, Progress
from citescope.sources.openalex_api.queries import Query, list_ablation_requirements, list_requirements
from citescope.storage.files import Location
from citescope.storage.lease import Lease

# Works are merged and deleted while a download runs, so a search may fall short of its count by this share.
MAX_SHORTFALL = 0.01


class _Estimate(NamedTuple):
    works: int
    calls: int
    needs_paging: bool
    text: str


class _Plan(NamedTuple):
    queries: list[Query]
    notes: list[str]


def run_fetch(spark: object, study: Study, count_only: bool = False) -> str:
    """Download the works that `source.path` still lacks, and return a summary. `spark` is not used."""
    source = study.required_source()
    if source.format != "openalex":
        raise InputError('`citescope fetch` downloads from OpenAlex. Set format = "openalex" under [source].')
    if study.vocabulary.selects_all:
        raise InputError("The study has no keywords or query to search for. Add one, or use a whole OpenAlex snapshot.")
    download = Download(Location(source.path))
    download.check_ownership()
    with closing(Client(study.fetch)) as client:
        count_works = cache(client.count_works)
        if count_only:
            download.load()
            queries, notes = _plan_download(study, download, count_works)
            return "\n".join([_estimate_download(count_works, download, queries).text, *notes])
        list_requirements(study)  # An unsearchable term is refused before the directory is created.
        with Lease(download.leases):
            download.load()
            queries, notes = _plan_download(study, download, count_works)
            if queries:
                estimate = _estimate_download(count_works, download, queries)
                log.info(estimate.text)
                _check_estimate(estimate, client, download, study.fetch.max_works)
                download.begin()
                _download_pages(client, download, queries, estimate.calls, source.allow_partial)
            download.finish()
    return "\n".join([_format_summary(download, is_new=bool(queries)), *notes])


def _plan_download(study: Study, download: Download, count_works: Callable[[Query], Page]) -> _Plan:
    """Plan the searches of the reference and the alternatives, then those of the ablations that fit the limit."""
    queries = download.plan_queries(list_requirements(study))
    if not queries and not download.progress:
        raise InputError("The years of the query and of source.since and source.until have none in common.")
    requirements = list_ablation_requirements(study)
    sizes = {
        index: sum(count_works(query).total for query in download.plan_queries([requirement], queries))
        for index, requirement in requirements.items()
        if requirement
    }
    available = min(
        study.fetch.max_candidate_works, study.fetch.max_works - sum(count_works(query).total for query in queries)
    )
    for index in sorted(sizes, key=sizes.__getitem__):
        if sizes[index] <= max(available, 0) and (requirement := requirements.pop(index)):
            available -= sizes[index]
            queries += download.plan_queries([requirement], queries)
    skipped = [
        f"{quote_text(study.vocabulary.ablations[index].label)} "
        + (f"(up to {sizes[index]:,} works)" if index in sizes else "(OpenAlex cannot search for the remainder)")
        for index in requirements
    ]
    note = (
        (
            f"The stability study cannot leave out {format_list(skipped)}: the works that this would add are not "
            f"downloaded. fetch.max_candidate_works is {study.fetch.max_candidate_works:,}."
        )
        if skipped
        else None
    )
    return _Plan(queries, [note] if note else [])


def _estimate_download(count_works: Callable[[Query], Page], download: Download, queries: list[Query]) -> _Estimate:
    if not queries:
        return _Estimate(0, 0, False, _format_summary(download, is_new=False))
    pages = [count_works(query) for query in queries]
    received_counts = [download.progress.get(query, Progress()).received for query in queries]
    remaining_counts = [max(0, page.total - received) for page, received in zip(pages, received_counts, strict=True)]
    calls, last = sum(max(1, -(-works // PAGE_SIZE)) for works in remaining_counts), pages[-1]
    text = f"OpenAlex has {'up to ' * (len(queries) > 1)}{sum(remaining_counts):,} works to download: "
    text += f"{calls:,} call{'s' * (calls > 1)}, about ${calls * last.price:,.3f}."
    if last.calls_left is not None:
        text += f" Today's budget has ${last.calls_left * last.price:,.3f} left"
        text += "." if calls <= last.calls_left else ", so the download will stop early; run it again each day."
    return _Estimate(sum(remaining_counts), calls, any(page.total > PAGE_SIZE for page in pages), text)


def _check_estimate(estimate: _Estimate, client: Client, download: Download, max_works: int) -> None:
    if estimate.works > max_works:
        raise InputError(
            f"The keywords match {estimate.works:,} works, more than fetch.max_works ({max_works:,}). Narrow them, "
            "set source.since or source.until, raise that setting, or use a whole OpenAlex snapshot."
        )
    if not estimate.works and not download.ids:
        raise InputError("OpenAlex has no work with these keywords in its title or abstract. Check them and the dates.")
    if estimate.needs_paging and client.takes_key and not client.has_key:
        raise InputError(f"Without a key, OpenAlex gives only the first {PAGE_SIZE} works. {HOW_TO_GET_A_KEY}")


def _download_pages(
    client: Client, download: Download, queries: list[Query], expected_calls: int, allow_partial: bool
) -> None:
    calls = 0
    with log_step("Downloading", lambda: min(1.0, calls / expected_calls)):
        for query in queries:
            cursors = set()
            while cursor := download.progress.get(query, Progress()).cursor:
                if cursor in cursors:
                    raise InputError("OpenAlex sent the same page twice. Run the same command again later.")
                cursors.add(cursor)
                page = client.fetch_page(query, cursor)
                if not page.next_cursor and not allow_partial:
                    _require_complete_search(page, download.progress.get(query, Progress(announced=page.total)))
                download.add_page(query, page.works, page.total, page.next_cursor or None)
                calls += 1


def _require_complete_search(last: Page, progress: Progress) -> None:
    """Raise InputError if a search ends early. It is not recorded as finished, so the next run repeats the page."""
    if (received := progress.received + len(last.works)) < int((1 - MAX_SHORTFALL) * progress.announced):
        raise InputError(
            f"OpenAlex ended a search after {received:,} of its {progress.announced:,} works. Run the same command "
            "again later. To study what is there, set source.allow_partial = true."
        )


def _format_summary(download: Download, is_new: bool) -> str:
    lines = [
        f"{download.directory} {'' if is_new else 'already '}holds {len(download.ids):,} works, as of {download.date}."
    ]
    finished = [progress for progress in download.progress.values() if progress.cursor is None]
    if missing_count := sum(max(0, progress.announced - progress.received) for progress in finished):
        lines.append(f"OpenAlex announced {missing_count:,} more than it sent, as can happen while its index changes.")
    if not is_new:
        lines.append("To download them afresh, set source.path to a new directory.")
    return "\n".join(lines)
