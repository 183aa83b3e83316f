import pytest

from framekeep.shared.secrets import game_settings_without_keys, without_secrets


def test_keys_are_hidden_wherever_they_stand(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789")
    assert without_secrets(
        {
            "base_url": "https://me:pw@host/v1?api-key=abc&version=2",
            "request": {"api_key": "other", "max_tokens": 5, "stop": ["a sk-0123456789 b"]},
        }
    ) == {
        "base_url": "https://host/v1?api-key=[hidden]&version=2",
        "request": {"api_key": "[hidden]", "max_tokens": 5, "stop": ["a [hidden] b"]},
    }


def test_a_games_puzzle_is_not_taken_for_a_key():
    env = {"secret": "rgb", "password": "swordfish", "kwargs": {"token": "X"}, "page": "a?key=red"}
    assert game_settings_without_keys(env) == env


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("api_key", "abc"),
        ("token", "0123456789abcdef"),
        ("note", "is from-a-variable"),
        ("note", "sk-0123456789"),
        ("url", "https://me:pw@host/"),
        ("url", "https://host/?sig=0123456789abcdef"),
    ],
)
def test_a_key_among_a_games_settings_is_hidden(monkeypatch, name, value):
    monkeypatch.setenv("SOME_TOKEN", "from-a-variable")
    assert game_settings_without_keys({"kwargs": {name: value}}) == {"kwargs": {name: "[hidden]"}}
