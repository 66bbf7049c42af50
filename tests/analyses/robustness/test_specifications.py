import numpy as np
import pytest

from citescope import InputError, Study
from citescope.analyses.robustness.specifications import GraphChoices, list_specifications
from citescope.config.robustness import describe_choice

YEARS = np.repeat([1970, 2010, 2011, 2012, 2013], [1, 14, 60, 20, 5])


def plan(years=YEARS, sources=(), **settings):
    return list_specifications(Study.from_dict(settings), np.array(years), sources)


def test_the_defaults_change_one_choice_at_a_time_from_the_studys_own():
    specifications = plan(network={"relation": "Coupling"}, communities={"optimizer": "leiden"}, sources=["wos"])
    assert [(item.name, item.optimizer, item.graph) for item in specifications] == [
        ("optimizer:leiden", "leiden", GraphChoices("coupling")),
        ("relation:direct", "leiden", GraphChoices("direct")),
        ("relation:extended", "leiden", GraphChoices("extended")),
        ("relation:cocitation", "leiden", GraphChoices("cocitation")),
        ("optimizer:fast", "fast", GraphChoices("coupling")),
        ("years:since 2011", "leiden", GraphChoices("coupling", since=2011)),
        ("years:until 2011", "leiden", GraphChoices("coupling", until=2011)),
        ("citations:10% missing", "leiden", GraphChoices("coupling", 0.1)),
        ("citations:20% missing", "leiden", GraphChoices("coupling", 0.2)),
    ]


@pytest.mark.parametrize("years", [[], [2020] * 5])
def test_no_years_are_cut_if_none_would_remain(years):
    assert "years" not in {item.choice for item in plan(years)}


def test_the_grid_has_every_combination_once():
    specifications = plan(sources=["a + b", "c"], robustness={"grid": True, "relations": ["coupling", "coupling"]})
    assert len({(item.graph, item.optimizer) for item in specifications}) == len(specifications) == 2 * 2 * 3 * 3 * 3
    assert len({describe_choice(item.choice, item.value) for item in specifications}) == len(specifications)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sources": ["scopus"]}, "'scopus' of robustness.sources. Use 'wos'"),
        ({"grid": True, "since": list(range(1980, 2010))}, "768 specifications"),
        ({"missing_citations": 10}, "robustness.missing_citations"),
        ({"relations": ["co-occurrence"]}, "'coupling' or 'cocitation'"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        plan(sources=["wos"], robustness=settings)
