"""Removes JSON escapes, entities, tags and braces from UTF-8 text. Each step shortens the text in place."""

from html.entities import html5

import numpy as np

from citescope.common.intrinsics import as_int, copy_bytes, text_kernel

GAP = 0xFF  # Never part of UTF-8. It marks missing positions of an inverted abstract.
REPLACEMENT = 0xFFFD
TAB, LINE_FEED, RETURN, SPACE, QUOTE, HASH, AMPERSAND, SLASH, SEMICOLON, BACKSLASH = b'\t\n\r "#&/;\\'
LESS, GREATER, OPEN_BRACE, CLOSE_BRACE = b"<>{}"
_NOT_A_TAG, _UNFINISHED = -1, -2


def _build_byte_table(values: dict[int, int], default: int) -> np.ndarray:
    return np.array([values.get(byte, default) for byte in range(256)], np.uint8)


def _build_byte_rows(texts: list[str], width: int) -> np.ndarray:
    return np.array([text.encode() for text in texts], f"S{width}").view(np.uint8).reshape(-1, width)


# The value of a digit or letter in base 36, and 36 for any other byte.
_DIGIT = _build_byte_table({byte: int(chr(byte), 36) for byte in range(128) if chr(byte).isalnum()}, 36)
_ESCAPED = _build_byte_table(dict(zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t', strict=True)), 0)
_ENTITIES = sorted(name for name in html5 if name.endswith(";"))
_ENTITY_NAMES = _build_byte_rows(_ENTITIES, 32)
# Two symbols with a stroke through them are longer than their entities; the stroke is dropped.
_ENTITY_TEXTS = _build_byte_rows([html5[name].removesuffix("\u20d2") for name in _ENTITIES], 8)
# HTML reads the numbers 128 to 159 as Windows-1252.
_WINDOWS = np.array([ord(character) for character in bytes(range(128, 160)).decode("cp1252", "replace")])


@text_kernel
def is_alphanumeric(byte: int) -> bool:
    return _DIGIT[byte] < 36


@text_kernel
def is_space(byte: int) -> bool:
    return byte == SPACE or TAB <= byte <= RETURN


@text_kernel
def unescape_json(text: np.ndarray, start: int, end: int) -> int:
    """Decode the inside of a JSON string and return its new end. An invalid escape is kept."""
    offset = written = start
    while offset < end:
        code = _read_unicode_escape(text, offset, end) if text[offset] == BACKSLASH else -1
        if code >= 0:
            offset += 6
            low = _read_unicode_escape(text, offset, end) if 0xD800 <= code < 0xDC00 else 0
            if 0xDC00 <= low < 0xE000:
                code = 0x10000 + ((code - 0xD800) << 10) + low - 0xDC00
                offset += 6
            written = _write_character(text, written, code)
        elif text[offset] == BACKSLASH and offset + 1 < end and _ESCAPED[text[offset + 1]]:
            text[written] = _ESCAPED[text[offset + 1]]
            written += 1
            offset += 2
        else:
            text[written] = text[offset]
            written += 1
            offset += 1
    return written


@text_kernel
def strip_markup(text: np.ndarray, length: int) -> tuple[int, bool]:
    """Decode entities, then delete tags and braces. Returns the new length, and whether it ends inside a tag."""
    has_entities = has_markup = False
    for offset in range(length):
        has_entities |= text[offset] == AMPERSAND
        has_markup |= (text[offset] == LESS) | (text[offset] == OPEN_BRACE) | (text[offset] == CLOSE_BRACE)
    if has_entities:
        length = _decode_entities(text, length)
    elif not has_markup:
        return length, False
    offset = written = as_int(0)
    unfinished = False
    while offset < length:
        byte = text[offset]
        if byte == LESS:
            end = _find_tag_end(text, offset, length)
            if end >= 0:
                offset = end
                continue
            unfinished = end == _UNFINISHED
        if byte != OPEN_BRACE and byte != CLOSE_BRACE:
            text[written] = byte
            written += 1
        offset += 1
    return written, unfinished


@text_kernel
def _find_tag_end(text: np.ndarray, start: int, length: int) -> int:
    offset = start + 1
    if offset < length and text[offset] == SLASH:
        offset += 1
    if offset == length or not 10 <= _DIGIT[text[offset]] < 36:
        return _NOT_A_TAG
    while offset < length and (
        is_alphanumeric(text[offset]) or text[offset] in (ord(":"), ord("."), ord("_"), ord("-"))
    ):
        offset += 1
    if offset < length and text[offset] == SLASH:
        offset += 1
    elif offset < length and is_space(text[offset]):
        while offset < length and text[offset] != LESS and text[offset] != GREATER and text[offset] != GAP:
            offset += 1
    if offset == length:
        return _UNFINISHED
    return offset + 1 if text[offset] == GREATER else _NOT_A_TAG


@text_kernel
def _decode_entities(text: np.ndarray, length: int) -> int:
    offset = written = as_int(0)
    while offset < length:
        text[written] = text[offset]
        offset += 1
        written += 1
        # Rescanning the decoded character undoes the double escaping of many publishers: &amp;lt;
        is_ampersand = text[written - 1] == AMPERSAND
        while is_ampersand:
            is_ampersand = False
            end = offset + 1
            while end < length and end < offset + 31 and is_alphanumeric(text[end]):
                end += 1
            if end >= length or text[end] != SEMICOLON:
                break
            code = _parse_character_reference(text, offset + 1, end) if text[offset] == HASH else -1
            entity = _find_entity(text, offset, end + 1)
            if code >= 0:
                written = _write_character(text, written - 1, code)
                offset = end + 1
            elif entity >= 0:
                is_ampersand = text[offset] == ord("a") and _ENTITY_TEXTS[entity, 0] == AMPERSAND
                size = 1
                while _ENTITY_TEXTS[entity, size]:
                    size += 1
                copy_bytes(_ENTITY_TEXTS[entity], 0, text, written - 1, size)
                written += size - 1
                offset = end + 1
    return written


@text_kernel
def _find_entity(text: np.ndarray, start: int, end: int) -> int:
    low, high = 0, len(_ENTITY_NAMES)
    while low < high:
        middle = (low + high) // 2
        offset = start
        while offset < end and text[offset] == _ENTITY_NAMES[middle, offset - start]:
            offset += 1
        if offset == end:
            return middle
        if text[offset] < _ENTITY_NAMES[middle, offset - start]:
            high = middle
        else:
            low = middle + 1
    return -1


@text_kernel
def _parse_character_reference(text: np.ndarray, start: int, end: int) -> int:
    hexadecimal = text[start] == ord("x") or text[start] == ord("X")
    code = _parse_number(text, start + hexadecimal, end, 10 + 6 * hexadecimal) if end - start <= 7 else -1
    return _WINDOWS[code - 128] if 128 <= code < 160 else code


@text_kernel
def _read_unicode_escape(text: np.ndarray, offset: int, end: int) -> int:
    if offset + 6 <= end and text[offset] == BACKSLASH and text[offset + 1] == ord("u"):
        return _parse_number(text, offset + 2, offset + 6, as_int(16))
    return -1


@text_kernel
def _parse_number(text: np.ndarray, start: int, end: int, base: int) -> int:
    value = 0
    for offset in range(start, end):
        if _DIGIT[text[offset]] >= base:
            return -1
        value = value * base + _DIGIT[text[offset]]
    return value if start < end else -1


@text_kernel
def _write_character(text: np.ndarray, offset: int, code: int) -> int:
    if code < 0x80:
        text[offset] = code
        return offset + 1
    if 0xD800 <= code < 0xE000 or code > 0x10FFFF:
        code = REPLACEMENT
    size = 2 if code < 0x800 else 3 if code < 0x10000 else 4
    for index in range(size - 1, 0, -1):
        text[offset + index] = 0x80 | code & 0x3F
        code >>= 6
    text[offset] = (0xF00 >> size) & 0xFF | code
    return offset + size


@text_kernel
def read_character(text: np.ndarray, offset: int, length: int) -> tuple[int, int]:
    """Return the non-ASCII code point at `offset` and its size. An invalid byte is one separator."""
    size = 2 if text[offset] < 0xE0 else 3 if text[offset] < 0xF0 else 4
    if text[offset] < 0xC2 or text[offset] > 0xF4 or offset + size > length:
        return REPLACEMENT, 1
    code = text[offset] & (0x7F >> size)
    for index in range(offset + 1, offset + size):
        if text[index] & 0xC0 != 0x80:
            return REPLACEMENT, 1
        code = code << 6 | text[index] & 0x3F
    return (code, size) if 0x80 <= code <= 0x10FFFF else (REPLACEMENT, size)
