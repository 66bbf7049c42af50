"""The `variants` and `control_bands` tables, and the statistics derived from them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from citescope.analyses.stability.comparison import Comparison
from citescope.analyses.stability.plan import Variant
from citescope.config.stability import StabilitySettings
from citescope.graph.community.overlap import GONE_ABOVE
from citescope.graph.measures import compute_principal_components
from citescope.schemas.stability import (
    CONTROL_BANDS,
    SCORES,
    TOPOLOGY,
    VARIANTS,
    LostPapers,
    PrincipalComponents,
    ScoreFacts,
)
from citescope.storage.stages import StageWriter

Row = dict[str, Any]


def write_scores(
    writer: StageWriter, variants: Sequence[Variant], comparisons: Sequence[Comparison], settings: StabilitySettings
) -> None:
    paper_count = variants[0].shape.nodes
    rows = [_build_row(*pair, paper_count, settings.min_papers) for pair in zip(variants, comparisons, strict=True)]
    left_out = [row for row in rows if row["experiment"] == "leave_one_out"]
    components = _add_principal_components([rows[0], *(row for row in left_out if row["nodes"])])
    writer.write(VARIANTS, rows)
    writer.write(CONTROL_BANDS, _compute_bands(variants, rows, settings.confidence))
    # A variant with the reference's own papers has the baseline's partition, and would add a trivial score of 1.
    scorable = [row for row in left_out if row["scorable"] and not row["nodes"] == row["shared"] == paper_count]
    spreads = {
        name: np.std([row[name] for row in scorable], ddof=1) if len(scorable) > 1 else None
        for name in (*SCORES, "relative_size")
    }
    whole, thinning = (sum(row[name] for row in left_out) for name in ("lost_with_communities", "lost_by_thinning"))
    lost_count = max(1, whole + thinning)
    lost_papers = LostPapers(with_communities=whole / lost_count, by_thinning=thinning / lost_count)
    writer.write_facts(ScoreFacts(pca=components, spreads=spreads, lost_papers=lost_papers))


def _build_row(variant: Variant, comparison: Comparison, paper_count: int, min_papers: int) -> Row:
    communities = comparison.overlaps["community"]
    lost_counts, is_gone = communities.size - communities.survivors, communities.lost > GONE_ABOVE
    return {
        "variant": variant.name,
        "experiment": variant.experiment,
        "step": variant.step,
        "dropped": list(variant.dropped),
        **variant.shape._asdict(),
        **comparison.scores._asdict(),
        "relative_size": variant.shape.nodes / paper_count,
        "coverage": variant.shape.shared / paper_count,
        "scorable": variant.shape.shared >= min_papers,
        "pc1": None,
        "pc2": None,
        "lost_with_communities": int(lost_counts[is_gone].sum()),
        "lost_by_thinning": int(lost_counts[~is_gone].sum()),
    }


def _add_principal_components(rows: Sequence[Row]) -> PrincipalComponents:
    """Set `pc1` and `pc2` in `rows`."""
    points, variance, loadings = compute_principal_components(
        np.array([[row[name] for name in TOPOLOGY] for row in rows], float)
    )
    for row, point in zip(rows, points.round(10), strict=True):
        row["pc1"], row["pc2"] = point
    return PrincipalComponents(
        variance=variance.tolist(), loadings=dict(zip(TOPOLOGY, loadings.T.tolist(), strict=True))
    )


def _compute_bands(variants: Sequence[Variant], rows: Sequence[Row], confidence: float) -> list[Row]:
    """Return the t prediction interval of each score at each size of the controls."""
    controls = defaultdict(list)
    for variant, row in zip(variants, rows, strict=True):
        if variant.experiment in ("rerun", "random_removal") and row["scorable"]:
            controls[variant.spec.random_size or row["nodes"]].append(row)
    bands = []
    for score in (*SCORES, "topic_nmi"):
        for size in sorted(controls):
            values = np.array([row[score] for row in controls[size]])
            if len(values) > 1:
                mean, deviation = values.mean(), values.std(ddof=1)
                margin = stdtrit(len(values) - 1, (1 + confidence) / 2) * deviation * np.sqrt(1 + 1 / len(values))
                bands.append(
                    {
                        "score": score,
                        "relative_size": np.mean([row["relative_size"] for row in controls[size]]),
                        "controls": len(values),
                        "mean": mean,
                        "sd": deviation,
                        "low": max(-1 if score in ("ami", "ari") else 0, mean - margin),
                        "high": min(1, mean + margin),
                    }
                )
    return bands
