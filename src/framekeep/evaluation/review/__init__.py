"""Reading finished runs: where the actions went, and a model's labels and verdicts."""
