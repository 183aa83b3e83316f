"""What is kept: the run's database, with its turns, frames, events and artifacts."""
