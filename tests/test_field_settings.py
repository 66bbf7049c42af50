from citescope.config.field import find_changed_settings
from citescope.config.study import Study

SETTINGS = {"keywords": ["graphene"], "source": {"format": "mag", "path": "snapshot"}}


def dump_study(*overrides):
    return Study.from_dict(SETTINGS, overrides).model_dump(mode="json")


def test_only_field_settings_and_listed_sections_are_compared():
    changed = dump_study(
        "exclude=oxide", "source.since=2001", "source.path=moved", "communities.seed=7", "output=elsewhere"
    )
    assert find_changed_settings(dump_study(), changed, ["source"]) == ["exclude", "source.since"]


def test_missing_settings_have_their_defaults():
    sections = ["source", "network", "communities"]
    stored = {"keywords": ["graphene"], "source": {"format": "mag", "path": "snapshot"}}
    assert find_changed_settings(stored, dump_study(), sections) == []
    assert find_changed_settings(stored, dump_study("communities.seed=7"), sections) == ["communities.seed"]


def test_default_trials_of_version_0_1_are_no_change():
    stored = {"keywords": ["graphene"], "communities": {"optimizer": "fast", "trials": 4, "seed": 1}}
    assert find_changed_settings(stored, dump_study(), ["communities"]) == []
    for old, new in (stored, dump_study("communities.trials=8")), (dump_study("communities.trials=4"), dump_study()):
        assert find_changed_settings(old, new, ["communities"]) == ["communities.trials"]
