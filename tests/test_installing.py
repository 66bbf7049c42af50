"""The package as users get it: outside the checkout, and read-only."""

import os
import subprocess
import sys
import zipfile

import pytest

import citescope

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_runs_the_demo(tmp_path, request, submit_environment, route):
    root = request.config.rootpath
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    if route == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, root], check=True)
    package = next(tmp_path.glob("*.whl")) if route == "wheel" else f"git+{root.as_uri()}"
    pip = [tmp_path / "env/bin/pip", "install", "--quiet", "--no-compile", "--constraint", root / "constraints.txt"]
    subprocess.run([*pip, package], check=True)
    # A cache of its own, so that the jars are fetched as on a new machine.
    environment = submit_environment | {"CITESCOPE_CACHE": str(tmp_path / "cache")}
    output = subprocess.check_output([tmp_path / "env/bin/citescope", "demo"], cwd=tmp_path, env=environment, text=True)
    results = citescope.open_results(tmp_path / "out/demo/results")
    assert "synthetic" in output and results.summary()[0] in output and results.report_path in output
    assert results.manifest["components"] == "graphframes"


def test_the_databricks_wheel_needs_no_pyspark_and_no_compiler(tmp_path, request):
    subprocess.run(
        [sys.executable, request.config.rootpath / "scripts/build_databricks_wheel.py", tmp_path], check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    assert "citescope/report/assets/page.css" in zipfile.ZipFile(wheel).namelist()
    resolve = [sys.executable, "-m", "uv", "pip", "compile", "-", "--system-certs", "--no-python-downloads"]
    resolve += ["--no-header", "--no-annotate"]
    for machine in "x86_64", "aarch64":
        target = ["--python-version", "3.12", "--python-platform", f"{machine}-manylinux_2_39"]
        newest, binary = (
            subprocess.check_output([*resolve, *target, *options], input=str(wheel), text=True)
            for options in ([], ["--only-binary", ":all:"])
        )
        assert newest == binary and "infomap==" in binary and "pyspark" not in binary


def test_kernels_are_cached_where_neither_the_install_nor_home_is_writable(tmp_path):
    # A file in place of each directory stops even root from writing there.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "double.py").write_text(
        "from citescope.common.kernel import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"
    )
    script = "from double import double; print(double(21), len(double.stats.cache_hits))"
    environment = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path), "PATH": os.environ["PATH"]}
    runs = [subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment) for _ in range(2)]
    assert runs == [b"42 0\n", b"42 1\n"]
