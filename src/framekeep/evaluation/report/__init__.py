"""Scores for people to read: as text, Markdown, CSV and HTML."""
