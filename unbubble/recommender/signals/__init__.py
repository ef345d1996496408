"""What is known of each candidate, for the ranker to weigh."""
