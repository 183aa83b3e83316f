"""What a benchmark adds to playing its games: a measure over games, and a sweep's shared set-up."""
