"""Lists the networks that the study compares, and measures the size and topology of each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from citescope.analyses.run import Run
from citescope.analyses.searches.reference import ReferenceMap
from citescope.analyses.searches.replicates import GraphHandle, Search
from citescope.analyses.searches.subgraphs import SubgraphSpec
from citescope.graph.ablation import CASES, Case, find_greedy_steps
from citescope.graph.adjacency import induce_subgraph
from citescope.graph.measures import compute_mean_clustering, compute_mean_neighbor_degree, count_triangles
from citescope.graph.relations import DirectCitation
from citescope.keywords.expressions import Expression, freeze_expression
from citescope.keywords.vocabulary import Vocabulary
from citescope.network.stored import Network
from citescope.schemas.facts import Facts
from citescope.storage.keys import derive_seed
from citescope.storage.stages import StageWriter

# The grid is dense near 1, where the leave-one-out variants lie.
RANDOM_SIZES = (0.98, 0.93, 0.85, 0.7, 0.5, 0.3, 0.1)
# Finding triangles is most of the work of measuring, and the networks of a batch share it.
MEASUREMENT_BATCH_SIZE = 8


class Shape(NamedTuple):
    """A network's size and topology. The fields are columns of `variants`."""

    nodes: int
    shared: int
    edges: int = 0
    mean_degree: float | None = None
    mean_in_degree: float | None = None
    mean_out_degree: float | None = None
    clustering: float | None = None
    mean_neighbor_degree: float | None = None


class Definition(NamedTuple):
    """A variant before it is measured."""

    name: str
    experiment: str
    spec: SubgraphSpec
    dropped: Sequence[str] = ()
    kind: str | None = None  # set if the variant gets a verdict
    keyword: str | None = None  # the label of what an ablation leaves out
    widens_selection: bool = False  # whether it can select papers that the reference does not


class Variant(NamedTuple):
    """The fields of a `Definition`, and what measuring adds."""

    name: str
    experiment: str
    spec: SubgraphSpec
    dropped: Sequence[str]
    kind: str | None
    keyword: str | None
    widens_selection: bool
    step: int
    search: Search
    shape: Shape


class _OrderFacts(Facts):
    steps: dict[str, list[tuple[int, int | list | tuple]]]


class _ShapeFacts(Facts):
    shapes: list[tuple[str, int, Shape]]  # the digest and edge count of the searched graph, and the shape


def define_variants(run: Run, network: Network, reference: ReferenceMap) -> list[Definition]:
    """Return the reference first, then the baseline, the keyword variants and the controls."""
    whole = SubgraphSpec(network)
    return [
        Definition("reference", "reference", whole),
        Definition("baseline", "baseline", whole),
        *_define_ablations(run.study.vocabulary, network),
        *_define_greedy_orders(run, network),
        *_define_alternatives(run.study.vocabulary, network),
        *(Definition(f"rerun:{number + 1}", "rerun", whole) for number in range(reference.counts.reruns)),
        *_define_random_removals(network, reference),
    ]


def measure_variants(
    run: Run, network: Network, reference: ReferenceMap, definitions: Sequence[Definition]
) -> list[Variant]:
    """Add to each definition its shape and its first search."""
    specs = list(dict.fromkeys(definition.spec for definition in definitions))
    inputs = [network.key, [(spec.expression, spec.random_size, spec.random_seed) for spec in specs]]
    stage = run.stage("shapes", inputs, partial(_write_shapes, run, network, specs))
    measured = dict(zip(specs, stage.read_facts(_ShapeFacts).shapes, strict=True))
    variants = []
    steps: Counter[str] = Counter()
    for definition in definitions:
        steps[definition.experiment] = step = steps[definition.experiment] + 1
        digest, edge_count, shape = measured[definition.spec]
        search = reference.searches[0]._replace(
            graph=GraphHandle(definition.spec, digest, edge_count),
            # A rerun is compared with the map as a variant is, so it must not be one of the consensus's searches.
            replicate=len(reference.searches) + step - 1 if definition.experiment == "rerun" else 0,
        )
        variants.append(Variant(*definition, step, search, shape))
    return variants


def _define_random_removals(network: Network, reference: ReferenceMap) -> Iterator[Definition]:
    paper_count, seed = len(reference.levels["topic"].labels), reference.searches[0].settings.seed
    for size in RANDOM_SIZES:
        for repeat in range(1, reference.counts.random_repeats + 1):
            random_size = max(1, min(paper_count - 1, round(size * paper_count)))
            spec = SubgraphSpec(network, None, random_size, derive_seed(seed, size, repeat))
            yield Definition(f"random_removal:{size}:{repeat}", "random_removal", spec)


def _define_ablations(vocabulary: Vocabulary, network: Network) -> Iterator[Definition]:
    for index, ablation in enumerate(vocabulary.ablations):
        if index not in network.skipped_ablations:
            spec, label = SubgraphSpec(network, ablation.expression), ablation.label
            yield Definition(ablation.name, "leave_one_out", spec, [label], ablation.kind, label, ablation.adds_papers)


def _define_greedy_orders(run: Run, network: Network) -> Iterator[Definition]:
    orders = run.stage("orders", network.key, partial(_write_orders, run, network)).read_facts(_OrderFacts).steps
    for case in CASES:
        dropped: list[str] = []
        for tag, expression in orders[case]:
            dropped = [*dropped, run.study.vocabulary.names[tag]]
            spec = SubgraphSpec(network, freeze_expression(expression))
            yield Definition(f"{case}:{len(dropped)}", case, spec, dropped)


def _define_alternatives(vocabulary: Vocabulary, network: Network) -> Iterator[Definition]:
    for name, expression in vocabulary.alternative_expressions.items():
        tags, spec = vocabulary.alternatives[name], SubgraphSpec(network, expression)
        dropped = [vocabulary.names[tag] for tag in vocabulary.reference if tag not in tags]
        widens = (
            not set(tags) <= set(vocabulary.reference) or (spec.mask_selected() > network.arrays.in_reference).any()
        )
        yield Definition(f"alternative:{name}", "alternative", spec, dropped, "alternative", None, bool(widens))


def _estimate_traversal_seconds(network: Network) -> float:
    """Estimate the cost of one greedy order, or of one batch of measurements."""
    return 0.01 + 2e-7 * len(network.arrays.graph.indices)


def _write_orders(run: Run, network: Network, writer: StageWriter) -> None:
    orders = run.cluster.map(
        partial(_find_order, network),
        CASES,
        label="Ordering the keywords, best and worst case",
        costs=[_estimate_traversal_seconds(network)] * len(CASES),
    )
    writer.write_facts(_OrderFacts(steps=dict(zip(CASES, orders, strict=True))))


def _find_order(network: Network, case: Case) -> list[tuple[int, Expression]]:
    return find_greedy_steps(network.arrays.graph, network.arrays.tags, network.arrays.reference_expression, case)


def _write_shapes(run: Run, network: Network, specs: list[SubgraphSpec], writer: StageWriter) -> None:
    batches = [specs[start : start + MEASUREMENT_BATCH_SIZE] for start in range(0, len(specs), MEASUREMENT_BATCH_SIZE)]
    costs = [_estimate_traversal_seconds(network)] * len(batches)
    measured = run.cluster.map(_measure_shapes, batches, label=f"Measuring {len(specs)} networks", costs=costs)
    writer.write_facts(_ShapeFacts(shapes=[shape for batch in measured for shape in batch]))


def _measure_shapes(specs: list[SubgraphSpec]) -> list[tuple[str, int, Shape]]:
    """The topology is that of the citations, whichever relation is searched."""
    arrays, in_network = specs[0].network.arrays, specs[0].network.in_network
    relation = specs[0].network.relation
    masks = [spec.mask_papers() for spec in specs]
    shapes = []
    for spec, mask, triangles in zip(specs, masks, count_triangles(arrays.graph, masks), strict=True):
        searched = relation.build_graph(mask)
        graph = searched.adjacency if isinstance(relation, DirectCitation) else induce_subgraph(arrays.graph, mask)
        shape = Shape(graph.nodes, int(in_network[mask].sum()), arrays.citations_within(mask, graph))
        if graph.nodes:
            shape = shape._replace(
                mean_degree=2 * shape.edges / graph.nodes,
                mean_in_degree=shape.edges / graph.nodes,
                mean_out_degree=shape.edges / graph.nodes,
                clustering=compute_mean_clustering(graph, triangles),
                mean_neighbor_degree=compute_mean_neighbor_degree(graph),
            )
        shapes.append((GraphHandle.describe(spec, searched).digest, searched.edge_count, shape))
    return shapes
