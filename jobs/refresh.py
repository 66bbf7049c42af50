"""spark-submit jobs/refresh.py, with the arguments of `citescope refresh`."""

import sys

from citescope.cli import main

main(["refresh", *sys.argv[1:]])
