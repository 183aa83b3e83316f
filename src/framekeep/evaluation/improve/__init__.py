"""`framekeep improve`: a search for a better prompt, descriptions and tools. Start at search.py."""
