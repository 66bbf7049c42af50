"""spark-submit jobs/robustness.py, with the arguments of `citescope robustness`."""

import sys

from citescope.cli import main

main(["robustness", *sys.argv[1:]])
