"""The web page that shows a run and lets a person play."""
