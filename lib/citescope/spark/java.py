"""Finds Java, and checks that the installed Spark supports its version."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from citescope.common.errors import InputError


def list_supported_java_versions(spark_version: str) -> list[int]:
    return [17, 21, 25] if tuple(map(int, spark_version.split(".")[:2])) >= (4, 2) else [17, 21]


def find_java(spark_version: str) -> str:
    """Return the path of the `java` that Spark will run. Raise InputError if it is missing or unsupported."""
    home = os.environ.get("JAVA_HOME")
    installed_by_make = Path(sys.prefix, "jdk", "lib", "jvm")
    if not home and installed_by_make.is_dir():
        home = os.environ["JAVA_HOME"] = str(installed_by_make)
    java = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    supported = list_supported_java_versions(spark_version)
    if java is None:
        problem = f"JAVA_HOME ({home}) holds none" if home else "none was found"
    elif (version := _read_java_version(java)) in supported:
        return java
    else:
        problem = f"{java} is Java {version}" if version else f"{java} does not run"
    *older, newest = supported
    raise InputError(
        f"Spark {spark_version} needs Java {', '.join(map(str, older))} or {newest}, and {problem}. Install it "
        f"(`apt install openjdk-{newest}-jre-headless`, `brew install openjdk@{newest}`) or set JAVA_HOME."
    )


def _read_java_version(java: str) -> int | None:
    output = subprocess.run([java, "-version"], capture_output=True, text=True, errors="replace").stderr
    match = re.search(r'version "(?:1\.)?(\d+)', output)  # Java 8 reports "1.8.0".
    return int(match[1]) if match else None
