"""What is played: the Environment protocol and an adapter for each kind of game."""
