"""Running games and judging the results: sweeps, scores and reports."""
