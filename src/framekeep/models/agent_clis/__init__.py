"""Claude Code and Codex as models: the agent loop asks, and the user's installed CLI answers.

The CLI's replies are read from its output. The loop runs their calls as it does any model's, and
the CLI collects the results over MCP. So limits, handoffs, retries and resume are the loop's own.
"""
