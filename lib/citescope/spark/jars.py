"""The GraphFrames jars: fetched once with Spark's own Ivy, then used offline."""

import importlib.metadata
import os
import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock

from citescope.common.progress import log, log_step

FETCH_TIMEOUT_SECONDS = 120
_IVY_SETTINGS = """<ivysettings>
  <settings defaultResolver="central"/>
  <resolvers><ibiblio name="central" m2compatible="true"/></resolvers>
</ivysettings>
"""


def get_cache_directory() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "citescope")
    directory = Path(os.environ.get("CITESCOPE_CACHE") or default)
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def get_graphframes_coordinate() -> str:
    """Return the Maven coordinate that matches the installed graphframes-py."""
    return f"io.graphframes:graphframes-spark4_2.13:{importlib.metadata.version('graphframes-py')}"


def get_graphframes_jars(java: str, spark_home: Path) -> list[Path]:
    """Return the jars, or [] if fetching fails. `CITESCOPE_IVY_SETTINGS` may name settings for a mirror."""
    coordinate = get_graphframes_coordinate()
    try:
        directory = get_cache_directory() / coordinate.replace(":", "-")
        if not (directory / "COMPLETE").exists():
            with FileLock(f"{directory}.lock"), log_step("Fetching GraphFrames (once)"):
                if not (directory / "COMPLETE").exists():
                    _fetch_jars(java, spark_home, coordinate, directory)
    except (OSError, subprocess.SubprocessError) as error:
        reason = error.strerror if isinstance(error, OSError) else "no repository gave them"
        log.warning(f"Could not fetch the jars of {coordinate}: {reason}.")
        return []
    # Its other dependencies are already part of Spark.
    return sorted(directory.glob("graphframes-*.jar"))


def _fetch_jars(java: str, spark_home: Path, coordinate: str, directory: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        settings = Path(scratch, "ivysettings.xml")
        settings.write_text(_IVY_SETTINGS)
        command = [
            *(java, "-cp", os.pathsep.join(map(str, (spark_home / "jars").glob("ivy-*.jar"))), "org.apache.ivy.Main"),
            *("-settings", os.environ.get("CITESCOPE_IVY_SETTINGS", str(settings)), "-cache", scratch),
            *("-dependency", *coordinate.split(":"), "-confs", "default"),
            *("-retrieve", f"{directory}/[artifact]-[revision].[ext]"),
        ]
        subprocess.run(command, check=True, capture_output=True, timeout=FETCH_TIMEOUT_SECONDS)
    (directory / "COMPLETE").touch()
