"""spark-submit jobs/homonyms.py, with the arguments of `citescope homonyms`."""

import sys

from citescope.cli import main

main(["homonyms", *sys.argv[1:]])
