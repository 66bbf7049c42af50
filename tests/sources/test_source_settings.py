import datetime

import pytest
from pydantic import ValidationError

from citescope.config.source import SourceSettings


@pytest.mark.parametrize(
    ("period", "first", "last"),
    [
        *((year, "2020-01-01", "2020-12-31") for year in (2020, 2020.0, "2020", " 2020 ")),
        ("2020-02", "2020-02-01", "2020-02-29"),
        *((day, "2020-06-05", "2020-06-05") for day in ("2020-6-5", datetime.datetime(2020, 6, 5, 23, 30))),
    ],
)
def test_a_year_or_month_means_all_of_it(period, first, last):
    settings = SourceSettings(format="mag", path="mag", since=period, until=period)
    assert (str(settings.since), str(settings.until)) == (first, last)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"since": 2011, "until": 2010}, "is after until"),
        *(({"until": typed}, "write a year such as 2020") for typed in (20200625, 20, 0.0, True, "01/02/2020")),
        ({"since": "2020-13"}, "month must be in"),
        ({"citations": "edges.csv"}, "apply only to format"),
    ],
)
def test_errors_name_their_cause(settings, message):
    with pytest.raises(ValidationError, match=message):
        SourceSettings(format="mag", path="mag", **settings)


def test_only_exports_and_tables_can_be_merged():
    with pytest.raises(ValidationError, match="merge applies only"):
        SourceSettings(format="wos", path="wos", merge=[{"format": "mag", "path": "mag"}])
    with pytest.raises(ValidationError, match=r"\[\[source\.merge\]\]"):
        SourceSettings.model_validate([{"format": "wos", "path": "wos"}])
