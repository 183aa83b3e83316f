import pytest

from framekeep.shared.messages import ToolCall
from tests.games import CORRIDOR
from tests.players import playing


@pytest.fixture
def player(tmp_path):
    with playing(CORRIDOR, tmp_path) as player:
        yield player


def test_notes_survive_a_restart_and_every_version_is_kept(player, tmp_path):
    player.write_working(content="first")
    player.play(plan="RIGHT AGAIN")
    assert player.read_working().text == "first"
    player.write_working(content="zweite Fassung: ü\r\n")
    assert (tmp_path / "WORKING.md").read_bytes() == "zweite Fassung: ü\r\n".encode()
    assert player.record.note("WORKING.md", turn=1) == "first"


def test_a_note_is_edited_in_place_or_appended_to(player):
    player.edit_note(note="guide", new="red kills")
    player.edit_note(note="guide", new="blue kills")
    assert "matches 2" in player.edit_note(note="guide", old="kills", new="heals").text
    assert "matches 0" in player.edit_note(note="guide", old="green", new="").text
    player.edit_note(note="guide", old="blue kills", new="blue heals")
    assert player.read_guide().text == "red kills\nblue heals"


def test_a_checkpoint_is_saved_whole_or_not_at_all(player):
    player.write_guide(content="rules")
    refused = player.save_compact_checkpoint(guide="x" * 65_537, working_memory="lost")
    assert "65,536" in refused.text
    assert (player.read_guide().text, player.read_working().text) == (
        "rules",
        "WORKING.md is empty.",
    )
    assert player.save_compact_checkpoint(guide=None, working_memory="x" * 16_384).ok
    assert player.read_guide().text == "rules"
    assert not player.edit_note(note="working", new="one more").ok


def test_a_tool_without_arguments_takes_empty_text(player):
    assert player.controller.call(ToolCall("id", "read_guide", "")).ok


def test_a_run_can_start_from_a_guide_and_is_marked(tmp_path):
    with playing(CORRIDOR, tmp_path, guide="go right") as player:
        assert "go right" in player.controller.briefing()[0]
        assert player.record.header.marks == ["given a guide"]
