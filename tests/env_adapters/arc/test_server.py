"""What stops online play before its first request."""

import pytest

from framekeep.agent.presets import make_settings
from framekeep.env_adapters.registry import resolve_environments
from framekeep.shared.errors import UsageError


def test_a_missing_file_of_certificates_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("ARC_API_KEY", "not-a-real-key")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    with pytest.raises(UsageError, match="SSL_CERT_FILE"):
        resolve_environments(["arc:all"], make_settings({"env": {"mode": "online"}}))
