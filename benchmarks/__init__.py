"""The harness's own speed and size. Run them with `python -m benchmarks`."""
