"""Connects to S3 and S3-compatible stores with the settings of Spark or of the AWS environment variables."""

import functools
import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pyarrow.fs as pafs

from citescope.common.errors import InputError

Options = dict[str, Any]
# pyarrow's S3FileSystem arguments for each bucket. They hold secrets, so they travel with tasks and are never stored.
s3_options: dict[str, Options] = {}

_BUCKET = re.compile(r"s3[an]?:/+([^/]*)", re.IGNORECASE)
_SECRETS = {"access_key": "access.key", "secret_key": "secret.key", "session_token": "session.token"}
_SECRET_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_ADVICE = {
    "NO_SUCH_BUCKET|bucket does not exist": "There is no such bucket. Check its name and the endpoint, or create it.",
    "NETWORK_CONNECTION|curlCode": (
        "The store does not answer. Check the network, and AWS_ENDPOINT_URL or spark.hadoop.fs.s3a.endpoint."
    ),
    "ACCESS_DENIED|ACCESS_KEY|SIGNATURE|Token|status 403": (
        "Access was refused. Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or spark.hadoop.fs.s3a.access.key "
        "and secret.key, and what those keys may read and write."
    ),
    "Redirect|status 301": "The bucket is in another region. Set AWS_REGION or spark.hadoop.fs.s3a.endpoint.region.",
}


class StorageError(InputError, OSError):
    """The object store refused a request, or could not be reached."""


def parse_bucket(address: str) -> str | None:
    match = _BUCKET.match(address)
    return match[1] if match else None


def configure_bucket(bucket: str, get_setting: Callable[[str], str | None]) -> None:
    """Store the connection options of `bucket`. `get_setting` returns a Hadoop setting such as `fs.s3a.endpoint`."""
    s3_options[bucket] = _build_options(bucket, get_setting)


def get_filesystem(bucket: str) -> pafs.FileSystem:
    options = s3_options[bucket] if bucket in s3_options else _build_options(bucket, lambda _: None)
    return _connect(bucket, tuple(sorted(options.items())))


def translate_error(error: OSError, address: str) -> StorageError:
    """Convert an AWS client `error` to advice. An unrecognised error keeps its message, with the keys masked."""
    message = str(error).partition("AWS Error")[2].strip() or str(error)
    for secret in [
        *(options.get(name) for options in s3_options.values() for name in _SECRETS),
        *map(os.environ.get, _SECRET_VARIABLES),
    ]:
        message = message.replace(secret, "***") if secret else message
    advice = next(
        (advice for pattern, advice in _ADVICE.items() if re.search(pattern, message)), f"The store answered: {message}"
    )
    return StorageError(f"Cannot use {address}. {advice}")


def _build_options(bucket: str, get_setting: Callable[[str], str | None]) -> Options:
    def get_hadoop_setting(name: str) -> str:
        return (get_setting(f"fs.s3a.bucket.{bucket}.{name}") or get_setting(f"fs.s3a.{name}") or "").strip()

    get_variable = os.environ.get
    options: Options = {
        "region": get_hadoop_setting("endpoint.region")
        or get_variable("AWS_REGION")
        or get_variable("AWS_DEFAULT_REGION")
    }
    endpoint = get_hadoop_setting("endpoint") or get_variable("AWS_ENDPOINT_URL_S3") or get_variable("AWS_ENDPOINT_URL")
    if endpoint:
        scheme, _, host = endpoint.rstrip("/").rpartition("://")
        if "@" in host:
            raise InputError("The S3 endpoint holds credentials. Give them as an access key and a secret key instead.")
        is_ssl_disabled = get_hadoop_setting("connection.ssl.enabled").lower() == "false"
        options |= {"endpoint_override": host, "scheme": scheme.lower() or ("http" if is_ssl_disabled else "https")}
        options["region"] = options["region"] or "us-east-1"
    public_buckets = get_variable("CITESCOPE_PUBLIC_BUCKETS", "" if endpoint else "openalex").replace(",", " ").split()
    if bucket in public_buckets or "Anonymous" in get_hadoop_setting("aws.credentials.provider").split(",")[0]:
        return options | {"anonymous": True}
    # Without keys, the AWS client reads its profile files and then requests the machine's role.
    for values in (
        [get_hadoop_setting(name) for name in _SECRETS.values()],
        [get_variable(name, "") for name in _SECRET_VARIABLES],
    ):
        if all(values[:2]):
            return options | {name: value for name, value in zip(_SECRETS, values, strict=True) if value}
        if any(values[:2]):
            raise InputError("S3 needs both an access key and a secret key, and only one of them is set.")
    return options


@functools.cache
def _connect(bucket: str, items: tuple[tuple[str, Any], ...]) -> pafs.FileSystem:
    options = dict(items)
    if "endpoint_override" not in options:  # On AWS, the source and the output can be in different regions.
        with suppress(OSError):
            options["region"] = pafs.resolve_s3_region(bucket)
    return pafs.S3FileSystem(**options)
