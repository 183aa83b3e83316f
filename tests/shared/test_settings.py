import pytest

from framekeep.shared.settings import SettingKind, Settings, added_settings
from tests.promises.released import promised


@pytest.mark.parametrize("name", Settings.model_fields)
def test_a_setting_declares_one_kind(name):
    notes = Settings.model_fields[name].metadata
    assert sum(isinstance(note, SettingKind) for note in notes) == 1


def test_exactly_the_settings_that_the_first_release_lacked_say_how_it_behaved():
    released = {line.split()[1].partition("=")[0] for line in promised("presets", "0.1.0")}
    released |= {"scorecard", "model", "base_url"}
    assert added_settings().keys() == Settings.model_fields.keys() - released


def test_the_value_from_before_a_setting_is_one_that_it_takes():
    stored = Settings.model_validate(added_settings()).model_dump(mode="json")
    assert all(stored.get(name, before) == before for name, before in added_settings().items())
