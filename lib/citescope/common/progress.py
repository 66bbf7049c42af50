"""Reports progress as log lines, and with a progress bar on a terminal."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from citescope.common.formatting import escape_control_characters


def _escape_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = escape_control_characters(record.getMessage()), ()
    return True


log = logging.getLogger("citescope")
log.addFilter(_escape_record)
# Set by the command line when it writes to a terminal; a library call only logs.
_console: Any = None


def show_on_stderr() -> None:
    from rich.console import Console

    global _console
    console = Console(stderr=True, soft_wrap=True, highlight=False, markup=False, emoji=False)

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            console.print(record.getMessage(), style="yellow" if record.levelno >= logging.WARNING else "dim")

    log.handlers, log.propagate = [Handler()], False
    log.setLevel(logging.INFO)
    _console = console if console.is_terminal else None


@contextmanager
def log_step(label: str, get_progress: Callable[[], float] | None = None) -> Iterator[None]:
    """Log `label`. On a terminal, show a bar with the fraction that `get_progress` returns until the block ends."""
    log.info(label)
    if _console is None:
        yield
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    finished = threading.Event()
    with Progress(BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), console=_console, transient=True) as bar:
        task = bar.add_task(label, total=1 if get_progress else None)

        def update_bar() -> None:
            while get_progress and not finished.wait(0.5):
                bar.update(task, completed=get_progress())

        updater = threading.Thread(target=update_bar, daemon=True)
        updater.start()
        try:
            yield
        finally:
            finished.set()
            updater.join()
