#!/bin/sh
# Installs Java 25 into .venv if Spark supports no Java that is installed; otherwise says what to install.
check_java() {
    .venv/bin/python -c '
import importlib.metadata, sys
from citescope import InputError
from citescope.spark.java import find_java
try:
    find_java(importlib.metadata.version("pyspark"))
except InputError as error:
    sys.exit(str(error))'
}

check_java 2>/dev/null && exit 0
if [ -z "$JAVA_HOME" ]; then
    if command -v micromamba >/dev/null; then
        micromamba create --yes --quiet --prefix "$PWD/.venv/jdk" --channel conda-forge openjdk=25
    elif [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
        apt-get update -qq && for version in 25 21 17; do
            apt-get install -y -qq "openjdk-$version-jre-headless" 2>/dev/null && break
        done
    fi
fi
check_java
