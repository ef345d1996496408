"""Training with the settings that suit the data, found on a held-out part of it."""
