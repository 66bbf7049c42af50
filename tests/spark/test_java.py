import pytest

from citescope import InputError
from citescope.spark.java import find_java


@pytest.fixture
def install_java(tmp_path, monkeypatch):
    def install(version):
        java = tmp_path / "bin/java"
        java.parent.mkdir()
        java.write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\" 2026-04-21' >&2\n")
        java.chmod(0o755)
        monkeypatch.setenv("JAVA_HOME", str(tmp_path))
        return str(java)

    return install


@pytest.mark.parametrize(("spark_version", "version"), [("4.0.1", "17.0.9"), ("4.1.4", "21"), ("4.3.0", "25.0.3")])
def test_a_supported_java_is_accepted(install_java, spark_version, version):
    assert install_java(version) == find_java(spark_version)


@pytest.mark.parametrize(
    ("spark_version", "version", "message"),
    [
        ("4.1.4", "25.0.3", r"Spark 4\.1\.4 needs Java 17 or 21, and .* is Java 25\."),
        ("4.3.0", "1.8.0_402", r"needs Java 17, 21 or 25, and .* is Java 8\."),
        ("4.3.0", "26-ea", "is Java 26"),
    ],
)
def test_an_unsupported_java_is_refused(install_java, spark_version, version, message):
    install_java(version)
    with pytest.raises(InputError, match=message):
        find_java(spark_version)
