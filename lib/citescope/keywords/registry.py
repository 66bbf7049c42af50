"""Assigns a tag index to each distinct keyword and query term of a study, and collects the terms to match."""

import difflib
import re
from collections.abc import Sequence

from citescope.common.errors import InputError
from citescope.keywords.expressions import Expression, combine_operands, make_unique
from citescope.keywords.phrases import MAX_PHRASE_LENGTH, Phrase, parse_phrase
from citescope.keywords.query.parser import find_query_syntax
from citescope.keywords.query.tree import QueryTerm, QueryTree
from citescope.keywords.terms import Role, Term

MAX_KEYWORDS = 5_000
MAX_TERMS = 20_000


class TagRegistry:
    def __init__(self) -> None:
        self.tags_by_name: dict[str, int] = {}
        self.terms: dict[Term, None] = {}
        self.duplicates: list[tuple[str, int]] = []
        self.typed_phrases: dict[Phrase, list[str]] = {}
        self._keyword_tags: dict[Phrase, int] = {}
        self._keyword_prefixes: set[Phrase] = set()
        self._query_tags: dict[QueryTerm, int] = {}

    def add_keywords(self, keywords: Sequence[str], setting: str) -> Expression:
        """Register `keywords`, merging those that match each other whole. Return the OR of their tags."""
        tags = []
        for typed in keywords:
            phrase = self.add_keyword_phrase(typed, setting)
            if (tag := self._find_keyword(phrase)) is None:
                tag = self._keyword_tags[phrase] = self._add_tag(typed.strip())
                self._keyword_prefixes.update(phrase[: length + 1] for length in range(len(phrase)))
            else:
                self.duplicates.append((typed.strip(), tag))
            self.add_term(Term(phrase, Role.KEYWORD, tag))
            tags.append(tag)
        return combine_operands("or", sorted(tags))

    def add_query(self, tree: QueryTree) -> Expression:
        """Register the terms of `tree`, and return it with tag indices as its leaves."""
        if isinstance(tree, tuple):
            operands = [self.add_query(operand) for operand in tree[1:]]
            return ("not", *operands) if tree[0] == "not" else combine_operands(tree[0], operands)
        if (tag := self._query_tags.get(tree)) is None:
            tag = self._query_tags[tree] = self._add_tag(tree.name)
            self.add_term(Term(tree.condition, Role.KEYWORD, tag, tree.fields))
        elif tree.name not in self.tags_by_name:
            self.duplicates.append((tree.name, tag))
        return tag

    def add_keyword_phrase(self, typed: str, setting: str) -> Phrase:
        """Parse an entry of `setting`, and record its spelling."""
        phrase = parse_keyword(typed, setting)
        self.add_spelling(phrase, typed)
        return phrase

    def add_spelling(self, phrase: Phrase, typed: str) -> None:
        self.typed_phrases.setdefault(phrase, []).append(typed)

    def add_term(self, term: Term) -> None:
        self.terms[term] = None
        if len(self.terms) > MAX_TERMS:
            raise InputError(
                f"Keywords, synonyms, context and exclude hold more than {MAX_TERMS:,} phrases, the limit. Use fewer."
            )

    def get_keyword_tag(self, key: str, section: str) -> int:
        """Return the tag of the keyword that the `key` of `[section]` names."""
        phrase = parse_keyword(key, f"[{section}]")
        # The key may omit its keyword's leading =.
        for variant in (phrase, tuple(word._replace(plurals=False) for word in phrase)):
            if (tag := self._find_keyword(variant)) is not None:
                return tag
        keyword_tags = set(self._keyword_tags.values())
        names = {name.casefold(): name for name, tag in self.tags_by_name.items() if tag in keyword_tags}
        if close_names := difflib.get_close_matches(key.casefold(), names, n=1):
            advice = f'Did you mean "{names[close_names[0]]}"?'
        elif self._query_tags:
            advice = "It does not apply to the terms of a query: write the condition in `query`, with OR or AND."
        else:
            advice = "Add it to keywords or remove the line."
        raise InputError(f'[{section}] names "{key}", which is not one of the keywords. {advice}')

    def _add_tag(self, name: str) -> int:
        tag = len(self.tags_by_name)
        if tag == MAX_KEYWORDS:
            raise InputError(f"The study has more than {MAX_KEYWORDS:,} keywords, the limit. Use fewer.")
        self.tags_by_name[make_unique(name, self.tags_by_name)] = tag
        return tag

    def _find_keyword(self, phrase: Phrase) -> int | None:
        prefixes: list[Phrase] = [()]
        for word in phrase:
            extended = ((*prefix, word._replace(text=form)) for prefix in prefixes for form in word.forms)
            prefixes = [prefix for prefix in extended if prefix in self._keyword_prefixes]
        return min((self._keyword_tags[prefix] for prefix in prefixes if prefix in self._keyword_tags), default=None)


def parse_keyword(typed: str, setting: str) -> Phrase:
    """Parse an entry of `setting`. Raise InputError if it is a query or cannot match."""
    shown = typed if len(typed) <= MAX_PHRASE_LENGTH else typed[:40] + "…"
    if syntax := find_query_syntax(typed):
        raise InputError(
            f'{setting}: "{shown}" contains {syntax}, but a keyword is matched as one phrase. Put a Boolean search '
            "in `query = '…'`. If the word is part of the phrase, write it in lower case."
        )
    if len(typed) > MAX_PHRASE_LENGTH:
        raise InputError(
            f'{setting}: "{shown}" is longer than {MAX_PHRASE_LENGTH} characters, the limit. '
            "Give each keyword as an entry or line of its own."
        )
    if re.search(r"\*[A-Za-z]|[A-Za-z]\?[A-Za-z]", typed):
        raise InputError(
            f'{setting}: "{typed}" has a wildcard before a letter, but in a keyword * can only end a word, as in '
            '"neuro*". List the spellings under [synonyms], or use `query`, which takes *, ? and $ anywhere.'
        )
    if not (phrase := parse_phrase(typed)):
        raise InputError(f'{setting}: "{typed}" has no letter or digit, so it cannot match. Correct or remove it.')
    return phrase
