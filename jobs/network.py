"""spark-submit jobs/network.py, with the arguments of `citescope network`."""

import sys

from citescope.cli import main

main(["network", *sys.argv[1:]])
