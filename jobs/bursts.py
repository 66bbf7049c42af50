"""spark-submit jobs/bursts.py, with the arguments of `citescope bursts`."""

import sys

from citescope.cli import main

main(["bursts", *sys.argv[1:]])
