"""The search for the shortest undirected two-level map equation. `graph.communities` is its front door."""
