"""The `[profiles]` section."""

from citescope.config.base import Section, StudyPath


class ProfileSettings(Section):
    """The description of topics and communities."""

    names: StudyPath | None = None
    """A CSV file of your own topic names, with the columns `name` and `papers`. The report offers one to edit."""
    authors: bool = True
    """Whether to rank authors. Turn it off to skip reading the author tables of a large snapshot."""
