"""`citescope fetch` against a server on this machine. No test reaches the real service."""

import gzip
import ipaddress
import json
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest

from citescope.analyses.fetch.job import run_fetch
from citescope.common.errors import InputError
from citescope.config.fetch import FetchSettings
from citescope.config.study import Study
from citescope.network.scan import select_papers
from citescope.sources import IncompleteSource, open_source
from citescope.sources.openalex_api import client
from citescope.sources.openalex_api.download import Download
from citescope.storage.files import Location
from tests.sources.openalex_api.search_engine import match_search

KEY = "test-key-0123"
TITLES = ["Random matrices", "Decision trees", "Random matrix and decision tree", "Something else"]
WORKS = [
    {"id": f"https://openalex.org/W{number}", "title": TITLES[number % 4], "unselected_field": 1}
    for number in range(1, 501)
]
BOTH = ["random matrix", "decision tree"]


class Api(BaseHTTPRequestHandler):
    """Answers phrase searches over `server.works`, or with the fault that is planned for a request's number."""

    def do_GET(self):
        server, parameters = self.server, dict(parse_qsl(urlsplit(self.path).query))
        server.requests.append(
            SimpleNamespace(path=self.path, parameters=parameters, key=self.headers["Authorization"])
        )
        status, headers, body = server.faults.pop(len(server.requests), None) or self.search(parameters)
        if status is None:  # The connection drops.
            return
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def search(self, parameters):
        matching_titles = {title for title in TITLES if match_search(parameters, [title])}
        matches = [work for work in self.server.works if work["title"] in matching_titles]
        start = int(parameters.get("cursor", "*").replace("*", "0"))
        end = start + int(parameters["per_page"])
        results = [
            {name: work[name] for name in parameters["select"].split(",") if name in work}
            for work in matches[start:end]
        ]
        meta = {"count": len(matches), "next_cursor": str(end) if results else None, "cost_usd": 0.001}
        return 200, {"X-RateLimit-Remaining": 5000, "X-RateLimit-Credits-Used": 10}, {"meta": meta, "results": results}

    def log_message(self, *_):
        pass


def require_loopback(url):
    host = httpx.URL(url).host
    if not (re.fullmatch(r"[0-9.:]+", host) and ipaddress.ip_address(host).is_loopback):
        pytest.fail(f"A test tried to reach {host}, which is not a loopback address.")


@pytest.fixture(autouse=True)
def loopback_guard(monkeypatch):
    """Fail the test before any request to another host is sent. `pytest.fail` is not caught by the client's retries."""
    send = httpx.Client.send

    def send_guarded(http_client, request, **options):
        require_loopback(request.url)
        return send(http_client, request, **options)

    monkeypatch.setattr(httpx.Client, "send", send_guarded)


def test_the_guard_rejects_other_hosts_before_the_transport():
    requests = []
    transport = httpx.MockTransport(lambda request: requests.append(request) or httpx.Response(200))
    with httpx.Client(transport=transport, trust_env=False) as http_client:  # It opens no socket.
        with pytest.raises(pytest.fail.Exception, match="not a loopback"):
            http_client.get("http://other.invalid/")
        http_client.get("http://127.0.0.1/")
    assert [request.url.host for request in requests] == ["127.0.0.1"]


@pytest.fixture
def api(tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Api)
    server.works, server.requests, server.faults, server.waits = WORKS, [], {}, []
    server.directory = tmp_path / "download"
    monkeypatch.setenv(client.KEY_VARIABLE, KEY)
    monkeypatch.setattr(client, "time", SimpleNamespace(sleep=server.waits.append, monotonic=lambda: 0.0))

    def build_study(keywords=BOTH, source=(), query=None, **fetch):
        source = {"format": "openalex", "path": str(server.directory), **dict(source)}
        fetch = {"address": f"http://127.0.0.1:{server.server_port}", **fetch}
        return Study.from_dict(
            {"keywords": [] if query else keywords, "query": query, "source": source, "fetch": fetch}
        )

    server.build_study = build_study
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def read_stored_ids(api):
    files = [
        file.location for file in open_source(api.build_study().source).files if file.location.name.endswith(".gz")
    ]
    works = [json.loads(line) for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]
    return sorted(int(work["id"].rpartition("W")[2]) for work in works)


MATCHING = [number for number in range(1, 501) if number % 4 != 3]


def test_counting_downloads_nothing(api):
    summary = run_fetch(None, api.build_study(), count_only=True)
    assert summary == "OpenAlex has 375 works to download: 4 calls, about $0.004. Today's budget has $0.500 left."
    assert (len(api.requests), api.directory.exists()) == (1, False)


def test_a_download_is_complete_throttled_and_not_repeated(api):
    assert "holds 375 works" in run_fetch(None, api.build_study())
    assert read_stored_ids(api) == MATCHING
    assert api.waits[1:] == [0.5] * (len(api.requests) - 1)
    calls = len(api.requests)
    assert "already holds 375 works" in run_fetch(None, api.build_study())
    assert len(api.requests) == calls


def test_the_key_is_only_in_the_header(api):
    api.faults[1] = 401, {}, {"message": f"Unknown key {KEY}"}
    with pytest.raises(InputError, match=r"Unknown key \[key\].*OPENALEX_API_KEY"):
        run_fetch(None, api.build_study())
    run_fetch(None, api.build_study())
    assert {(request.key, KEY in request.path) for request in api.requests} == {(f"Bearer {KEY}", False)}
    assert not any(KEY.encode() in file.read_bytes() for file in api.directory.rglob("*") if file.is_file())
    assert not client.Client(FetchSettings(address="https://mirror.invalid")).has_key  # Makes no request.


def test_rate_limits_and_transient_errors_are_retried(api):
    api.faults = {
        2: (429, {"Retry-After": 7}, {"reason": "requests_per_second"}),
        3: (429, {"Retry-After": 290, "X-RateLimit-Remaining": 9000}, {"message": "New accounts are paced"}),
        5: (503, {}, b"<html>"),
        6: (None, {}, b""),
        7: (200, {}, b'{"meta": {"cou'),
    }
    run_fetch(None, api.build_study())
    assert read_stored_ids(api) == MATCHING
    assert [wait for wait in api.waits if wait >= 1] == [7, 290, 1, 2, 4]


@pytest.mark.parametrize("request_number", [2, 3, 6])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ((429, {"Retry-After": 30}, {"reason": "daily_budget"}), "budget is spent"),
        ((429, {"Retry-After": 40000}, {}), "667 minutes"),
        ((400, {}, {"message": "Invalid cursor"}), "Invalid cursor"),
        ((302, {"Location": "/elsewhere"}, {}), "HTTP 302"),
        ((500, {}, {}), "HTTP 500"),
    ],
)
def test_a_stopped_download_is_refused_and_then_resumes(api, request_number, fault, message):
    api.faults[request_number] = fault
    with pytest.raises(InputError, match=message):
        run_fetch(None, api.build_study(retries=0))
    with pytest.raises(IncompleteSource, match="fetch"):
        read_stored_ids(api)
    run_fetch(None, api.build_study())
    assert read_stored_ids(api) == MATCHING
    cursors = [request.parameters["cursor"] for request in api.requests if "cursor" in request.parameters]
    assert len(cursors) == len(set(cursors)) + 1


def test_a_search_that_ends_early_is_finished_later_or_kept_on_purpose(api):
    early_end = 200, {}, {"meta": {"count": 0, "next_cursor": None}, "results": []}
    api.faults[4] = early_end
    with pytest.raises(InputError, match="after 200 of its 375 works"):
        run_fetch(None, api.build_study())
    run_fetch(None, api.build_study())
    assert read_stored_ids(api) == MATCHING
    shutil.rmtree(api.directory)
    api.faults[len(api.requests) + 4] = early_end
    assert "175 more than it sent" in run_fetch(None, api.build_study(source={"allow_partial": True}))


@pytest.mark.parametrize("damaged", ["part_0000001.gz", "_receipts/0000002.json", "manifest.json"])
def test_a_half_written_file_is_fetched_again(api, damaged):
    run_fetch(None, api.build_study())
    file = api.directory / "works" / damaged
    file.write_bytes(file.read_bytes()[:30])
    run_fetch(None, api.build_study())
    assert read_stored_ids(api) == MATCHING


def test_new_keywords_or_years_are_refused_until_they_are_fetched(api):
    download = Download(Location(str(api.directory)))
    run_fetch(None, api.build_study(BOTH[:1], {"since": 2000}))
    download.require_keywords(api.build_study(BOTH[:1], {"since": 2010}))
    for study, missing in (
        (api.build_study(BOTH, {"since": 2000}), "decision tree"),
        (api.build_study(BOTH[:1]), "random matrix"),
    ):
        with pytest.raises(InputError, match=f'cover "{missing}" as'):
            download.require_keywords(study)
    run_fetch(None, api.build_study(BOTH, {"since": 2000}))
    assert "matrix" not in api.requests[-1].path
    assert read_stored_ids(api) == MATCHING


def test_the_clauses_of_a_query_are_fetched_within_the_candidate_limit(api):
    download, query = Download(Location(str(api.directory))), "TS=(matrix AND tree) NOT TS=oak"
    study = api.build_study(query=query, max_candidate_works=300)
    summary = run_fetch(None, study)
    assert read_stored_ids(api) == [number for number in range(1, 501) if number % 4 in (1, 2)]
    assert "cannot leave out “tree” (up to 250 works)" in summary
    assert [study.vocabulary.ablations[index].label for index in download.list_uncovered_ablations(study)] == ["tree"]
    assert "cannot leave out" not in run_fetch(None, api.build_study(query=query))
    assert (read_stored_ids(api), download.list_uncovered_ablations(study)) == (MATCHING, [])


def test_a_new_synonym_is_refused_however_the_download_is_reached(api):
    run_fetch(None, api.build_study(BOTH[:1]))
    widened = Study.from_dict(api.build_study(BOTH[:1]).model_dump() | {"synonyms": {BOTH[0]: ["RMT"]}})
    shutil.rmtree(api.directory / "works/_receipts")
    for directory in (api.directory, api.directory / "works"):
        Download(Location(str(directory))).require_keywords(api.build_study(BOTH[:1]))
        with pytest.raises(InputError, match=f'cover "{BOTH[0]}" as'):
            Download(Location(str(directory))).require_keywords(widened)


def test_a_download_without_its_manifest_is_refused(api):
    run_fetch(None, api.build_study())
    (api.directory / "works/manifest.json").unlink()
    with pytest.raises(IncompleteSource, match="fetch"):
        read_stored_ids(api)


def test_refusals_come_before_the_download(api, monkeypatch):
    with pytest.raises(InputError, match="max_works"):
        run_fetch(None, api.build_study(max_works=300))
    with pytest.raises(InputError, match="no work with these keywords"):
        run_fetch(None, api.build_study(["absent"]))
    monkeypatch.delenv(client.KEY_VARIABLE)
    with pytest.raises(InputError, match="Without a key"):
        run_fetch(None, api.build_study())
    assert not any("cursor" in request.parameters for request in api.requests)


def test_other_files_are_never_touched(api):
    (api.directory / "works").mkdir(parents=True)
    (api.directory / "works" / "manifest.json").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        run_fetch(None, api.build_study())
    assert ((api.directory / "works" / "manifest.json").read_text(), api.requests) == ("mine", [])


def test_recorded_works_are_selected_by_our_own_rule(api, shared_data, cluster, tmp_path):
    pages = sorted((shared_data / "formats/openalex/api-2026").glob("*.gz"))
    recorded = [json.loads(gzip.decompress(page.read_bytes())) for page in pages]
    count = sum(len(page["results"]) for page in recorded)
    # Replayed in turn as one search: first its count, then each page with a cursor to the next.
    for number, page in enumerate([recorded[0], *recorded], 1):
        cursor = f"page{number}" if number <= len(recorded) else None
        api.faults[number] = 200, {}, page | {"meta": page["meta"] | {"next_cursor": cursor, "count": count}}
    study = api.build_study(["biodiversity"])
    run_fetch(None, study)
    works = {work["id"].rpartition("/")[2]: work for page in recorded for work in page["results"]}
    texts = {id: f"{work['title']} {' '.join(work['abstract_inverted_index'] or ())}" for id, work in works.items()}
    expected = {id for id, text in texts.items() if re.search(r"(?i)(?<![a-z])biodiversit(y|ies)(?![a-z0-9])", text)}
    expected -= {id for id, work in works.items() if work["type"] == "paratext" or work["is_xpac"]}
    matches = select_papers(cluster, open_source(study.source), study.vocabulary, Location(str(tmp_path / "scratch")))
    assert matches.counts["records_read"] == len(works)
    assert ["near misses" in item for item in matches.cautions] == [True]
    assert set(matches.papers["paper_id"].to_pylist()) == expected


def test_the_command_line_fetches_and_then_refuses_a_new_keyword(api, tmp_path):
    source = (
        f'[source]\nformat = "openalex"\npath = "download"\n[fetch]\naddress = "{api.build_study().fetch.address}"\n'
    )
    (study := tmp_path / "study.toml").write_text(f'keywords = ["random matrix"]\noutput = "out"\n{source}')

    def run_command(*arguments):
        require_loopback(Study.load(study).fetch.address)  # The guard fixture does not reach a subprocess.
        return subprocess.run([sys.executable, "-m", "citescope", *arguments], capture_output=True, text=True)

    fetched = run_command("fetch", study)
    assert (fetched.returncode, "250 works to download" in fetched.stderr) == (0, True)
    assert KEY not in fetched.stdout + fetched.stderr
    refused = run_command("network", study, "--set", 'keywords=["decision tree"]')
    assert (refused.returncode, 'does not cover "decision tree"' in refused.stderr) == (2, True)
