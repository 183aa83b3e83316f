"""From runs to figures: a run's score, and the scores of many together."""
