"""A true path and a sentence for each listed item, and why any other item is not listed."""
