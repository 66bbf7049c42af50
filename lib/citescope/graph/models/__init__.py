"""Models whose sufficient statistics are degrees: beta, p1, hypergraph beta and log-linear."""
