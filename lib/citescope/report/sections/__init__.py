"""One module an analysis, named after it, with `build(results) -> Section`."""
