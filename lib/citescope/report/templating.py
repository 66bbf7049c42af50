"""The Jinja environment of the page and its sections, which escapes everything by default."""

from __future__ import annotations

import base64
import gzip
import math
import re
from numbers import Real
from typing import Any

import jinja2
import orjson

from citescope.common.formatting import make_slug


def _get_type_name(value: object) -> str:
    return type(value).__name__


def _is_missing(value: object) -> bool:
    return value is None or (isinstance(value, Real) and math.isnan(value))


def _format_value(value: object, spec: str | None) -> str:
    return format(value, spec) if spec is not None and isinstance(value, Real) else str(value)


def _mark_up_code(escaped_text: str) -> str:
    """Sentences are written for the terminal too, with settings and commands in backticks."""
    return re.sub(r"`([a-z0-9_. ]+)`", r"<code>\1</code>", str(escaped_text))


def _encode_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def pack_json(data: Any) -> str:
    """Return JSON, gzipped and in base64: a third of the size, and no character that could end a script element."""
    encoded = orjson.dumps(data, option=orjson.OPT_SERIALIZE_NUMPY)
    return _encode_base64(gzip.compress(encoded, compresslevel=4, mtime=0))


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("citescope.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(
    type_name=_get_type_name,
    format_value=_format_value,
    mark_up_code=_mark_up_code,
    base64=_encode_base64,
    pack_json=pack_json,
    slug=make_slug,
)
TEMPLATES.tests.update(missing=_is_missing)
