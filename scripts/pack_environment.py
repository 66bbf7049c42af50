"""Packs citescope and the libraries that it runs with here into an archive for spark-submit's --archives.

    .venv/bin/python scripts/pack_environment.py environment.tar.gz

The archive is a virtual environment without Spark, which the executors have. It links to this machine's Python, so
the nodes need the same platform, and that Python at the same path.
"""

import importlib.metadata
import io
import os
import re
import sys
import sysconfig
import tarfile
import tomllib
from pathlib import Path

from isal import igzip

import citescope

PROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"
SITE = Path(sysconfig.get_path("purelib", "venv", {"base": "."}))


def add_distributions(requirements: list[str], distributions: dict[str, importlib.metadata.Distribution]) -> None:
    """Add the installed distributions that meet these requirements, and those that they need."""
    for requirement in requirements:
        name = re.split(r"[^\w.-]", requirement)[0]
        # Whatever is not installed is for another platform.
        for distribution in importlib.metadata.distributions(name=name):
            if not re.search(r"extra\s*==", requirement) and distribution.name not in (*distributions, "pyspark"):
                distributions[distribution.name] = distribution
                add_distributions(distribution.requires or [], distributions)


def pack_environment(archive: tarfile.TarFile) -> None:
    python = os.path.realpath(sys.executable)
    link = tarfile.TarInfo("bin/python")
    link.type, link.linkname = tarfile.SYMTYPE, python
    archive.addfile(link)
    text = f"home = {os.path.dirname(python)}\ninclude-system-site-packages = false\n".encode()
    settings = tarfile.TarInfo("pyvenv.cfg")
    settings.size = len(text)
    archive.addfile(settings, io.BytesIO(text))

    # The whole directory, so that the kernels already compiled here go along.
    archive.add(Path(citescope.__file__).parent, SITE / "citescope")
    distributions: dict[str, importlib.metadata.Distribution] = {}
    add_distributions(tomllib.loads(PROJECT.read_text("utf-8"))["project"]["dependencies"], distributions)
    for file in (file for distribution in distributions.values() for file in distribution.files or []):
        if ".." not in file.parts and "tests" not in file.parts and os.path.isfile(file.locate()):
            archive.add(os.path.realpath(file.locate()), SITE / file)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1].endswith(".tar.gz"):
        sys.exit(__doc__)
    with igzip.open(sys.argv[1], "wb") as stream, tarfile.open(fileobj=stream, mode="w") as tar:
        pack_environment(tar)
    print(f"Wrote {sys.argv[1]} ({os.path.getsize(sys.argv[1]) / 1e6:,.0f} MB)")
