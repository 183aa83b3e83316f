"""What stops online play before its first request."""

import pytest

from framekeep.agent.presets import make_settings
from framekeep.env_adapters.registry import resolve_environments
from framekeep.shared.errors import UsageError


@pytest.mark.parametrize("name", ["gone.pem", "text.pem"])
def test_an_unusable_file_of_certificates_is_named(monkeypatch, tmp_path, name):
    (tmp_path / "text.pem").write_text("No certificate.")
    monkeypatch.setenv("ARC_BASE_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("ARC_API_KEY", "not-a-real-key")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / name))
    with pytest.raises(UsageError, match="SSL_CERT_FILE"):
        resolve_environments(["arc:all"], make_settings({"env": {"mode": "online"}}))
