"""What the user is told, once, where a run goes on but its server or player could do better."""

from framekeep.agent.context.counts import PromptCounts
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import NOTICES
from framekeep.shared.messages import Repair, Reply
from framekeep.shared.notices import tell
from framekeep.shared.settings import Settings

CACHE_MISSES_TO_WARN = 8

_PARSERS = (
    "--enable-auto-tool-choice and the model's --tool-call-parser for vLLM, --tool-call-parser "
    "for SGLang, --jinja for llama.cpp"
)
REPAIRS = {
    Repair.CALL_IN_TEXT: (
        f"A tool call came as text, and was run. The server needs a tool parser: {_PARSERS}."
    ),
    Repair.CALL_IN_REASONING: (
        "A tool call came inside the model's reasoning, and was run. Check that the server's "
        "--reasoning-parser and --tool-call-parser are this model's, and update the server."
    ),
    Repair.STRING_ARGUMENTS: (
        "A call's arguments came as JSON inside a string, and were decoded. On your own server, "
        "choose a --tool-call-parser that keeps types, such as qwen3_xml for Qwen on vLLM."
    ),
    Repair.CONTENT_PARTS: (
        "A reply's content came as a list of parts, and was joined. No option is needed."
    ),
    Repair.LOOSE_CALLS: (
        "Tool calls came with missing or reused indices or ids, and were told apart. On your own "
        "server, check that the --tool-call-parser is this model's, and update the server."
    ),
    Repair.NO_FINISH_REASON: (
        "A whole reply came with no finish reason, and was taken. A gateway may have dropped it: "
        "update the gateway, or point --base-url at the server itself."
    ),
}
ESTIMATED = (
    "A reply came without its usage or cost, so a cautious estimate is charged. The server may "
    "ignore stream_options.include_usage. The report says how much is estimated."
)
NO_CACHE_HITS = (
    f"{CACHE_MISSES_TO_WARN} long requests in a row report no cache hits, so each may be paid or "
    "computed in full. vLLM reports them with --enable-prompt-tokens-details, and SGLang with "
    "--enable-cache-report. A gateway must pass on cache marks, and keep to one upstream."
)
NO_CACHE_PRICE = (
    "The price setting has no cache_read, so cached tokens are charged at the listed share of the "
    "input price, or else at a tenth. Give --set price.cache_read=N to be exact."
)
LOWER_LIMIT = (
    "The server refused a request, so contexts now stay within {limit:,} {field}. To try a larger "
    "one, resume with another context_{field}."
)
CUT_PROMPT = (
    "The server cuts prompts to about {window:,} tokens without saying so. Give it a larger "
    "window (for Ollama, OLLAMA_CONTEXT_LENGTH), and resume with --context-tokens below that."
)
NO_CHECKPOINT = (
    "The player did not call save_compact_checkpoint when asked, so its context was renewed with "
    "the notes as they stood. An agent of your own must call it when request.handoff is true."
)


def notify(recorder: Recorder, topic: str, words: str) -> None:
    """Keep a notice with the run and tell the user, unless the run has had one on this topic."""
    notices = recorder.get(NOTICES) or {}
    if topic not in notices:
        recorder.set(NOTICES, notices | {topic: words})
        tell(words)


def notify_of_reply(
    recorder: Recorder, reply: Reply, counts: PromptCounts, settings: Settings
) -> None:
    for repair, words in REPAIRS.items():
        if repair in reply.repairs:
            notify(recorder, repair, words)
    if reply.usage.estimated_requests:
        notify(recorder, "estimated", ESTIMATED)
    if counts.cache_misses >= CACHE_MISSES_TO_WARN:
        notify(recorder, "no cache hits", NO_CACHE_HITS)
    price = settings.price
    if reply.usage.cache_read_tokens and price and price.input and price.cache_read is None:
        notify(recorder, "no cache price", NO_CACHE_PRICE)
