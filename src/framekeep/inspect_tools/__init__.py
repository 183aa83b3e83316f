"""Ways to look at the record: pictures, pixels, history and changes."""
