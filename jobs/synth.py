"""spark-submit jobs/synth.py, with the arguments of `citescope synth`."""

import sys

from citescope.cli import main

main(["synth", *sys.argv[1:]])
