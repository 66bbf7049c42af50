"""A small planted study whose titles and keywords contain markup, formulas and paths."""

import functools
import random

import pyarrow as pa
import pyarrow.parquet as pq

from citescope.analyses.stability.job import run_stability
from citescope.config.study import Study

KEYWORDS = {
    "lasso": "lasso",
    "=cmd": "cmd",
    "C++": "C++",
    "C#": "C#",
    "../up/down": "up down",
    "</script>wavelet": "wavelet",
}
GROUP = 30
SCRIPT = "lasso </script><script>window.injected = true</script><img src=x onerror=alert(1)>"
TITLES = {
    0: SCRIPT,
    1: '=cmd|"/c calc"!A0 lasso',
    2: 'lasso "quoted" back\\slash, R&D\r\nsecond line \x00\x0b Erdős 日本語 𝒳',
    3: "  @SUM(A1) lasso",
    4: None,
}


def format_paper_id(number):
    return "-7" if number == 5 else f"p{number:03}"


def make_papers():
    """Six groups, one a keyword, that cite mostly within; then papers that are isolated, unselected or alternative."""
    generator, rows = random.Random(1), []
    planted = GROUP * len(KEYWORDS)
    for number in range(planted):
        group = number // GROUP
        cited = generator.sample(range(group * GROUP, (group + 1) * GROUP), 6)
        cited += [generator.randrange(planted)] if number % 5 == 0 else []
        word = list(KEYWORDS.values())[group]
        rows.append(
            {
                "id": format_paper_id(number),
                "title": TITLES.get(number, f"Theme{group} methods with {word}, part {number}"),
                "abstract": "About the lasso." if number == 4 else None,
                "year": None if number == 6 else 2000 + number % 10,
                "authors": [f"<b>Leader{group}</b>", f"Author{number}"],
                "doi": f'10.1234/a<"{number}' if number % 2 else None,
                "references": [format_paper_id(target) for target in cited] + (["absent"] if number == 7 else []),
            }
        )
    return [
        *rows,
        {"id": "isolated", "title": "A lonely lasso", "year": 2001, "references": []},
        {"id": "unselected", "title": "Something else", "year": 2001, "references": ["p000"]},
        {"id": "extra", "title": "Kriging", "year": 2001, "references": ["p000"]},
    ]


def make_study(directory, **settings):
    if not (source := directory / "papers.parquet").exists():
        pq.write_table(pa.Table.from_pylist(make_papers()), source)
    defaults = {
        "keywords": [*KEYWORDS, "matches nothing"],
        "alternatives": {"../other": ["lasso", "cmd", "kriging"]},
        "source": {"format": "table", "path": str(source)},
        "communities": {"searches": 8},
        "stability": {"reruns": 3, "random_repeats": 3, "seeds": 2, "extra_seeds": 1, "min_papers": 40},
    }
    return Study.from_dict(defaults | settings, output=directory / "out")


@functools.cache
def run_shared_study(spark, session_directory):
    """Return the study's results, computed once for all the tests that only read them."""
    (session_directory / "awkward").mkdir()
    return run_stability(spark, make_study(session_directory / "awkward"))
