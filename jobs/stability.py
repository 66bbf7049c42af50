"""spark-submit jobs/stability.py, with the arguments of `citescope stability`."""

import sys

from citescope.cli import main

main(["stability", *sys.argv[1:]])
