"""Fixtures for all tests."""

import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and the commands that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Each of the hundreds of processes would start threads for numpy, which spin while they wait.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_collection_finish():
    """The SDKs' classes live to the end, so no collection need search them again."""
    gc.freeze()


KEY_VARIABLES = ("ANTHROPIC_", "OPENAI_", "OPENROUTER_", "CHAT_API_KEY", "ARC_")
KEY_VARIABLES += ("AWS_", "AZURE_", "GOOGLE_", "CLOUD_ML_", "CLOUDSDK_")


def folder_from(variable, what):
    """The folder that an environment variable names; the test is skipped where it is unset."""
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to {what}")
    return Path(os.environ[variable]).resolve()


@pytest.fixture(scope="session")
def reference_data():
    return folder_from("FRAMEKEEP_REFERENCE_DATA", "a folder of ARC traces and recordings")


@pytest.fixture(scope="session")
def arc_games():
    return folder_from("FRAMEKEEP_ARC_GAMES", "the ARC toolkit's environment_files folder")


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    """No test may reach a real service with the user's key."""
    for name in list(os.environ):
        if name.startswith(KEY_VARIABLES):
            monkeypatch.delenv(name)
