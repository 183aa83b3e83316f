"""Games that run in Chromium, on a clock that moves only during actions."""
