"""GUIDE.md, WORKING.md, and the checkpoint that a handoff carries."""
