"""From ranked candidates to a list that is diverse, and is what was asked for."""
