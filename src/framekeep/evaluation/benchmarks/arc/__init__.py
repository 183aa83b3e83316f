"""ARC's recordings and scorecards as runs and scores, and a sweep's card on its server."""
