"""Lower-case words that do not identify the subject of a title."""

from citescope.keywords.phrases import list_word_forms

# No phrase starts or ends with one of these.
STOP_WORDS = frozenset(
    """a about above after against all also among an and any are as at based be been before between beyond both but by
    can do does during for from has have how in into is it its more new no not of on or our over revisited some than
    that the their these this those through to toward towards under use used using versus via vs was we were what when
    which why with within without""".split()  # noqa: SIM905
)
# These may be part of a phrase, as in "standard model" and "de Sitter", but are not one alone.
GENERAL_WORDS = frozenset().union(
    *map(
        list_word_forms,
        """algorithm analysis application approach case comparison data de der des design development dimensional effect
        efficient et evaluation evidence fast framework general high ii iii improved la large low method model multi
        multiple non note novel one problem property research result review role simple small study system technique
        theory three two""".split(),  # noqa: SIM905
    )
)
# These name an activity or an object of many fields, so `suggest` proposes them only inside a longer phrase.
UNSPECIFIC_WORDS = frozenset().union(
    *map(
        list_word_forms,
        """activity assessment behavior behaviour classification computation control detection distribution dynamics
        environment error estimation experiment exploration feature function human identification inference information
        interaction learning management measurement modeling modelling network optimization patient performance
        prediction process processing production recognition representation response selection signal simulation space
        state structure survey task test testing time tool training""".split(),  # noqa: SIM905
    )
)
