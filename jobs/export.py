"""spark-submit jobs/export.py, with the arguments of `citescope export`."""

import sys

from citescope.cli import main

main(["export", *sys.argv[1:]])
