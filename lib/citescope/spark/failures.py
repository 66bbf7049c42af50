"""Carries the cause of a failed task to the driver, without Spark's and Py4J's stack traces."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

from citescope.common.errors import InputError

_INPUT_ERROR = re.compile(r'citescope-input-error:(\w+):("(?:[^"\\]|\\.)*")')
_PYTHON_TRACEBACK = re.compile(r"Traceback \(most recent call last\):\n(?: .*\n)+\S.*(?:\n(?!\tat |JVM stack).+)*")
_JAVA_CAUSE = re.compile(r"^(?:Caused by)?: (.+)", re.MULTILINE)


class TaskError(RuntimeError):
    """A Spark job failed. The message is the task's own traceback, or the JVM's innermost error."""


@contextmanager
def encode_input_errors() -> Iterator[None]:
    """In a task, mark the message of an InputError, since Spark passes only a traceback's text to the driver."""
    try:
        yield
    except InputError as error:
        raise RuntimeError(f"citescope-input-error:{type(error).__name__}:{json.dumps(str(error))}") from None


@contextmanager
def translate_task_failures() -> Iterator[None]:
    """On the driver, raise the task's InputError, or else a TaskError, in place of Spark's exception."""
    try:
        yield
    except Exception as failure:
        is_from_spark = type(failure).__module__.startswith(("pyspark.errors.exceptions.c", "py4j."))
        if not is_from_spark:
            raise
        raise _extract_cause(str(failure)) from None


def _extract_cause(text: str) -> Exception:
    if match := _INPUT_ERROR.search(text):
        error_types = {subclass.__name__: subclass for subclass in InputError.__subclasses__()}
        return error_types.get(match[1], InputError)(json.loads(match[2]))
    if "No module named 'citescope'" in text:
        return InputError(
            "The executors' Python has no citescope. Set PYSPARK_PYTHON to a Python that has it, "
            "or ship the environment as docs/clusters.md shows."
        )
    if match := _PYTHON_TRACEBACK.search(text):
        return TaskError(f"A Spark task failed.\n{match[0]}")
    causes = _JAVA_CAUSE.findall(text)
    return TaskError(f"A Spark job failed: {causes[-1] if causes else text.partition('JVM stacktrace')[0].strip()}")
