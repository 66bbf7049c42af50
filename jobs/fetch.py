"""spark-submit jobs/fetch.py, with the arguments of `citescope fetch`."""

import sys

from citescope.cli import main

main(["fetch", *sys.argv[1:]])
