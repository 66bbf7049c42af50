"""Builds citescope's wheel without its requirement of PySpark, which Databricks serverless forbids.

python scripts/build_databricks_wheel.py OUTPUT_DIRECTORY
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def build_wheel(output_directory: str) -> None:
    project, removed_count = re.subn(r'(?m)^ *"pyspark\b.*\n', "", (ROOT / "pyproject.toml").read_text("utf-8"))
    if removed_count != 1:
        sys.exit(f"Expected one pyspark requirement in pyproject.toml, found {removed_count}.")
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "pyproject.toml").write_text(project, "utf-8")
        shutil.copytree(ROOT / "lib", Path(directory, "lib"), ignore=shutil.ignore_patterns("__pycache__"))
        for name in "README.md", "LICENSE":
            shutil.copy(ROOT / name, directory)
        subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", output_directory, directory], check=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build_wheel(sys.argv[1])
