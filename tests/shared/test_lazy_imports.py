"""In Framekeep's own processes the large packages load as they are used, and yet are whole."""

import subprocess
import sys

START = "from framekeep.shared import lazy_imports; lazy_imports.install(); import sys\n"

PLAYING = """
import anthropic, arc_agi, openai
openai.OpenAI(api_key="unused").close()
arc_agi.LocalEnvironmentWrapper, anthropic.omit
unused = {"flask", "matplotlib", "requests", "openai.types.batch", "anthropic.types.message"}
assert not unused & sys.modules.keys()
"""

A_USERS_OWN_CODE = """
import pickle
assert pickle.loads(pickle.dumps(openai)) is openai
from openai.types.chat import ChatCompletion
early = {name: getattr(openai, name) for name in openai.__loader__.homes}
assert openai.types.chat.ChatCompletion is ChatCompletion
openai.api_key = "mine"
assert type(openai) is type(sys)
assert openai.api_key == "mine" and openai.base_url is None
assert all(getattr(openai, name) is value for name, value in early.items())
assert not hasattr(openai.types.chat, "Absent")
assert "ChatCompletionChunk" in dir(openai.types.chat)
"""


def test_a_run_loads_little_and_a_users_code_still_gets_the_whole_package():
    program = START + PLAYING + A_USERS_OWN_CODE
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
