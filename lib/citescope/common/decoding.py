"""Decodes bytes with the study's `encoding` setting."""

from citescope.common.errors import InputError


def decode_text(data: bytes, name: str, encoding: str) -> str:
    """Return the text of a whole file, without its byte-order mark."""
    try:
        text = data.decode(encoding)
    except (UnicodeError, LookupError):
        raise make_encoding_error(name, encoding) from None
    if "\0" in text:
        raise make_encoding_error(name, encoding)
    return text.removeprefix("\ufeff")


def make_encoding_error(name: object, encoding: str) -> InputError:
    return InputError(
        f"{name} is not {encoding} text. Save it as UTF-8, or set `encoding` under [source] to the file's own, "
        'such as "cp1252" (Windows) or "utf-16" (a spreadsheet\'s "Unicode text").'
    )
