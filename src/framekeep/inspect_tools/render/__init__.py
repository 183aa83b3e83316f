"""From stored frames to the pictures that a player sees."""
