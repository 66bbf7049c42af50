"""The scan of a snapshot for a 60-term query with proximity, against the scan for the 35 keywords."""

import tempfile
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Row, time_call
from benchmarks.support.corpora import get_scan_snapshot
from citescope.config.study import Study
from citescope.keywords.vocabulary import Vocabulary
from citescope.network.scan import select_papers
from citescope.sources import open_source
from citescope.spark.cluster import Cluster
from citescope.spark.session import start_spark
from citescope.storage.files import Location

GIGABYTES, QUICK_GIGABYTES = 2, 0.02
LAYOUT_NAMES = {"mag": "MAG", "openalex": "OpenAlex JSON Lines"}
# The subject of the 35 keywords, as a Web of Science search. A proximity expression counts as one term.
QUERY = """
TS=(
    (neural NEAR/3 network*) OR (linear NEAR/2 regress*) OR (principal NEAR/1 component* NEAR/2 analys?s)
    OR ("support vector" NEAR/2 (machine* OR classif* OR regress*)) OR (Kalman NEAR/3 filter*)
    OR (Markov NEAR/2 (model* OR field*)) OR (decision NEAR/1 (tree$ OR list$))
    OR (Bayes* NEAR/2 (network* OR classif*))
    OR ((hierarchical OR correlation OR "k-means") NEAR/2 cluster*) OR (particle NEAR/1 filter*)
    OR (pattern NEAR/5 (recogni* OR classif*)) OR (discriminant NEAR/3 analys?s) OR (kernel NEAR/2 (estimat* OR PCA))
    OR (mixture NEAR/2 (expert* OR categorical)) OR (feature NEAR/3 (extract* OR select*))
    OR boosting OR adaboost* OR perceptron* OR kriging OR autoencoder* OR backpropagat* OR SVM OR HMM OR "k-NN"
    OR "maximum entropy" OR "independent component*" OR "nearest neighbo$r*" OR "conditional random field*"
    OR "dynamic time warp*" OR "na?ve Bayes*" OR "Gaussian process*" OR "ensemble averag*" OR "bootstrap aggregat*"
    OR "gene expression programming" OR "random forest*" OR "deep learning" OR "logistic regression"
    OR "self-organi?ing map*" OR "vector quanti?ation" OR "expectation maximi?ation" OR "Boltzmann machine*"
    OR "radial basis function*" OR "spectral clustering" OR "manifold learning" OR "dimension* reduction"
    OR "template matching" OR "sparse coding" OR "transfer learning" OR "semi-supervised" OR "fuzzy c-means"
    OR "matrix factori?ation" OR "latent Dirichlet" OR "graphical model*" OR "metric learning" OR "novelty detection"
)
NOT TI=(erratum OR corrigendum OR retracted OR "book review")
AND PY=(1970-2020)
"""


def run(quick: bool) -> Iterator[Row]:
    cluster, query = Cluster(start_spark()), Vocabulary.build(query=QUERY)
    assert len(query.names) == 60
    gigabytes = QUICK_GIGABYTES if quick else GIGABYTES
    for layout, layout_name in LAYOUT_NAMES.items():
        study = Study.load(get_scan_snapshot(layout, gigabytes))
        (keyword_seconds, keyword_papers), (query_seconds, query_papers) = (
            time_call(partial(_count_papers, cluster, study, vocabulary), repeats=1 if quick else 3)
            for vocabulary in (study.vocabulary, query)
        )
        yield Row(
            f"Scan {gigabytes:g} GB of {layout_name}, 60-term query with 15 proximity terms",
            query_seconds,
            "ours with 35 keywords",
            keyword_seconds,
            note=f"{query_papers:,} papers and candidates against {keyword_papers:,} papers",
        )


def _count_papers(cluster: Cluster, study: Study, vocabulary: Vocabulary) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        return len(select_papers(cluster, open_source(study.required_source()), vocabulary, Location(scratch)).papers)
