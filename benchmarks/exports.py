"""`network` on 600 MB of Web of Science exports, against an Arrow parse plus a bare Spark start."""

import json
import re
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pacsv

from benchmarks.harness import REAL_DATA, WORKSPACE, Row, time_call, time_process
from benchmarks.small_study import BARE_SPARK

COPY_COUNT = 12  # of 51 MB each
OTHER_KEYWORDS = ["motor imagery", "deep learning", "neurofeedback", "stroke"]
# Each copy has its own accession numbers, DOIs and pages, so its references resolve within that copy.
_IDENTIFIER_PREFIX = re.compile(rb"\nUT WOS:|10\.\d{4,5}/|\nBP |\nAR |, P(?=\d)|, ARTN ")


def run(quick: bool) -> Iterator[Row]:
    directory = write_exports(1 if quick else COPY_COUNT)
    files = sorted(directory.iterdir())
    size = f"{sum(file.stat().st_size for file in files) / 1e6:,.0f} MB"
    parse_seconds, expected_count = time_call(lambda: count_doi_matches(files))
    baseline = parse_seconds + time_process([sys.executable, "-c", BARE_SPARK])[0]
    peer = f"Arrow parse and DOI match on one core ({parse_seconds:.1f} s), plus a bare Spark start"
    study = (REAL_DATA / "bci-wos/study.toml").read_text().replace('"exports"', json.dumps(str(directory)))
    other_study = (
        f'keywords = {json.dumps(OTHER_KEYWORDS)}\n[source]\nformat = "wos"\npath = {json.dumps(str(directory))}'
    )
    with tempfile.TemporaryDirectory() as workspace:
        path, output = Path(workspace, "study.toml"), Path(workspace, "output")
        for label, text in (("first run", study), ("another keyword list", other_study)):
            path.write_text(text)
            seconds, memory, _ = time_process([sys.executable, "-m", "citescope", "network", path, "--output", output])
            counts = json.loads((output / "manifest.json").read_text())["counts"]
            # The peer also counts the references of the repeated file, and reads only a reference's first DOI.
            assert abs(counts["references_resolved_by_doi"] / expected_count - 1) < 0.1
            note = f"{seconds / baseline:.2f}x; {counts['selected_papers']:,} papers selected; peak {memory:,.0f} MB"
            yield Row(f"network, {size} of exports, {label}", seconds, peer, baseline, note=note)


def write_exports(copy_count: int) -> Path:
    directory = WORKSPACE / f"exports-{copy_count}"
    if not directory.exists():
        (partial := directory.with_suffix(".partial")).mkdir(parents=True, exist_ok=True)
        with tarfile.open(REAL_DATA / "bci-wos/exports.tar.xz") as archive:
            for index, member in enumerate(member for member in archive if member.isfile()):
                stream = archive.extractfile(member)
                assert stream is not None
                template = _IDENTIFIER_PREFIX.sub(lambda match: match[0] + b"\0", stream.read())
                for copy in range(10, 10 + copy_count):
                    (partial / f"{copy}-{index:02}.txt").write_bytes(template.replace(b"\0", b"%d" % copy))
        partial.rename(directory)
    return directory


def count_doi_matches(files: list[Path]) -> int:
    """Parse the id, title, abstract, year and references of each record, and match the references by DOI."""
    fields: dict[str, list[pa.Array]] = {tag: [] for tag in ("UT", "TI", "AB", "PY", "DI", "CR")}
    for file in files:
        lines = pacsv.read_csv(
            file,
            pacsv.ReadOptions(column_names=["line"], use_threads=False),
            pacsv.ParseOptions(delimiter="\x1f", quote_char=False),
        )["line"].combine_chunks()
        tags = pc.utf8_slice_codeunits(lines, 0, 2)
        has_tag = pc.not_equal(tags, "  ").to_numpy(zero_copy_only=False)
        tags = tags.take(np.maximum.accumulate(np.arange(len(lines)) * has_tag))
        for tag, values in fields.items():
            values.append(pc.utf8_slice_codeunits(lines.filter(pc.equal(tags, tag)), 3))
    cited = pc.extract_regex(pa.chunked_array(fields["CR"]), r"(?P<doi>10\.\d{4,9}/[^ ,\]]+)")
    dois = pc.ascii_lower(pa.concat_arrays(fields["DI"]))
    return pc.sum(pc.is_in(pc.ascii_lower(pc.struct_field(cited, "doi")), dois)).as_py()
