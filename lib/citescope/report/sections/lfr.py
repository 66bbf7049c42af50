"""The toy model's section: mean curves and bands for each keyword assignment."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from citescope.common.formatting import format_count
from citescope.config.lfr import describe_rho
from citescope.report.blocks import Block, Column, Figure, Paragraph, Section, Table, make_verdict_badge
from citescope.report.charts import ORDER_COLOURS, ORDERS, WIDTH, Spec, encode_category, encode_quantity
from citescope.schemas.lfr import CURVES, LFR_GRAPHS, MEAN_CURVES, STUDY_CURVES, LfrFacts

if TYPE_CHECKING:
    from citescope.storage.results import Results

ALSO_SHOWS = ()
_MEASURE_LABELS = {"relative_size": "Share of nodes left", "nmi": "NMI", "ami": "AMI", "ari": "ARI"}
_LEGEND = {"symbolOpacity": 1, "symbolType": "stroke", "symbolSize": 400}
_SIZES_PER_FIGURE = 4
_STEPS_PER_CURVE = 50


def build(results: Results) -> Section:
    facts = results.read_facts("lfr", LfrFacts)
    keyword_count = facts.parameters[0].communities
    means = results.table(MEAN_CURVES).to_pylist()
    blocks: list[Block] = [
        Paragraph(
            f"Each graph has {keyword_count} planted communities and each node one of {keyword_count} keywords: "
            "its community's, except that a share rho of the nodes have theirs shuffled. Keywords are dropped one by "
            "one. Each remaining graph is searched anew, and its communities are compared with the whole graph's."
        ),
        *make_verdict_badge(results.summary("lfr")),
    ]
    sizes = [parameters.size for parameters in facts.parameters]
    for rho in sorted({row["rho"] for row in means}):
        study_rows = results.table(STUDY_CURVES).to_pylist() if rho == facts.study_rho else []
        for start in range(0, len(sizes), _SIZES_PER_FIGURE):
            figure_sizes = sizes[start : start + _SIZES_PER_FIGURE]
            rows = [row for row in means if row["rho"] == rho and row["size"] in figure_sizes]
            name = f"rho-{rho:g}" + (f"-from-{figure_sizes[0]}" if start else "")
            caption = (
                f"Means of {format_count(facts.replicates, 'graph')}, with a band from "
                "the 10th to the 90th percentile. "
                "The best case drops the keyword that leaves the largest network, and the worst case the smallest."
            )
            if study_rows:
                caption += " Points are the study's own values, placed by the share of its keywords dropped."
            blocks.append(
                Figure(
                    name,
                    f"Keywords {describe_rho(rho)}",
                    caption,
                    _build_curves_chart(rows, study_rows, figure_sizes, keyword_count),
                )
            )
    return Section(
        "Toy model", [*blocks, _build_scores_table(means, results, keyword_count), _build_graphs_table(results, facts)]
    )


def _build_curves_chart(
    means: list[dict[str, Any]], study_rows: list[dict[str, Any]], sizes: list[int], keyword_count: int
) -> Spec:
    def make_point(size: int, case: str, measure: str, step: float, **values: Any) -> dict[str, Any]:
        return {
            "size": f"{size:,} nodes",
            "order": ORDERS[case],
            "measure": _MEASURE_LABELS[measure],
            "step": step,
            **values,
        }

    stride = -(-keyword_count // _STEPS_PER_CURVE)
    panels = [(size, measure) for size in sizes for measure in _MEASURE_LABELS]
    rows = [make_point(size, case, measure, 0, mean=1, low=1, high=1) for size, measure in panels for case in ORDERS]
    rows += [
        make_point(
            row["size"],
            row["experiment"],
            row["measure"],
            row["step"],
            mean=row["mean"],
            low=row["low"],
            high=row["high"],
        )
        for row in means
        if row["measure"] in _MEASURE_LABELS and row["step"] % stride == 0
    ]
    rows += [
        make_point(size, row["experiment"], measure, row["share_dropped"] * keyword_count, study=row[measure])
        for size, measure in panels
        for row in study_rows
    ]
    y_min = min(0, *(row.get("low") or 0 for row in rows), *(row.get("study") or 0 for row in rows))
    scale = {"domain": [y_min, 1], "nice": False}

    def make_layer(mark: Spec, field: str, **encoding: Any) -> Spec:
        y = encode_quantity(field, scale=scale, axis={"values": [0, 0.25, 0.5, 0.75, 1], "format": ".2f"})
        return {
            "mark": mark,
            "transform": [{"filter": {"field": field, "valid": True}}],
            "encoding": {"y": y, **encoding},
        }

    order = {"domain": list(ORDERS.values())}
    color = encode_category("order", scale=order | {"range": ORDER_COLOURS}, legend=_LEGEND)
    panel = {
        "width": WIDTH // len(sizes) - 20,
        "height": 105,
        "encoding": {
            "x": encode_quantity("step", "Keywords dropped", scale={"domain": [0, keyword_count], "nice": False}),
            "color": color,
        },
        "layer": [
            make_layer({"type": "area", "opacity": 0.2}, "low", y2={"field": "high"}),
            make_layer({"type": "line"}, "mean", strokeDash=encode_category("order", scale=order, legend=_LEGEND)),
            make_layer({"type": "point", "size": 22}, "study"),
        ],
    }
    facet = {
        "column": encode_category("size", sort=[f"{size:,} nodes" for size in sizes]),
        "row": encode_category("measure", sort=list(_MEASURE_LABELS.values())),
    }
    return {"data": {"values": rows}, "facet": facet, "spec": panel}


def _build_scores_table(means: list[dict[str, Any]], results: Results, keyword_count: int) -> Table:
    steps = sorted({max(1, keyword_count * quarter // 4) for quarter in (1, 2, 3)})
    purity = results.table(CURVES, ["size", "rho", "purity"]).to_pandas().groupby(["size", "rho"]).purity.mean()
    rows: dict[tuple[Any, ...], dict[str, Any]] = {}
    for row in means:
        if row["measure"] == "nmi" and row["step"] in steps:
            base_row = row | {"order": ORDERS[row["experiment"]], "purity": purity[row["size"], row["rho"]]}
            rows.setdefault((row["rho"], row["size"], row["experiment"]), base_row)[str(row["step"])] = row["mean"]
    columns = [
        Column("rho", "rho", "g"),
        Column("purity", "Purity", ".3f", "The top keyword's share, as a mean over the planted communities."),
        Column("size", "Nodes", ","),
        Column("order", "Order"),
        *(Column(str(step), f"After {step}", ".3f") for step in steps),
    ]
    return Table("Mean NMI by keywords dropped", columns, [rows[key] for key in sorted(rows)], ordered=True)


def _build_graphs_table(results: Results, facts: LfrFacts) -> Table:
    means = results.table(LFR_GRAPHS).to_pandas().groupby("size").mean()
    rows = [
        asdict(parameters)
        | dict(means.loc[parameters.size])
        | {"bounds": f"{parameters.min_community:,} to {parameters.max_community:,}"}
        for parameters in facts.parameters
    ]
    columns = [
        Column("size", "Nodes", ","),
        Column("bounds", "Community sizes"),
        Column("max_degree", "Maximum degree", ","),
        Column("mean_degree", "Mean degree", ".2f"),
        Column("mixing", "Mixing", ".3f"),
        Column("found_communities", "Communities found", ".1f"),
        Column("planted_nmi", "NMI with the planted", ".3f"),
    ]
    return Table("The graphs as generated", columns, rows, "The last four columns are means over the replicates.")
