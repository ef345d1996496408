"""Where the items that compete for a list come from."""
