"""From one favourite to its relatives in other genres."""
