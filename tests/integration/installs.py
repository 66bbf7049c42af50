"""Programs and environments that the slow tests need, installed once into citescope's cache directory."""

import shutil
import subprocess
import tomllib

import pytest

from citescope.spark.jars import get_cache_directory
from citescope.storage.keys import compute_digest
from tests.integration.support import ROOT

# The oldest supported Spark, with the libraries of Databricks Runtime 17.3.
OLDEST_PACKAGES = ["pyspark==4.0.0", "pyarrow==19.0.1", "pandas==2.2.3", "numpy==2.1.3"]


def _install_once(name, inputs, install):
    directory = get_cache_directory() / "tests" / name
    marker = directory / f"done-{compute_digest(inputs)}"
    if not marker.exists():
        shutil.rmtree(directory, ignore_errors=True)
        install(directory)
        marker.touch()
    return directory


def _create_conda_environment(directory, *packages):
    if not shutil.which("micromamba"):
        pytest.skip(f"micromamba is needed to install {', '.join(packages)}")
    subprocess.run(["micromamba", "create", "-yq", "-p", directory, "-c", "conda-forge", *packages], check=True)


def install_seaweedfs():
    def install(directory):
        _create_conda_environment(directory, "seaweedfs")

    return shutil.which("weed") or _install_once("seaweedfs", [], install) / "bin" / "weed"


def install_oldest_stack():
    """Return an environment with Python 3.12, Java 17 and citescope's dependencies, but not citescope."""
    packages = [*OLDEST_PACKAGES, *tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]]

    def install(directory):
        _create_conda_environment(directory, "python=3.12", "pip", "openjdk=17")
        pip = [directory / "bin" / "python", "-m", "pip", "install", "--quiet", "--no-compile"]
        subprocess.run([*pip, "--only-binary", ":all:", "--no-binary", "pyspark", *packages], check=True)

    return _install_once("oldest-stack", packages, install)
