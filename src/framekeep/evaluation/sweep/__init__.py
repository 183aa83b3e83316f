"""Games x models x presets x repeats, played into one folder."""
