"""What is kept: the run's database, the frame codec and artifacts."""
