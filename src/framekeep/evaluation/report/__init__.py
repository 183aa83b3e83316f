"""Scores for people to read: as text, Markdown, CSV, JSON, HTML and LaTeX."""
