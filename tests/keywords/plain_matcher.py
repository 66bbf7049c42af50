"""A naive implementation of the matching rule. It shares no code with the product."""

import html
import re
import unicodedata

GAP = "\ue000"


def normalize_text(text):
    """Return `text` in lower case without markup or accents, and with spaces around each CJK character."""
    text = re.sub(r"&(?:amp;)*(#?\w+;)", lambda actual: html.unescape("&" + actual[1]), text)
    text = re.sub(rf"</?[a-zA-Z][a-zA-Z0-9:._-]*([ \t\n\r][^<>{GAP}]*|/)?>", "", text)
    text = re.sub("[{}\u00ad]", "", text)
    pieces = []
    for character in text:
        if unicodedata.name(character, "").startswith(("CJK UNIFIED", "HIRAGANA LETTER", "HANGUL SYLLABLE")):
            pieces.append(f" {character} ")
        elif character.isalnum():
            pieces.append(unicodedata.normalize("NFKD", character).casefold().replace("ø", "o"))
        else:
            pieces.append(character)
    return "".join(character for character in "".join(pieces) if not unicodedata.combining(character))


def split_words(text):
    """Return (preceding character, word, following signs) triples; a gap counts as a word."""
    text = normalize_text(text)
    return [
        (text[: actual.start()][-1:], actual[0], re.match(r"\*|[+#]*", text[actual.end() :])[0])
        for actual in re.finditer(rf"[^\W_]+|{GAP}", text)
    ]


def is_plural(plural, singular):
    if len(singular) < 3:
        return False
    return (
        (plural == singular + "s" and not singular.endswith("s"))
        or (plural == singular + "es" and singular.endswith(("s", "x", "z", "ch", "sh", "o")))
        or (singular.endswith("y") and plural == singular[:-1] + "ies")
        or (singular.endswith("is") and plural == singular[:-2] + "es")
        or (singular.endswith(("ix", "ex")) and plural == singular[:-2] + "ices")
    )


def match_word(expected, actual, plurals):
    (dot, word, signs), (before, other, after) = expected, actual
    if dot == "." and before != ".":
        return False
    if signs == "*":
        return other.startswith(word)
    if signs and signs != after:
        return False
    return word == other or (plurals and (is_plural(word, other) or is_plural(other, word)))


def match_keyword(keyword, text):
    expected, actual = split_words(keyword), split_words(text)
    return any(
        all(match_word(word, actual[start + i], not keyword.startswith("=")) for i, word in enumerate(expected))
        for start in range(len(actual) - len(expected) + 1)
    )


def rebuild_text(index):
    tokens = {position: token for token, positions in index.items() for position in positions}
    return " ".join(tokens.get(position, GAP) for position in range(max(tokens, default=-1) + 1))
