from pathlib import Path

import pytest

import citescope
from tests.integration import installs
from tests.integration.support import FEW_CONTROLS, ROOT, assert_same_tables, format_set_arguments, run_process

pytestmark = pytest.mark.slow


def test_python_312_with_spark_40_gives_the_same_tables(study_file, baseline, shell, tmp_path):
    stack = installs.install_oldest_stack()
    python = stack / "bin" / "python"
    environment = shell | {
        "PYTHONPATH": str(Path(citescope.__file__).parents[1]),
        "JAVA_HOME": str(stack / "lib" / "jvm"),
        # Another NumPy must not share compiled kernels with this one.
        "NUMBA_CACHE_DIR": str(stack / "kernels"),
    }
    command = [python, "-m", "citescope", "stability", study_file, "--output", tmp_path / "out"]
    run_process([*command, *format_set_arguments(FEW_CONTROLS)], tmp_path / "log", environment)
    manifest = citescope.open_results(tmp_path / "out").manifest
    assert (manifest["versions"]["python"][:4], manifest["versions"]["pyspark"]) == ("3.12", "4.0.0")
    assert manifest["components"] == "graphframes"
    assert_same_tables(tmp_path / "out", baseline)


def test_spark_submit_with_the_laptop_properties(study_file, baseline, shell, tmp_path):
    submit = ["spark-submit", "--properties-file", ROOT / "conf/spark-laptop.properties", ROOT / "jobs/network.py"]
    run_process([*submit, study_file, "--output", tmp_path / "out"], tmp_path / "log", shell)
    results = citescope.open_results(tmp_path / "out")
    assert results.table("papers").equals(baseline.table("papers"))
    assert results.manifest["components"] == "graphframes"
