"""What a run leaves: CSV files, summaries, verdicts and bags."""
