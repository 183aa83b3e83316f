from framekeep.shared.secrets import without_secrets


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
