"""spark-submit jobs/authors.py, with the arguments of `citescope authors`."""

import sys

from citescope.cli import main

main(["authors", *sys.argv[1:]])
