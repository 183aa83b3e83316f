"""The real Claude Code and Codex, cut off from the network and from this machine's logins."""

import os
import shutil
import subprocess
import sys

import pytest

from framekeep import UsageError
from framekeep.agent.presets import make_settings
from framekeep.agent.runner import check_player
from framekeep.models.agent_clis.codex import CodexHome
from tests.conftest import folder_from
from tests.hosts.common import GAME, ROOT

BINARIES = {
    "claude": "node_modules/@anthropic-ai/claude-code-linux-*/claude",
    "codex": "node_modules/@openai/codex-linux-*/vendor/*/bin/codex",
}
UNSHARE = ["unshare", "--map-root-user", "--net"]


@pytest.mark.parametrize("program", BINARIES)
def test_the_real_cli(program, tmp_path):
    """Runs the tests of offline.py where there is only loopback, and only this CLI on PATH."""
    installed = folder_from("FRAMEKEEP_AGENT_CLIS", "a folder where npm installed both agent CLIs")
    ip = shutil.which("ip", path=f"{os.environ['PATH']}:/sbin:/usr/sbin")
    if not (ip and shutil.which("unshare")) or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("needs Linux with `unshare` and `ip`, and leave to make user namespaces")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / program).symlink_to(min(installed.glob(BINARIES[program])))
    command = [*UNSHARE, "sh", "-c", '"$0" link set lo up && exec "$@"', ip]
    command += ["env", "-i", f"PATH={tmp_path / 'bin'}", f"HOME={tmp_path}", f"CLI={program}"]
    command += [
        sys.executable,
        "-m",
        "pytest",
        "tests/models/agent_clis/offline.py",
        "-p",
        "no:cacheprovider",
    ]
    done = subprocess.run(
        [*command, f"--basetemp={tmp_path / 'tests'}"], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("claude-code/opus", "npm install -g @anthropic-ai/claude-code"),
        ("codex/gpt-6.2-sol", "npm install -g @openai/codex"),
        ("codex", "Write codex/ID"),
    ],
)
def test_a_missing_cli_or_id_names_the_fix(model, words, tmp_path, monkeypatch):
    for variable in ("PATH", "CODEX_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(UsageError, match=words):
        check_player(GAME, make_settings({"model": model}))


@pytest.mark.parametrize("in_place", [True, False])
def test_a_login_that_codex_renews_stays_with_the_user(in_place, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    theirs = tmp_path / "auth.json"
    theirs.write_text("old")
    os.utime(theirs, (0, 0))
    home = CodexHome(tmp_path / "ours")
    if not in_place:
        (home.path / "auth.json").unlink()
    (home.path / "auth.json").write_text("renewed")
    home.return_login()
    assert theirs.read_text() == "renewed"
