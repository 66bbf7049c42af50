"""spark-submit jobs/lfr.py, with the arguments of `citescope lfr`."""

import sys

from citescope.cli import main

main(["lfr", *sys.argv[1:]])
