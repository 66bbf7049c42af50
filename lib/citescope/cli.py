"""The command line: parses arguments, runs a command, prints its summary and sets the exit status."""

import argparse
import errno
import io
import os
import shutil
import sys
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from citescope.commands import COMMANDS, load_runner
from citescope.common.errors import InputError
from citescope.common.formatting import escape_control_characters
from citescope.spark.failures import TaskError
from citescope.version import __version__

DEMO_PAPERS = 20_000


def main(arguments: Sequence[str] | None = None) -> None:
    """Return on success, since a Databricks task can take any `sys.exit` for a failure."""
    options = vars(_build_parser().parse_args(arguments))
    action = options.pop("action")
    from citescope.common.progress import show_on_stderr

    show_on_stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):  # A finished run must not fail on a title that the terminal lacks.
        sys.stdout.reconfigure(errors="replace")
    try:
        with warnings.catch_warnings():
            if not sys.warnoptions:  # Warnings of libraries are shown only with -W or PYTHONWARNINGS.
                warnings.simplefilter("ignore")
            action(**options)
    except InputError as error:
        _exit_with_error(str(error), 2)
    except KeyboardInterrupt:
        _exit_with_error("Interrupted. Run the command again to resume from the finished work.", 130)
    except Exception as error:
        if getattr(error, "errno", None) == errno.ENOSPC or "No space left on device" in str(error):
            _exit_with_error(
                "The disk is full. Earlier results are intact; free some space and run the command again.", 1
            )
        if isinstance(error, TaskError) or getattr(error, "errno", None) in (errno.EACCES, errno.EPERM, errno.EROFS):
            _exit_with_error(str(error), 1)
        raise


def _exit_with_error(message: str, status: int) -> None:
    print(f"citescope: {escape_control_characters(message)}", file=sys.stderr)
    sys.exit(status)


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="citescope", description="Would your citation map survive other keywords?")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_command(name: str, text: str, /, **defaults: Any) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=text, description=f"{text}.")
        command.set_defaults(**defaults)
        return command

    demo = add_command("demo", "Run the stability study on a small synthetic snapshot", action=_run_demo)
    demo.add_argument("--output", default="out/demo", metavar="DIR", help="default: %(default)s")
    init = add_command("init", "Write a commented study file", action=_write_study_template)
    init.add_argument("path", nargs="?", default="study.toml", help="default: %(default)s")
    for name, command in COMMANDS.items():
        subparser = add_command(name, command.help, action=_run_analysis, name=name)
        subparser.add_argument(
            "study", nargs=None if command.needs_study else "?", metavar="STUDY", help="the study file"
        )
        subparser.add_argument("--output", metavar="DIR", help="where results go, in place of the study's `output`")
        subparser.add_argument(
            "--set", dest="overrides", action="append", default=[], metavar="SECTION.KEY=VALUE", help="change a setting"
        )
        subparser.add_argument(
            "--cores", type=_parse_positive_integer, metavar="N", help="for a local Spark (default: all)"
        )
        for flag, declaration in command.options:
            subparser.add_argument(flag, **declaration)
    synth = add_command("synth", "Write a synthetic snapshot and a study file for it", action=_write_synthetic_snapshot)
    synth.add_argument("path", nargs="?", default="out/synthetic", help="default: %(default)s")
    synth.add_argument("--papers", type=_parse_positive_integer, default=100_000, help="default: %(default)s")
    synth.add_argument("--layout", choices=["mag", "openalex", "openalex-parquet", "csv"], default="mag")
    synth.add_argument("--share", type=float, default=0.2, help="of papers that are on topic (default: %(default)s)")
    synth.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    return parser


def _parse_positive_integer(text: str) -> int:
    if not text.replace("_", "").isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _run_analysis(
    name: str, study: str | None, output: str | None, overrides: list[str], cores: int | None = None, **options: Any
) -> None:
    # The driver may do small tasks itself, and must add up their numbers as an executor's one thread would.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    from citescope.config.study import Study
    from citescope.spark.session import LazySparkSession

    loaded = Study.load(study, overrides, output) if study else Study.from_dict({}, overrides, output, name=name)
    with LazySparkSession(cores, preload=_preload_renderer) as spark:
        results = load_runner(name)(spark, loaded, **options)
        width = min(110, shutil.get_terminal_size().columns) if sys.stdout.isatty() else sys.maxsize
        whole_words: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
        print(
            "", *(textwrap.fill(line, width, **whole_words) for line in str(results).splitlines()), sep="\n", flush=True
        )


def _preload_renderer() -> None:
    from citescope.report.render import preload_renderer

    preload_renderer()


def _run_demo(output: str) -> None:
    from citescope.synth import write_snapshot

    study = Path(output, "snapshot", "study.toml")
    if not study.is_file():
        write_snapshot(str(study.parent), DEMO_PAPERS, "mag", 1, 0.3)
    print(f"The demo's data is synthetic: {DEMO_PAPERS:,} generated papers. Its study file is {study}", flush=True)
    _run_analysis("stability", str(study), str(Path(output, "results")), [])


def _write_study_template(path: str) -> None:
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with open(path, "xb") as file:
            file.write((Path(__file__).parent / "config" / "study_template.toml").read_bytes())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name a new file.") from None
    print(f"Wrote {path}. Put your keywords in it, then run:\n  citescope fetch {path}\n  citescope stability {path}")


def _write_synthetic_snapshot(path: str, papers: int, layout: str, share: float, seed: int) -> None:
    from citescope.synth import write_snapshot

    study = write_snapshot(path, papers, layout, seed, share)
    print(f"Wrote {papers:,} synthetic papers. To study them, run:\n  citescope stability {study}")
