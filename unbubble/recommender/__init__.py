"""Weights and a graph to an explained list. `pipeline.py` shows the stages in order, and `engine.py` picks them."""
