"""spark-submit jobs/suggest.py, with the arguments of `citescope suggest`."""

import sys

from citescope.cli import main

main(["suggest", *sys.argv[1:]])
