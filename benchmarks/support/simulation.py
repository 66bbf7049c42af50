"""Runs the stability study's map and verdicts in one process, on graphs with planted or random keywords."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from citescope.analyses.run import Run, open_run
from citescope.analyses.searches.reference import ReferenceMap, build_reference_map
from citescope.analyses.searches.replicates import Searches
from citescope.analyses.stability.evaluation import StabilityEvaluator, build_topic_rows, build_verdict_row
from citescope.analyses.stability.measurements import Measurer, SharedMap
from citescope.analyses.stability.plan import define_variants, measure_variants
from citescope.config.study import Study
from citescope.graph.ablation import Tags
from citescope.graph.adjacency import Adjacency, induce_subgraph, undirected
from citescope.graph.components import mask_largest_component
from citescope.graph.relations import DirectCitation
from citescope.network.stored import NetworkArrays
from citescope.storage.files import Location
from citescope.storage.keys import compute_digest

PLACEBO_COUNT = 32


class SerialCluster:
    """Runs every task in the calling process."""

    slots = 1

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], **_: Any) -> list[Any]:
        return [function(item) for item in items]


class MemoryNetwork:
    """The part of `network.stored.Network` that the map and the verdicts use. Each paper has one keyword."""

    skipped_ablations = ()

    def __init__(self, graph: Adjacency, keyword_of_paper: np.ndarray, study: Study) -> None:
        tags = Tags(np.arange(graph.nodes, dtype=np.int32), keyword_of_paper.astype(np.int32))
        vocabulary, mutual = study.vocabulary, np.zeros((2, 0), np.int32)
        self.arrays = NetworkArrays(
            graph, tags, mutual, np.array(vocabulary.reference), vocabulary.reference_expression
        )
        self.in_network = mask_largest_component(graph, np.ones(graph.nodes, bool))
        self.relation = DirectCitation(graph)
        self.key = compute_digest(*graph, keyword_of_paper)


class Outcome(NamedTuple):
    reference: ReferenceMap
    verdicts: pd.DataFrame
    topic_effects: pd.DataFrame


class Corpus(NamedTuple):
    graph: Adjacency
    keywords: list[str]
    keyword_of_paper: np.ndarray


@contextmanager
def open_serial_run(study: Study) -> Iterator[Run]:
    with open_run(lambda: None, study) as run:
        run.cluster = SerialCluster()
        yield run


def evaluate_network(run: Run, network: Any) -> Outcome:
    """Run the searches that the verdicts need, and none of those that only the scores need."""
    reference = build_reference_map(run, network)
    shared_map = SharedMap.write(Location(run.study.output) / "_citescope", network.in_network, reference)
    measurer = Measurer(Searches.open(run), shared_map, reference.searches)
    definitions = [item for item in define_variants(run, network, reference) if item.kind or item.spec.random_size]
    variants = measure_variants(run, network, reference, definitions)
    evaluator = StabilityEvaluator(measurer, reference, variants, run.study.stability)
    verdicts = evaluator.evaluate(run.cluster)
    names = [str(group) for group in range(len(reference.levels["topic"].labels))]
    return Outcome(
        reference,
        pd.DataFrame([build_verdict_row(verdict, names, False) for verdict in verdicts]),
        pd.DataFrame([row for verdict in verdicts for row in build_topic_rows(verdict)]),
    )


def evaluate_corpus(corpus: Corpus, output_directory: Path, settings: dict[str, Any]) -> Outcome:
    study = Study.from_dict({"keywords": corpus.keywords, "output": str(output_directory)}, settings)
    with open_serial_run(study) as run:
        return evaluate_network(run, MemoryNetwork(corpus.graph, corpus.keyword_of_paper, study))


def assign_placebos(graph: Adjacency, seed: int, sizes: np.ndarray | None = None) -> Corpus:
    """Give each placebo keyword to `sizes` random papers (by default 5 to 320), and one more keyword to the rest."""
    graph = induce_subgraph(graph, mask_largest_component(graph, np.ones(graph.nodes, bool)))
    sizes = np.geomspace(5, 320, PLACEBO_COUNT).round().astype(int) if sizes is None else sizes
    keyword_of_paper = np.repeat(np.arange(len(sizes) + 1), [*sizes, graph.nodes - sizes.sum()])
    keywords = [*(f"placebo{index}" for index in range(len(sizes))), "rest"]
    return Corpus(graph, keywords, np.random.default_rng(seed).permutation(keyword_of_paper))


def has_effect_beyond_chance(verdicts: pd.DataFrame) -> bool:
    return bool(verdicts.versus_random.isin(["more", "less"]).any() or verdicts.topics_beyond_chance.any())


def plant_corpus(seed: int) -> Corpus:
    """Return 8 topics of 5 communities of 30 papers, with the keywords "base", "glue", "island" and 8 sprinkled ones.

    "glue" is six reviews, papers 24 to 29, that alone join three cliques into the first community. "island" is the
    whole second topic, papers 150 to 299. Each sprinkled keyword has about 3% of the other papers, at random.
    """
    generator = np.random.default_rng(seed)
    community = np.arange(1200) // 30
    topic, clique = community // 5, np.arange(24) // 8
    probability = np.select([community[:, None] == community, topic[:, None] == topic], [0.25, 0.008], 0.0005)
    probability[:24, :24] = np.where(clique[:, None] == clique, 0.8, 0)
    probability[24:30, :30] = 1
    graph = undirected(1200, *np.nonzero(np.tril(generator.random((1200, 1200)) < probability, -1)))
    keyword_of_paper = generator.choice([0, *range(3, 11)], 1200, p=[0.76] + [0.03] * 8)
    keyword_of_paper[:24], keyword_of_paper[24:30], keyword_of_paper[150:300] = 0, 1, 2
    return Corpus(graph, ["base", "glue", "island", *(f"sprinkle{index}" for index in range(8))], keyword_of_paper)


def find_planted_effects(outcome: Outcome) -> dict[str, bool]:
    """Return whether the verdicts on a corpus of `plant_corpus` find the glue, in its own topic, and the island."""
    topic = np.bincount(outcome.reference.levels["topic"].labels[:24]).argmax()
    glue = outcome.topic_effects.set_index(["variant", "level", "topic"]).loc["without:glue", "community", topic]
    island = outcome.verdicts.set_index(["keyword", "level"]).loc["island", "topic"]
    return {"glue": glue.versus_random == "more", "island": island.loss == "removes"}
