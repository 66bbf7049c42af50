"""Calibrates the LFR model to a finished stability study."""

from typing import Any, NamedTuple

import pyarrow.compute as pc

from citescope.common.errors import InputError
from citescope.graph.ablation import CASES
from citescope.schemas.facts import Facts
from citescope.schemas.lfr import MEASURES
from citescope.schemas.stability import COMMUNITIES, VARIANTS
from citescope.storage.files import Location
from citescope.storage.results import open_results, read_manifest


class _KeywordFacts(Facts):
    """The one fact of a stability study that the calibration reads. Every version of citescope stores it."""

    keywords: list[str]


class Calibration(NamedTuple):
    purity: float
    rho: float
    curves: list[dict[str, Any]]  # rows of `study_curves`


def calibrate_rho(output: str, community_count: int) -> Calibration:
    """Find the rho at which a model of `community_count` communities has the purity of the study in `output`."""
    if "stability" not in (read_manifest(Location(output)) or {}).get("analyses", {}):
        raise InputError(
            f"`lfr.match_study` needs a finished stability study in {output}. Run `citescope stability` first, "
            "and give `lfr` the same study file; or set it to the path of another study's output."
        )
    results = open_results(output)
    purity = pc.mean(results.table(COMMUNITIES, ["top_keyword_share"])["top_keyword_share"]).as_py()
    # A shuffled node keeps its community's keyword with probability 1 / community_count.
    rho = round(min(1.0, (1 - purity) / (1 - 1 / community_count)), 4)
    columns = ["experiment", "step", "scorable", *MEASURES]
    steps = results.table(VARIANTS, columns, [("experiment", "in", CASES)]).to_pylist()
    keyword_count = len(results.read_facts("stability", _KeywordFacts).keywords)
    curves = [row | {"share_dropped": row["step"] / keyword_count} for row in steps if row.pop("scorable")]
    return Calibration(purity, rho, curves)
