"""Resolves the paths and URIs that users give."""

import os
import re


def is_uri(path: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]+:/", path) is not None


def resolve_path(path: str, directory: str | os.PathLike[str] | None) -> str:
    """`path` as an absolute path or a URI; a relative one starts from `directory`."""
    if not path.strip():
        raise ValueError("the path is empty")
    if not is_uri(path):
        return os.path.abspath(os.path.join(directory or "", os.path.expanduser(path)))
    # The resolved study is published, so an address may not carry a secret.
    if re.match(r"[^/]+//[^/]*:[^?]*@", path) or "?" in path:
        raise ValueError("an address cannot hold credentials or options; set them in the environment or in Spark")
    return path.rstrip("/")
