"""Tools that read a picture: text, objects, depth and camera motion."""
