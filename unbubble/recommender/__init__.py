"""Weights and a graph to an explained list. `engine.Recommender` shows the stages in order."""
