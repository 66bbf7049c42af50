"""Writes the searches that retrieve the papers which suggested phrases would add."""

import json
from collections.abc import Sequence
from urllib.parse import quote, urlencode

from citescope.config.fetch import OPENALEX_API
from citescope.config.study import Study
from citescope.keywords.expressions import Expression, walk_tags
from citescope.keywords.phrases import parse_phrase
from citescope.keywords.query.formatting import format_query
from citescope.keywords.query.grammar import SCOPUS, WEB_OF_SCIENCE
from citescope.keywords.query.operators import combine_trees
from citescope.keywords.query.tree import MAX_YEAR, MIN_YEAR, QueryTerm, QueryTree
from citescope.keywords.terms import TOPIC, Role, YearFilter
from citescope.keywords.vocabulary import Vocabulary
from citescope.sources.openalex_api.queries import Translator, get_study_scope, pack_clauses


def format_platform_queries(study: Study, phrases: Sequence[str]) -> dict[str, list[str]]:
    """Return, by platform, the searches for `phrases` under the study's restrictions.

    NOT clauses are omitted: the study applies them to the export, and needs their papers in order to test them.
    """
    vocabulary, scope = study.vocabulary, get_study_scope(study)
    restrictions = [clause for clause in vocabulary.restrictions if not any(neg for _, neg in walk_tags(clause))]
    tree = _build_additions(vocabulary, phrases, restrictions)
    years = YearFilter(max(scope.first_year, MIN_YEAR), min(scope.last_year, MAX_YEAR))
    if years != YearFilter(MIN_YEAR, MAX_YEAR):
        tree = combine_trees("and", [tree, QueryTerm(years, (), "")])
    scopus = format_query(tree, SCOPUS, translate=True)
    additions = Vocabulary.build(query=scopus)
    searches = pack_clauses(*Translator(additions, scope).translate(additions.reference_expression))
    return {
        "Web of Science": [format_query(tree, WEB_OF_SCIENCE, translate=True)],
        "Scopus": [scopus],
        "OpenAlex": [f"{OPENALEX_API}/works?{urlencode(search.parameters, quote_via=quote)}" for search in searches],
    }


def format_alternative(study: Study, phrases: Sequence[str]) -> str:
    """Return the `[alternatives]` line that extends the study's keywords or query with `phrases`."""
    vocabulary = study.vocabulary
    if not vocabulary.dialect:
        keywords = [*vocabulary.names[: len(vocabulary.reference)], *phrases]
        return f"suggested = {json.dumps(keywords, ensure_ascii=False)}"
    additions = format_query(_build_additions(vocabulary, phrases, vocabulary.restrictions), vocabulary.dialect)
    query = " ".join(f"({study.query}) OR ({additions})".split())
    return f"suggested = {{ query = {json.dumps(query, ensure_ascii=False)} }}"


def _build_additions(vocabulary: Vocabulary, phrases: Sequence[str], restrictions: list[Expression]) -> QueryTree:
    terms = vocabulary.group_terms(Role.KEYWORD)

    def convert_expression(expression: Expression) -> QueryTree:
        if isinstance(expression, int):
            return QueryTerm(terms[expression][0].condition, terms[expression][0].fields, "")
        return (expression[0], *map(convert_expression, expression[1:]))

    group = combine_trees("or", [QueryTerm(parse_phrase(phrase), TOPIC, phrase) for phrase in phrases])
    return combine_trees("and", [group, *map(convert_expression, restrictions)])
