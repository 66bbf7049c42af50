"""A study's query or keywords, compiled to the terms that a scan matches and to expressions over their tags."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import islice
from typing import Any

from citescope.common.errors import InputError
from citescope.keywords.ablations import Ablation, list_ablations, walk_operands
from citescope.keywords.expressions import TRUE, Expression, combine_operands, list_restrictions, list_tags, walk_tags
from citescope.keywords.near_misses import Probe, generate_probes
from citescope.keywords.phrases import Phrase, parse_phrase
from citescope.keywords.query.grammar import Dialect
from citescope.keywords.query.parser import parse_query
from citescope.keywords.query.tree import Query
from citescope.keywords.registry import TagRegistry, parse_keyword
from citescope.keywords.terms import NO_KEYWORD, TITLE_ABSTRACT, TOPIC, Role, Term, spell_condition

MAX_PROBES = 3_000
DEFAULT_MAX_CANDIDATES = 200_000
RULE_VERSION = 2  # Increment it when the same study would store other matches, so that stored scans are not reused.


@dataclass(frozen=True)
class Vocabulary:
    names: tuple[str, ...]  # by tag: the reference's keywords or terms as first typed, then those of alternatives
    reference_expression: Expression
    alternative_expressions: dict[str, Expression]
    duplicates: tuple[tuple[str, int], ...]  # (a keyword as typed, the tag that it was merged into)
    rules: tuple[Term, ...]
    typed_phrases: dict[Phrase, list[str]]  # the spellings of each phrase, as typed
    dialect: Dialect | None  # of the reference; None if it is a keyword list
    notes: tuple[str, ...]  # for the user: how ambiguous parts of the queries were read
    max_candidates: int
    chosen_probes: tuple[str, ...] | None = None

    @classmethod
    def build(
        cls,
        keywords: Sequence[str] = (),
        synonyms: Mapping[str, Sequence[str]] | None = None,
        context: Mapping[str, Sequence[str]] | None = None,
        exclude: Sequence[str] = (),
        alternatives: Mapping[str, Sequence[str] | str] | None = None,
        query: str | None = None,
        max_candidates: int = DEFAULT_MAX_CANDIDATES,
    ) -> "Vocabulary":
        """Validate and compile the settings of a study. An alternative is a list of keywords or a query."""
        registry, queries = TagRegistry(), dict[str, Query]()

        def compile_search(search: Sequence[str] | str, setting: str) -> Expression:
            if not (search.strip() if isinstance(search, str) else search):
                raise InputError(f"{setting} is empty. Give it terms or remove it.")
            if not isinstance(search, str):
                return registry.add_keywords(search, setting)
            parsed = queries[setting] = parse_query(search, setting)
            for phrase, typed in parsed.typed_phrases:
                registry.add_spelling(phrase, typed)
            return registry.add_query(parsed.tree)

        if query is None:
            reference = compile_search(list(keywords), "keywords") if keywords else TRUE
        elif keywords:
            raise InputError("The study has both `query` and `keywords`. Keep one, or move one to [alternatives].")
        else:
            reference = compile_search(query, "query")
        duplicates = tuple(registry.duplicates)
        others = {
            name: compile_search(search, f'[alternatives] "{name}"') for name, search in (alternatives or {}).items()
        }
        for section, role, table in (("synonyms", Role.KEYWORD, synonyms), ("context", Role.CONTEXT, context)):
            for key, entries in (table or {}).items():
                tag = registry.get_keyword_tag(key, section)
                if role == Role.CONTEXT and not entries:
                    raise InputError(f'[context] "{key}" is empty, so it could never match. Add words or remove it.')
                for typed in entries:
                    registry.add_term(Term(registry.add_keyword_phrase(typed, f'[{section}] "{key}"'), role, tag))
        for typed in exclude:
            registry.add_term(Term(parse_keyword(typed, "exclude"), Role.EXCLUDE, NO_KEYWORD))
        return cls(
            tuple(registry.tags_by_name),
            reference,
            others,
            duplicates,
            tuple(registry.terms),
            registry.typed_phrases,
            None if query is None else queries["query"].dialect,
            tuple(note for parsed in queries.values() for note in parsed.notes),
            max_candidates,
        )

    def __getstate__(self) -> dict[str, Any]:
        # Each Spark task receives a vocabulary, and the cached ablations of a long list are large.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def selects_all(self) -> bool:
        """Without a query or keywords, every paper is selected that matches nothing in `exclude`."""
        return self.reference_expression == TRUE

    @cached_property
    def reference(self) -> tuple[int, ...]:
        """The tags of the reference, which are the lowest ones."""
        return tuple(sorted(list_tags(self.reference_expression)))

    @property
    def alternatives(self) -> dict[str, tuple[int, ...]]:
        """The tags of each alternative."""
        return {name: list_tags(expression) for name, expression in self.alternative_expressions.items()}

    @cached_property
    def published_expression(self) -> Expression:
        """The papers that the reference or an alternative selects."""
        return combine_operands("or", [self.reference_expression, *self.alternative_expressions.values()])

    @cached_property
    def text_tags(self) -> frozenset[int]:
        """The tags that a text sets, as opposed to a year, type or language."""
        return frozenset(term.keyword for term in self.rules if term.role == Role.KEYWORD and term.fields)

    @cached_property
    def topic_tags(self) -> tuple[int, ...]:
        """The reference's text tags that are not negated."""
        positive_tags = {tag for tag, negated in walk_tags(self.reference_expression) if not negated}
        return tuple(sorted(positive_tags & self.text_tags))

    @property
    def restrictions(self) -> list[Expression]:
        """The clauses of the reference that a paper must also satisfy to be added by a new term."""
        return list_restrictions(self.reference_expression, self.text_tags)

    @property
    def main_clause(self) -> Expression:
        """The reference without its `restrictions`: the part that a new term extends."""
        expression, restrictions = self.reference_expression, self.restrictions
        if isinstance(expression, int) or not restrictions:
            return expression
        return combine_operands("or", [clause for clause in expression[1:] if clause not in restrictions])

    @cached_property
    def ablations(self) -> tuple[Ablation, ...]:
        return list_ablations(self.reference_expression, self.names, self.text_tags)

    @cached_property
    def adds_papers(self) -> bool:
        """Whether some ablation can select papers that the reference does not."""
        has_restriction = any(adds_papers for *_, adds_papers in walk_operands(self.reference_expression))
        return has_restriction and any(ablation.adds_papers for ablation in self.ablations)

    def find_skipped_ablations(self, counts: Mapping[int, int]) -> dict[int, int]:
        """Return the entries of `counts`, candidate records by ablation index, that `max_candidates` cannot hold.

        Ablations are admitted from the smallest count up, while the sum stays within the limit.
        """
        skipped, total = {}, 0
        for index, count in sorted(counts.items(), key=lambda item: item[::-1]):
            total += count
            if total > self.max_candidates:
                skipped[index] = count
        return skipped

    @property
    def description(self) -> dict[str, Any]:
        """Everything that determines the result of a scan, as JSON values."""
        return {
            "rule": RULE_VERSION,
            "names": list(self.names),
            "reference": self.reference_expression,
            "alternatives": self.alternative_expressions,
            "terms": [
                [spell_condition(term.condition), term.role.name.lower(), term.keyword, term.fields]
                for term in self.rules
            ],
            "probes": "near misses" if self.chosen_probes is None else list(self.chosen_probes),
            "max_candidates": self.max_candidates if self.adds_papers else None,
        }

    @property
    def probes(self) -> tuple[Probe, ...]:
        """The near misses of the reference's terms, unless `with_probes` chose others."""
        return tuple(probe for probe, _ in self._probe_terms)

    @property
    def terms(self) -> tuple[Term, ...]:
        """The rules and then the probes. A hit holds an index into these."""
        return (*self.rules, *(term for _, term in self._probe_terms))

    def with_probes(self, texts: Iterable[str]) -> "Vocabulary":
        """Return a copy whose scan counts the papers that each of these distinct phrases would add as a new term."""
        return replace(self, chosen_probes=tuple(texts))

    def group_terms(self, role: Role) -> list[list[Term]]:
        """Return, for each tag, its spellings or its context terms."""
        grouped: list[list[Term]] = [[] for _ in self.names]
        for term in self.rules:
            if term.role == role:
                grouped[term.keyword].append(term)
        return grouped

    @cached_property
    def _probe_terms(self) -> list[tuple[Probe, Term]]:
        if self.chosen_probes is not None:
            text_fields = TOPIC if self.dialect else TITLE_ABSTRACT
            return [
                (Probe(text, NO_KEYWORD, "new keyword"), Term(parse_phrase(text), Role.PROBE, NO_KEYWORD, text_fields))
                for text in self.chosen_probes
            ]
        topic_tags = set(self.topic_tags)
        terms = [term for term in self.rules if term.role == Role.KEYWORD and term.keyword in topic_tags]
        return list(islice(generate_probes(terms), MAX_PROBES))
