"""Side-by-side measurements of citescope and its peers. Run `python -m benchmarks --help`."""
