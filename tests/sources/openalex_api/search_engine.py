"""A model of the API's documented search: Lucene's tokens, Boolean operators, phrases and trailing wildcards.

Where the documentation is silent it takes the narrowest reading. It shares no code with the product.
"""

import re
from functools import cache

STOP_WORDS = {"a", "an", "and", "for", "in", "it", "of", "on", "the", "to"}


@cache
def tokenize(text):
    return re.findall(r"[^\W_]+(?:(?:(?<=[^\W\d])['.](?=[^\W\d])|(?<=\d)[.,](?=\d))[^\W_]+)*\*?", text.lower())


def stem(token):
    """Remove a possessive and a regular plural."""
    return re.sub(r"(?<=\w{3})(?<!s)s$", "", re.sub("ies$", "y", token.removesuffix("'s")))


def match_phrase(phrase, text, exact):
    expected, actual = tokenize(phrase), tokenize(text)
    if not exact and STOP_WORDS.issuperset(expected):
        return False
    if not exact and STOP_WORDS.isdisjoint(expected):
        expected, actual = list(map(stem, expected)), list(map(stem, actual))
    return any(
        all(
            token.startswith(word[:-1]) if word.endswith("*") else token == word
            for word, token in zip(expected, actual[start:], strict=False)
        )
        for start in range(len(actual) - len(expected) + 1)
    )


def match_search(parameters, texts, year=2005):
    """Return whether a request with `parameters` finds a work with these `texts`."""
    exact = "search.title_and_abstract.exact" in parameters
    search = parameters["search.title_and_abstract" + ".exact" * exact]
    assert exact or "*" not in search
    assert not re.search(r"(?<![\w'.])\w{0,2}\*", search)
    first, last = map(int, parameters.get("filter", ":0-9999").partition(":")[2].split("-"))

    def evaluate_operand(match):
        if match[0] in ("AND", "OR"):
            return match[0].lower()
        return str(any(match_phrase(match[0].strip('"'), text, exact) for text in texts))

    return first <= year <= last and eval(re.sub(r'"[^"]*"|[^\s()"]+', evaluate_operand, search))
