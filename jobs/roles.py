"""spark-submit jobs/roles.py, with the arguments of `citescope roles`."""

import sys

from citescope.cli import main

main(["roles", *sys.argv[1:]])
