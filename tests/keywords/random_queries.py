"""Seeded random queries, each with a naive evaluator. Shares no code with the product.

A query is a tree of tuples. `format_query` writes it with as few parentheses as a platform's precedence allows.
"""

import re
from functools import cache

from tests.keywords import plain_matcher

FIELDS = {
    ("TS", "TITLE-ABS-KEY"): ("title", "abstract", "author_keywords", "index_keywords"),
    ("TI", "TITLE"): ("title",),
    ("AB", "ABS"): ("abstract",),
    ("AK", "AUTHKEY"): ("author_keywords",),
}
BINDING = {"wos": {"or": 1, "and": 2, "not": 3}, "scopus": {"not": 1, "and": 2, "or": 3}}


def draw_word(rng, words):
    word = rng.choice(words)
    for _ in range(rng.choice([0, 0, 0, 1, 1, 2]) * (len(word) > 3)):
        start = rng.randint(0, len(word) - 1)
        wildcard = rng.choice("**?$")
        changed = (
            word[:start] + wildcard + word[start + (rng.randint(0, 4) if wildcard == "*" else rng.random() < 0.8) :]
        )
        word = changed if len(changed.strip("*?$")) > 1 else word
    return word


def draw_pattern(rng, words, depth=2):
    kind = rng.choice(["phrase"] * 3 + ["near"] * 2 + ["any"] * (depth < 2)) if depth else "phrase"
    if kind == "phrase":
        return "phrase", [draw_word(rng, words) for _ in range(rng.choice([1, 1, 1, 2]))], rng.random() < 0.2
    operands = [draw_pattern(rng, words, depth - 1) for _ in range(2)]
    return (
        ("any", *operands) if kind == "any" else ("near", *operands, rng.choice([0, 1, 3, 9, 40]), rng.random() < 0.3)
    )


def draw_query(rng, words, depth=3, tags=tuple(FIELDS), years=(2000, 2010)):
    if depth and rng.random() < 0.8:
        operands = [draw_query(rng, words, depth - 1, tags, years) for _ in range(2)]
        return rng.choice(["or", "or", "and", "not"]), *operands
    if rng.random() < 0.12:
        return "year", *sorted(rng.randint(*years) for _ in range(2))
    return "text", rng.choice([tags[0], *tags]), draw_pattern(rng, words)


def format_pattern(pattern, platform):
    match pattern:
        case "phrase", words, exact:
            text = " ".join(words)
            if platform == "wos":  # Only quotes make a phrase exact, and hyphens join the words of an unquoted one.
                return f'"{text}"' if exact else "-".join(words)
            return f'"={text}"' if exact and re.search("[*?$]", text) else f"{{{text}}}" if exact else f'"{text}"'
        case "any", left, right:
            return f"({format_pattern(left, platform)} OR {format_pattern(right, platform)})"
        case "near", left, right, distance, ordered:
            operator = "PRE" if ordered else "NEAR" if platform == "wos" else "W"
            return f"({format_pattern(left, platform)} {operator}/{distance} {format_pattern(right, platform)})"


def format_query(query, platform, binding=0):
    match query:
        case "year", first, last:
            return (
                f"PY=({first}-{last})" if platform == "wos" else f"(PUBYEAR > {first - 1} AND PUBYEAR BEF {last + 1})"
            )
        case "text", tags, pattern:
            text = format_pattern(pattern, platform)
            return f"{tags[0]}=({text})" if platform == "wos" else f"{tags[1]} ( {text} )"
        case operator, left, right:
            own = BINDING[platform][operator]
            name = "AND NOT" if (operator, platform) == ("not", "scopus") else operator.upper()
            text = f"{format_query(left, platform, own)} {name} {format_query(right, platform, own + 1)}"
            return f"({text})" if own < binding else text


def match_word(expected, actual, exact):
    if re.search("[*?$]", expected):
        return re.fullmatch(expected.translate({ord("*"): ".*", ord("?"): ".", ord("$"): ".?"}), actual)
    plural = plain_matcher.is_plural(expected, actual) or plain_matcher.is_plural(actual, expected)
    return expected == actual or (plural and not exact)


def has_proximity(pattern):
    return pattern[0] == "near" or (pattern[0] == "any" and any(map(has_proximity, pattern[1:])))


def find_spans(pattern, words):
    """Return the (first, last) word indices of every match."""
    match pattern:
        case "phrase", expected, exact:
            return {
                (start, start + len(expected) - 1)
                for start in range(len(words) - len(expected) + 1)
                if all(match_word(word, words[start + index], exact) for index, word in enumerate(expected))
            }
        case "any", left, right:
            return find_spans(left, words) | find_spans(right, words)
        case "near", left, right, distance, ordered:
            may_overlap = not ordered and (has_proximity(left) or has_proximity(right))
            spans, right_spans = set(), find_spans(right, words)
            for first in find_spans(left, words):
                for second in right_spans:
                    gap = second[0] - first[1] - 1 if ordered else max(second[0] - first[1], first[0] - second[1]) - 1
                    if gap <= distance and (gap >= 0 or may_overlap):
                        spans.add((min(first[0], second[0]), max(first[1], second[1])))
            return spans


@cache
def split_cached(text):
    return " ".join(word for _, word, _ in plain_matcher.split_words(text))


def match_text(pattern, text):
    words = split_cached(text or "")
    return any(find_spans(pattern, segment.split()) for segment in words.split(plain_matcher.GAP))


def evaluate_query(query, paper):
    match query:
        case "year", first, last:
            return paper["year"] is not None and first <= paper["year"] <= last
        case "text", tags, pattern:
            values = [paper.get(field) for field in FIELDS[tags]]
            texts = [text for value in values for text in (value if isinstance(value, list) else [value])]
            return any(match_text(pattern, text) for text in texts)
        case "or", left, right:
            return evaluate_query(left, paper) or evaluate_query(right, paper)
        case operator, left, right:
            return evaluate_query(left, paper) and evaluate_query(right, paper) == (operator == "and")
