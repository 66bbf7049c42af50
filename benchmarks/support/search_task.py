"""One search in a process of its own, so that its peak memory and start-up can be measured."""

import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import time_call
from citescope.graph.adjacency import Adjacency
from citescope.graph.community.search import search_graph

if __name__ == "__main__":
    graph_file, optimizer, trials, seed, result_file = sys.argv[1:]
    graph = Adjacency(**np.load(graph_file))
    seconds, partition = time_call(lambda: search_graph(graph, optimizer, int(trials), int(seed)))
    Path(result_file).write_text(json.dumps([seconds, partition.codelength]))
