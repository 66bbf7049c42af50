"""Resolves a field tag to the fields that its terms are matched against."""

from typing import Any, NamedTuple

from citescope.keywords.query.grammar import SCOPUS_TAGS, WEB_OF_SCIENCE, WEB_OF_SCIENCE_TAGS, Dialect
from citescope.keywords.query.tree import QueryError
from citescope.keywords.terms import TOPIC, Fields


class Scope(NamedTuple):
    fields: Fields
    column: str | None  # "year", "type" or "language", if the tag names metadata
    name_template: str

    def format_name(self, text: str) -> str:
        """Return the name of a term. It shows the field tag, unless that is the topic."""
        return self.name_template.format(text)


DEFAULT_SCOPE = Scope(TOPIC, None, "{}")


def find_scope(token: Any, dialect: Dialect) -> Scope:
    """Return the scope of the lark `token` of a field tag. Raise QueryError if the tag is not supported."""
    tag = "".join(token.split()).strip("=(,").upper()
    is_web_of_science = token.type == "WEB_OF_SCIENCE_TAG"
    tags = WEB_OF_SCIENCE_TAGS if is_web_of_science else SCOPUS_TAGS
    if tag not in tags:
        raise QueryError(
            token.start_pos, f"The field {tag} is not supported. The supported fields are {', '.join(tags)}."
        )
    if is_web_of_science != (dialect == WEB_OF_SCIENCE):
        raise QueryError(token.start_pos, f"{tag} is a Scopus field, but the query also has Web of Science tags.")
    target = tags[tag]
    template = "{}" if target == TOPIC else f"{tag}={{}}" if is_web_of_science else f"{tag}({{}})"
    return Scope((), target, template) if isinstance(target, str) else Scope(target, None, template)
