"""A CODEX_HOME of our own: the user's login, and nothing else of theirs."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from framekeep.models.agent_clis.cli import SERVER, TOOL_SECONDS
from framekeep.shared.mcp_server import Http
from framekeep.shared.settings import Settings

_LOGIN = "auth.json"
_FEATURES_OFF = (
    *("shell_tool", "unified_exec", "shell_snapshot", "view_image", "sleep_tool", "tool_suggest"),
    *("apps", "plugins", "hooks", "goals", "browser_use", "computer_use", "image_generation"),
    *("daemon_auto_start", "unbounded_connection_retries"),
)
_CONFIG = {
    "approval_policy": "never",
    "sandbox_mode": "read-only",
    "cli_auth_credentials_store": "file",
    "web_search": "disabled",
    "model_reasoning_summary": "auto",
    "project_doc_max_bytes": 0,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "skills.include_instructions": False,
    "skills.bundled.enabled": False,
    "agents.enabled": False,
    "analytics.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
    **{f"features.{feature}": False for feature in _FEATURES_OFF},
}
# The catalogue, not the configuration, gives a model its JavaScript and patch tools.
_PLAIN_MODEL: dict[str, object] = {
    "tool_mode": "direct",
    "shell_type": "disabled",
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
    "multi_agent_version": None,
    "node_repl_disabled": True,
    "truncation_policy": {"mode": "tokens", "limit": 1_000_000},
}


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.path.mkdir()
        theirs = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        self._login, self._link = (theirs / _LOGIN).resolve(), path / _LOGIN
        # A link and not a copy: Codex renews a login as it goes, and the old one then lapses.
        if self._login.exists():
            try:
                self._link.symlink_to(self._login)
            except OSError:
                self._link.hardlink_to(self._login)

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, "CODEX_HOME": str(self.path)}

    def configure(
        self, settings: Settings, model: Mapping[str, Any], prompt: str, mcp: Http
    ) -> None:
        """`model` is its entry in Codex's catalogue."""
        (self.path / "prompt.md").write_text(prompt, "utf-8")
        (self.path / "models.json").write_text(json.dumps({"models": [{**model, **_PLAIN_MODEL}]}))
        compacts = settings.context_policy == "provider"
        config = {
            **_CONFIG,
            "model": model["slug"],
            "model_catalog_json": str(self.path / "models.json"),
            "model_instructions_file": str(self.path / "prompt.md"),
            "model_reasoning_effort": settings.effort,
            "model_auto_compact_token_limit": settings.context_tokens if compacts else None,
            f"mcp_servers.{SERVER}.url": mcp.url,
            f"mcp_servers.{SERVER}.http_headers.Authorization": f"Bearer {mcp.token}",
            f"mcp_servers.{SERVER}.required": True,
            f"mcp_servers.{SERVER}.tool_timeout_sec": TOOL_SECONDS,
            f"mcp_servers.{SERVER}.default_tools_approval_mode": "approve",
        }
        if settings.base_url:
            config |= {
                "model_provider": "given",
                "model_providers.given.name": "--base-url",
                "model_providers.given.base_url": settings.base_url,
                "model_providers.given.requires_openai_auth": True,
                "model_providers.given.stream_max_retries": settings.retries,
            }
        # For text, numbers and booleans, JSON is also TOML.
        lines = [
            f"{key} = {json.dumps(value, ensure_ascii=False)}"
            for key, value in config.items()
            if value is not None
        ]
        (self.path / "config.toml").write_text("\n".join(lines), "utf-8")

    def return_login(self) -> None:
        """If Codex has put a renewed login in the link's place, it belongs to the user."""
        link, login = self._link, self._login
        if link.exists() and login.exists() and link.stat().st_mtime > login.stat().st_mtime:
            shutil.copyfile(link, login)
